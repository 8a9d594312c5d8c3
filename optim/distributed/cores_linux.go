package distributed

import (
	"runtime"

	"golang.org/x/sys/unix"
)

func allowedCores() (s coreSet) {
	var allowed unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) != nil {
		return firstCores(runtime.NumCPU())
	}
	for core := range 64 * len(s) {
		if allowed.IsSet(core) {
			s.add(core)
		}
	}
	return s
}
