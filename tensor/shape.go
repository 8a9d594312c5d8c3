package tensor

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/ops"
)

// refuse returns the error with which an operation turns t down.
func (t *Tensor) refuse(op, format string, args ...any) *Error {
	return fault.With(fault.New(op, format, args...), t.value().Shape())
}

// Reshape returns the elements, in row-major order, in another shape. One size may be -1, to be
// worked out. It copies only where no view can do.
func (t *Tensor) Reshape(shape ...int) *Tensor { return wrap(ops.Reshape(t.value(), shape...)) }

// Expand broadcasts to a shape without copying. A size of -1 keeps the present one.
func (t *Tensor) Expand(shape ...int) *Tensor { return wrap(ops.Expand(t.value(), shape...)) }

// Permute reorders the dims: dim i of the result is dim dims[i] of t.
func (t *Tensor) Permute(dims ...int) *Tensor { return wrap(ops.Permute(t.value(), dims...)) }

// Transpose swaps two dims.
func (t *Tensor) Transpose(a, b int) *Tensor { return wrap(ops.Transpose(t.value(), a, b)) }

// T transposes a matrix, or each of a batch: it swaps the last two dims. Below rank 2 it changes nothing.
func (t *Tensor) T() *Tensor {
	if t.Rank() < 2 {
		return t
	}
	return t.Transpose(-2, -1)
}

// Squeeze drops a dim if its size is 1.
func (t *Tensor) Squeeze(dim int) *Tensor {
	axis := ops.Axis("Squeeze", t.value(), dim)
	if t.Rank() == 0 || t.Dim(axis) != 1 {
		return t
	}
	return wrap(ops.Squeeze(t.value(), axis))
}

// Unsqueeze adds a dim of size 1, which is dim of the result.
func (t *Tensor) Unsqueeze(dim int) *Tensor {
	return wrap(ops.Unsqueeze(t.value(), ops.NewAxis("Unsqueeze", t.value(), dim)))
}

// Select returns the slice at one index of a dim, and drops that dim. A negative index counts from the end.
func (t *Tensor) Select(dim, index int) *Tensor {
	axis := ops.RealAxis("Select", t.value(), dim)
	size := t.Dim(axis)
	if index < -size || index >= size {
		panic(t.refuse("Select", "index %d is out of range for dim %d of size %d", index, axis, size))
	}
	return wrap(ops.Squeeze(ops.Narrow(t.value(), axis, (index+size)%size, 1), axis))
}

// Narrow returns length slices of a dim, from start on. A negative start counts from the end.
func (t *Tensor) Narrow(dim, start, length int) *Tensor {
	axis := ops.RealAxis("Narrow", t.value(), dim)
	size, first := t.Dim(axis), start
	if first < 0 {
		first += size
	}
	if first < 0 || length < 0 || length > size-first {
		panic(t.refuse("Narrow", "start %d and length %d are out of range for dim %d of size %d", start, length, axis, size))
	}
	return wrap(ops.Narrow(t.value(), axis, first, length))
}

// IndexSelect returns the slices of a dim at a vector of integer indices, which may repeat.
func (t *Tensor) IndexSelect(dim int, index *Tensor) *Tensor {
	return wrap(ops.IndexSelect(t.value(), dim, index.value()))
}

// Concat joins tensors along a dim. They must agree on all the others.
func Concat(dim int, ts ...*Tensor) *Tensor { return wrap(ops.Concat(dim, unwrapAll(ts)...)) }

// Stack joins tensors of one shape along a new dim.
func Stack(dim int, ts ...*Tensor) *Tensor {
	if len(ts) == 0 {
		panic(fault.New("Stack", "there are no tensors"))
	}
	axis, parts := ops.NewAxis("Stack", ts[0].value(), dim), make([]*Tensor, len(ts))
	for i, t := range ts {
		if !slices.Equal(t.value().Shape(), ts[0].value().Shape()) {
			panic(fault.With(ts[0].refuse("Stack", "tensors 0 and %d differ in shape", i), t.Shape()))
		}
		parts[i] = t.Unsqueeze(axis)
	}
	return Concat(axis, parts...)
}
