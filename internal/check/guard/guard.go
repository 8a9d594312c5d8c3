// Package guard gives tests slices that touch an inaccessible page, so that a kernel which reads
// or writes one element too far faults at once instead of passing by luck.
//
// Where memory cannot be protected the slices are ordinary ones.
package guard

import (
	"testing"
	"unsafe"
)

// Element is a type without pointers, which may live outside the Go heap.
type Element interface {
	~bool | ~uint8 | ~int8 | ~uint16 | ~int16 | ~uint32 | ~int32 | ~uint64 | ~int64 | ~int | ~float32 | ~float64
}

// Side says which end of a slice touches the guard page.
type Side bool

// The two sides. A slice seldom fills whole pages, so a thorough test tries both.
const (
	Before Side = false
	After  Side = true
)

// Sides lists both sides, for a test to range over.
var Sides = [...]Side{Before, After}

// Make returns n zeros with a guard page on the given side. They are valid until the test ends.
func Make[E Element](t testing.TB, side Side, n int) []E {
	t.Helper()
	if n == 0 {
		return []E{}
	}
	var zero E
	size := n * int(unsafe.Sizeof(zero))
	memory := fenced(t, size)
	if side == After {
		memory = memory[len(memory)-size:]
	}
	return unsafe.Slice((*E)(unsafe.Pointer(&memory[0])), n)
}

// Copy returns a copy of values with a guard page on the given side. It is valid until the test ends.
func Copy[E Element](t testing.TB, side Side, values []E) []E {
	t.Helper()
	guarded := Make[E](t, side, len(values))
	copy(guarded, values)
	return guarded
}
