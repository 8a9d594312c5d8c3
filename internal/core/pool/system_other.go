//go:build !linux

package pool

import "runtime"

// systemRoom returns only a bound on what one allocation could get.
func systemRoom() room {
	if runtime.GOARCH == "wasm" {
		return room{1 << 32, 1 << 32}
	}
	return room{1 << 40, 1 << 40}
}

// discardPages leaves the work to the collector.
func discardPages([]byte) {}
