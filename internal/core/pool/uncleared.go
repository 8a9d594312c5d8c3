package pool

import (
	"strings"
	"unsafe"
)

// worthNotClearing is the size from which clearing memory costs more than allocating it.
const worthNotClearing = 2 << 10

// Uncleared is Fresh for memory that is about to be overwritten: its contents are arbitrary.
// The runtime clears on one thread, which takes as long as most elementwise kernels take on all.
func Uncleared(size int) []byte {
	buffer := uncleared(size)
	if Poison {
		poison(buffer)
	}
	return buffer
}

func uncleared(size int) []byte {
	if size < worthNotClearing {
		return Fresh(size)
	}
	// A Builder is the standard library's one way to such memory. Its string is never used as one.
	var builder strings.Builder
	builder.Grow(size + alignment - 1)
	builder.WriteByte(0)
	start := unsafe.Pointer(unsafe.StringData(builder.String()))
	return unsafe.Slice((*byte)(unsafe.Add(start, -uintptr(start)%alignment)), size)
}
