package ops

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
)

// Positions returns the Int64 vector at(0), ..., at(n-1), stored where results of like are.
func Positions(op string, like value, n int, at func(i int) int) value {
	return engine.Loaded(op, like, raw.Int64, []int{n}, func(host *raw.Tensor) {
		data := raw.Data[int64](host)
		for i := range data {
			data[i] = int64(at(i))
		}
	})
}

// Count returns the Int64 vector 0, ..., n-1, stored where results of like are.
func Count(op string, like value, n int) value {
	return Positions(op, like, n, func(i int) int { return i })
}

// Spread broadcasts a vector along one axis of a shape, whose size it takes there.
func Spread(vector value, shape []int, axis int) value {
	alongAxis := WithSize(slices.Repeat([]int{1}, len(shape)), axis, vector.Size())
	return Expand(Reshape(vector, alongAxis...), WithSize(shape, axis, vector.Size())...)
}

// Rearrange returns n slices along an axis, of which slice i is x's slice from(i).
func Rearrange(op string, x value, axis, n int, from func(i int) int) value {
	return Gather(x, axis, Spread(Positions(op, x, n, from), x.Shape(), axis))
}

// ArgSort returns the positions that sort x along a resolved axis.
func ArgSort(op string, x value, spec kernel.Sort) value {
	return engine.ApplyConstant(argSortOp{op, spec, x.Shape()[spec.Dim]}, x)
}

// ArgTop returns the positions of the k greatest elements along a resolved axis, greatest first.
func ArgTop(op string, x value, axis, k int) value {
	return engine.ApplyConstant(argSortOp{op, kernel.Sort{Dim: axis, Descending: true}, k}, x)
}

type argSortOp struct {
	name  string
	spec  kernel.Sort
	count int
}

func (op argSortOp) Name() string { return op.name }

func (op argSortOp) Shape(out results, in []value) {
	out.New(raw.Int64, WithSize(in[0].Shape(), op.spec.Dim, op.count)...)
}

func (op argSortOp) Batch(s samples) []value {
	op.spec.Dim++
	return s.ApplyToWhole(op)
}

func (op argSortOp) Run(out, in tensors) { kernel.Call(op.spec, out, in) }

// Scatter returns base with source written at the indices, which have source's shape and are no
// larger than base on the other axes. The last of equal indices wins, and alone has a derivative.
func Scatter(base value, axis int, index, source value) value {
	const op = "Scatter"
	engine.CheckOperands(op, base, index, source)
	if source.Size() == 0 {
		return base
	}
	positions := Spread(Count(op, base, index.Shape()[axis]), index.Shape(), axis)
	from := engine.ApplyConstant(winnersOp(axis), base, index, positions)
	zero := engine.Filled(from, 0)
	written := Compare(op, kernel.LessOrEqual, zero, from)
	return Where(written, Gather(GrowTo(source, base.Shape(), axis), axis, Where(written, from, zero)), base)
}

// winnersOp takes Scatter's base, for its shape, the indices, and their own positions along the axis.
// At each place in the base it gives the last position that writes there, or -1.
type winnersOp int

func (winnersOp) Name() string { return "Scatter" }

func (winnersOp) Shape(out results, in []value) { out.New(raw.Int64, in[0].Shape()...) }

func (op winnersOp) Batch(s samples) []value { return s.ApplyToWhole(op + 1) }

func (op winnersOp) Run(out, in tensors) {
	axis, winners := int(op), kernel.Compute(kernel.Fill{Value: -1}, out[0])
	reached := winners.View(WithSize(in[1].Shape(), axis, winners.Shape()[axis]), winners.Strides(), 0)
	kernel.Compute(kernel.Scatter{Dim: axis}, reached, in[2], in[1])
}

// GrowTo pads x with trailing zeros to a shape, except on one axis.
func GrowTo(x value, shape []int, except int) value {
	for axis, size := range shape {
		if have := x.Shape()[axis]; axis != except && have < size {
			x = Embed(x, Range{axis, 0, have, 1}, size)
		}
	}
	return x
}

// ShrinkTo keeps the leading part of x that has a shape, except on one axis.
func ShrinkTo(x value, shape []int, except int) value {
	for axis, size := range shape {
		if axis != except {
			x = Narrow(x, axis, 0, size)
		}
	}
	return x
}
