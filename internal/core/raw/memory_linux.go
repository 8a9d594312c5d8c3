package raw

import (
	"math"
	"syscall"
)

// hostMemory returns the bytes of memory and swap.
func hostMemory() uint64 {
	var info syscall.Sysinfo_t
	if syscall.Sysinfo(&info) != nil {
		return math.MaxUint64
	}
	//nolint:unconvert // the fields are narrower on 32-bit platforms
	return (uint64(info.Totalram) + uint64(info.Totalswap)) * uint64(info.Unit)
}
