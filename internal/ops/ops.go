// Package ops defines the primitives, each once: its checks, its shape, its kernel and its derivative rules.
//
// An exported function checks and promotes its operands, then applies an unexported operation whose
// rules are written with the functions of this package. Elementwise functions need no code here:
// Map serves every scalar.Function.
package ops

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
)

type (
	value   = *engine.Value
	node    = *engine.Node
	results = *engine.Results
	tensors = []*raw.Tensor
)

// Axis resolves a dim of x that may count from the end. Rank 0 takes the dims 0 and -1.
func Axis(op string, x value, dim int) int { return axisAmong(op, x, dim, max(x.Rank(), 1)) }

// NewAxis resolves the place of an axis that is to be added to x.
func NewAxis(op string, x value, dim int) int { return axisAmong(op, x, dim, x.Rank()+1) }

// RealAxis is Axis for an operation that makes no sense at rank 0.
func RealAxis(op string, x value, dim int) int {
	if x.Rank() == 0 {
		panic(engine.Refuse(op, []value{x}, "a tensor of rank 0 has no dim %d", dim))
	}
	return Axis(op, x, dim)
}

func axisAmong(op string, x value, dim, count int) int {
	if dim < -count || dim >= count {
		panic(engine.Refuse(op, []value{x}, "dim %d is out of range [%d, %d]", dim, -count, count-1))
	}
	if dim < 0 {
		return dim + count
	}
	return dim
}

// Axes is a set of axes.
type Axes uint64

// Has reports whether the set holds an axis.
func (a Axes) Has(axis int) bool { return a>>axis&1 != 0 }

// AxesOf resolves distinct dims of x. No dims means all.
func AxesOf(op string, x value, dims []int) (axes Axes) {
	if len(dims) == 0 {
		return 1<<x.Rank() - 1
	}
	for _, dim := range dims {
		axis := Axis(op, x, dim)
		if axes.Has(axis) {
			panic(engine.Refuse(op, []value{x}, "dim %d is given twice", axis))
		}
		axes |= 1 << axis
	}
	return axes & (1<<x.Rank() - 1)
}

// WithSize returns a copy of shape in which one axis has another size.
func WithSize(shape []int, axis, size int) []int {
	shape = slices.Clone(shape)
	shape[axis] = size
	return shape
}

// BroadcastShape appends to room the shape that the operands broadcast to.
func BroadcastShape(op string, room []int, in ...value) []int {
	shape := append(room, in[0].Shape()...)
	for _, v := range in[1:] {
		if slices.Equal(shape, v.Shape()) {
			continue
		}
		both, ok := raw.Broadcast(make([]int, 0, 8), shape, v.Shape())
		if !ok {
			panic(engine.Refuse(op, in, "the shapes do not broadcast"))
		}
		shape = append(shape[:0], both...)
	}
	return shape
}

// optional returns list[i], or nil if the list is shorter.
func optional[E any](list []*E, i int) *E {
	if i < len(list) {
		return list[i]
	}
	return nil
}
