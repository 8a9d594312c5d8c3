//go:build !linux

package raw

import "runtime"

// hostMemory returns a bound on the bytes that one allocation could get.
func hostMemory() uint64 {
	if runtime.GOARCH == "wasm" {
		return 1 << 32
	}
	return 1 << 40
}
