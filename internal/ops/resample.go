package ops

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
)

// Resampling is a table, and the resolved axis that it applies to.
type Resampling = kernel.Resampling

// Resample mixes the slices of x along distinct axes, each by its table. Integers become floats,
// unless the tables only pick.
func Resample(op string, x value, along ...Resampling) value {
	picks := true
	for _, a := range along {
		if size := x.Shape()[a.Axis]; size != a.Table.Inputs() {
			panic(engine.Refuse(op, []value{x}, "dim %d has size %d, and its table is for %d", a.Axis, size, a.Table.Inputs()))
		}
		picks = picks && a.Table.Picks() != nil
	}
	along = slices.DeleteFunc(slices.Clone(along), func(a Resampling) bool { return a.Table.IsIdentity() })
	if picks && !x.DType().IsFloat() {
		for _, a := range along {
			sources := a.Table.Picks()
			x = Rearrange(op, x, a.Axis, len(sources), func(i int) int { return sources[i] })
		}
		return x
	}
	x = Cast(x, FloatType(x.DType()))
	for pair := range slices.Chunk(along, 2) {
		x = engine.Apply(resampleOp{op, pair}, x)
	}
	return x
}

type resampleOp struct {
	name  string
	along []Resampling
}

func (op resampleOp) Name() string                     { return op.name }
func (op resampleOp) JVP(_ node, _ int, t value) value { return engine.Apply(op, t) }

func (op resampleOp) Shape(out results, in []value) {
	shape := slices.Clone(in[0].Shape())
	for _, a := range op.along {
		shape[a.Axis] = a.Table.Outputs()
	}
	out.NewStrided(in[0].DType(), shape, raw.StridesInOrder(shape, in[0].Raw().AxisOrder()))
}

func (op resampleOp) Run(out, in tensors) { kernel.Call(kernel.Resample{Along: op.along}, out, in) }

func (op resampleOp) VJP(_ node, _ int, g value) value {
	op.along = slices.Clone(op.along)
	for i := range op.along {
		op.along[i].Table = op.along[i].Table.Transposed()
	}
	return engine.Apply(op, g)
}

func (op resampleOp) Batch(s samples) []value {
	op.along = slices.Clone(op.along)
	for i := range op.along {
		op.along[i].Axis++
	}
	return s.ApplyToWhole(op)
}
