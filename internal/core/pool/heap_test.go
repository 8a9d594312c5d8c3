package pool

import (
	"runtime"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
)

func TestUnclearedIsAlignedAndOutlivesACollection(t *testing.T) {
	const size = worthNotClearing + 5
	buffer := uncleared(size)
	assert.Equal(t, size, cap(buffer))
	assert.Zero(t, uintptr(unsafe.Pointer(&buffer[0]))%alignment)
	buffer[0], buffer[size-1] = 1, 2
	runtime.GC()
	for range 8 {
		clear(uncleared(size))
	}
	assert.Equal(t, []byte{1, 2}, []byte{buffer[0], buffer[size-1]})
}
