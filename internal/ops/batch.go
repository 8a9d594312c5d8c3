package ops

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/engine"
)

// This file holds what the batching rules share. Each rule stands beside its primitive.

type samples = *engine.Samples

// NewBatch opens a batch level.
func NewBatch(size int) *engine.Batch { return engine.NewBatch(size, stacker{}) }

// Repeat returns a view of x with a new dim 0, along which it stands n times.
func Repeat(x value, n int) value { return Expand(x, withBatch(n, x.Shape())...) }

// MoveAxis moves a resolved axis to another place, and keeps the order of the rest.
func MoveAxis(x value, from, to int) value {
	if from == to {
		return x
	}
	order := make(permuteOp, 0, x.Rank())
	for axis := range x.Rank() {
		if axis != from {
			order = append(order, axis)
		}
	}
	return engine.Apply(slices.Insert(order, to, from), x)
}

type stacker struct{}

func (stacker) Repeat(sample value, n int) value { return Repeat(sample, n) }

func (stacker) Stack(samples []value) value {
	rows := make([]value, len(samples))
	for i, sample := range samples {
		rows[i] = Unsqueeze(sample, 0)
	}
	return Concat(0, rows...)
}

func (stacker) Unstack(batch value) []value {
	rows := Split(batch, 0, slices.Repeat([]int{1}, batch.Shape()[0]))
	for i, row := range rows {
		rows[i] = Squeeze(row, 0)
	}
	return rows
}

func withBatch(size int, shape []int) []int { return slices.Concat([]int{size}, shape) }

// batchBroadcast is the rule of a primitive whose operands broadcast to its result.
func batchBroadcast(op engine.Primitive, s samples) []value {
	in := slices.Clone(s.In)
	for i, v := range in {
		if s.Batched[i] {
			in[i] = padSamples(v, s.Out[0].Rank())
		}
	}
	return engine.ApplyConstants(nil, op, in...)
}

// padSamples gives the samples of a batch leading axes of size 1, up to a rank.
func padSamples(batch value, rank int) value {
	missing := rank + 1 - batch.Rank()
	if missing == 0 {
		return batch
	}
	return Reshape(batch, slices.Insert(slices.Clone(batch.Shape()), 1, slices.Repeat([]int{1}, missing)...)...)
}

// batchMerged is the rule of a primitive whose operands and results have a dim 0 of independent
// items, such as rows or images: the items of all the samples make one long dim 0.
func batchMerged(op engine.Primitive, s samples) []value {
	in := make([]value, len(s.In))
	for i := range in {
		in[i] = mergeAxes(s.Whole(i), 0)
	}
	return unmerged(s, engine.ApplyConstants(nil, op, in...))
}

// unmerged parts the samples of results that have them merged into dim 0.
func unmerged(s samples, out []value) []value {
	for i, y := range out {
		out[i] = Reshape(y, withBatch(s.Size, s.Out[i].Shape())...)
	}
	return out
}

// mergeAxes makes one axis of an axis and the next.
func mergeAxes(x value, axis int) value {
	shape := slices.Clone(x.Shape())
	return Reshape(x, slices.Replace(shape, axis, axis+2, shape[axis]*shape[axis+1])...)
}

// foldInto merges the samples of a batch into one of their own axes, as its slower part.
func foldInto(batch value, axis int) value { return mergeAxes(MoveAxis(batch, 0, axis), axis) }

// unfoldFrom undoes foldInto for a primitive's only result.
func unfoldFrom(s samples, y value, axis int) []value {
	shape := slices.Insert(slices.Clone(s.Out[0].Shape()), axis, s.Size)
	return []value{MoveAxis(Reshape(y, shape...), axis, 0)}
}

// timesSamples returns a shape whose axis holds that axis of all the samples.
func timesSamples(s samples, shape [4]int, axis int) [4]int {
	shape[axis] *= s.Size
	return shape
}
