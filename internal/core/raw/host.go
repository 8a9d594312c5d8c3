package raw

import (
	"iter"
	"math"
	"unsafe"

	"github.com/adjoint-go/adjoint/internal/core/pool"
)

// This file reads and writes the elements of tensors in host memory.

// Data returns t's storage from its first element to its last. E must be as wide as the dtype:
// half floats are uint16, and Bool is bool or uint8.
func Data[E pool.Plain](t *Tensor) []E {
	width := int(unsafe.Sizeof(*new(E)))
	if width != t.dtype.Size() {
		panic("raw: the element type does not match " + t.dtype.String())
	}
	span := t.size
	if !t.contiguous {
		span = t.Span()
	}
	bytes := t.storage.Host[t.offset*width:][:span*width]
	return unsafe.Slice((*E)(unsafe.Pointer(unsafe.SliceData(bytes))), span)
}

// Bytes returns t's storage from its first element to its last, in the machine's byte order.
func (t *Tensor) Bytes() []byte {
	width := t.dtype.Size()
	return t.storage.Host[t.offset*width : (t.offset+t.Span())*width]
}

// Positions yields, in row-major order, each element's number and its position in Data.
func (t *Tensor) Positions() iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		shape, strides := t.Shape(), t.Strides()
		var index [MaxRank]int
		position := 0
		for i := range t.size {
			if !yield(i, position) {
				return
			}
			for axis := len(shape) - 1; axis >= 0; axis-- {
				position += strides[axis]
				if index[axis]++; index[axis] < shape[axis] {
					break
				}
				position -= index[axis] * strides[axis]
				index[axis] = 0
			}
		}
	}
}

// Number lists the Go types that elements convert to and from.
type Number interface {
	~uint8 | ~int8 | ~int16 | ~int32 | ~int64 | ~int | ~float32 | ~float64
}

// Convert converts a number the same way on every platform. A float that becomes an integer is
// truncated, saturates at the ends of int64 and then wraps; NaN becomes 0.
func Convert[To, From Number](v From) To {
	half := 0.5
	if From(half) == 0 || To(half) != 0 {
		return To(v)
	}
	var whole int64
	switch f := float64(v); {
	case f >= 1<<63:
		whole = math.MaxInt64
	case f <= -1<<63:
		whole = math.MinInt64
	case !math.IsNaN(f):
		whole = int64(f)
	}
	return To(whole)
}

// Read returns t's elements in row-major order, converted.
func Read[N Number](t *Tensor) []N {
	values := pool.Make[N]("Read", t.size)
	switch t.dtype {
	case Bool, Uint8:
		read[uint8](values, t)
	case Int8:
		read[int8](values, t)
	case Int16:
		read[int16](values, t)
	case Int32:
		read[int32](values, t)
	case Int64:
		read[int64](values, t)
	case Float32:
		read[float32](values, t)
	case Float64:
		read[float64](values, t)
	default:
		data := Data[uint16](t)
		for i, position := range t.Positions() {
			values[i] = Convert[N](HalfToFloat(t.dtype, data[position]))
		}
	}
	return values
}

func read[E, N Number](values []N, t *Tensor) {
	data := Data[E](t)
	for i, position := range t.Positions() {
		values[i] = Convert[N](data[position])
	}
}

// Write sets t's elements from row-major values, converted.
func Write[N Number](t *Tensor, values []N) {
	switch t.dtype {
	case Bool:
		data := Data[bool](t)
		for i, position := range t.Positions() {
			data[position] = values[i] != 0
		}
	case Uint8:
		write[uint8](t, values)
	case Int8:
		write[int8](t, values)
	case Int16:
		write[int16](t, values)
	case Int32:
		write[int32](t, values)
	case Int64:
		write[int64](t, values)
	case Float32:
		write[float32](t, values)
	case Float64:
		write[float64](t, values)
	default:
		data := Data[uint16](t)
		for i, position := range t.Positions() {
			data[position] = FloatToHalf(t.dtype, float64(values[i]))
		}
	}
}

func write[E, N Number](t *Tensor, values []N) {
	data := Data[E](t)
	for i, position := range t.Positions() {
		data[position] = Convert[E](values[i])
	}
}
