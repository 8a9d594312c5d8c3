// Package array is the form in which the file formats hand numbers over: little-endian bytes in
// row-major order. It also holds the size checks that every reader makes before it allocates.
package array

import (
	"fmt"
	"math"
	"slices"
)

// MaxRank is the most dimensions that a file may give an array. It is NumPy's limit.
const MaxRank = 64

// Type is an element type as files store it.
type Type uint8

// The zero Type is none of these.
const (
	Bool Type = iota + 1
	Uint8
	Uint16
	Uint32
	Uint64
	Int8
	Int16
	Int32
	Int64
	Float16
	BFloat16
	Float32
	Float64
	Float8E4M3     // without infinities
	Float8E4M3FNUZ // without infinities or -0
	Float8E5M2
	Float8E5M2FNUZ // without infinities or -0
	Float8E8M0     // a power of two
)

// Size returns the bytes that one element takes.
func (t Type) Size() int {
	switch t {
	case Uint16, Int16, Float16, BFloat16:
		return 2
	case Uint32, Int32, Float32:
		return 4
	case Uint64, Int64, Float64:
		return 8
	default:
		return 1
	}
}

// Array is a dense array. Data is little-endian and row-major.
type Array struct {
	Type  Type
	Shape []int
	Data  []byte
}

// ByteSize checks a shape that a file claims and returns the size of such an array.
func ByteSize(t Type, shape []int) (int64, error) {
	if len(shape) > MaxRank {
		return 0, fmt.Errorf("its %d dimensions exceed the limit of %d", len(shape), MaxRank)
	}
	size := t.Size()
	for _, n := range shape {
		if n < 0 {
			return 0, fmt.Errorf("shape %v has a negative size", shape)
		}
		// The other sizes of an empty array still make up its strides, so they must fit too.
		if n > math.MaxInt/size {
			return 0, fmt.Errorf("shape %v is too large", shape)
		}
		size *= max(n, 1)
	}
	if slices.Contains(shape, 0) {
		return 0, nil
	}
	return int64(size), nil
}

// SwapBytes converts elements of the given size from one byte order to the other, in place.
func SwapBytes(data []byte, size int) {
	if size == 1 {
		return
	}
	for element := range slices.Chunk(data, size) {
		slices.Reverse(element)
	}
}

// Gather returns the row-major elements of a strided view that begins at storage[0]. Strides count
// elements, and the caller has checked the view's bounds. A view that is row-major already is
// returned without a copy.
func Gather(storage []byte, t Type, shape, strides []int) []byte {
	if slices.Contains(shape, 0) {
		return nil
	}
	// The trailing dimensions that are dense are copied as one run; the others are stepped through.
	type axis struct{ length, step, index int }
	var outer []axis // innermost first
	size := t.Size()
	run, total := size, size
	for d, n := range slices.Backward(shape) {
		total *= n
		switch step := strides[d] * size; {
		case n == 1:
		case outer == nil && step == run:
			run *= n
		default:
			outer = append(outer, axis{length: n, step: step})
		}
	}
	if outer == nil {
		return storage[:run:run]
	}
	out, at := make([]byte, total), 0
	for chunk := range slices.Chunk(out, run) {
		copy(chunk, storage[at:])
		for d := range outer {
			a := &outer[d]
			if a.index++; a.index < a.length {
				at += a.step
				break
			}
			at -= a.step * (a.length - 1)
			a.index = 0
		}
	}
	return out
}
