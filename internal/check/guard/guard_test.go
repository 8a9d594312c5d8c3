//go:build unix

package guard

import (
	"runtime/debug"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
)

//go:nocheckptr
func poke(values []float32, index int) {
	*(*float32)(unsafe.Add(unsafe.Pointer(&values[0]), 4*index)) = 1
}

func TestOneElementTooFarFaults(t *testing.T) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	for side, outside := range map[Side]int{Before: -1, After: 3} {
		values := Copy(t, side, []float32{4, 5, 6})
		assert.Equal(t, []float32{4, 5, 6}, values)
		assert.NotPanics(t, func() { poke(values, 0); poke(values, 2) })
		assert.Panics(t, func() { poke(values, outside) })
	}
}
