package tensor

import (
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
)

// inFloats computes a function of broadcastable operands in at least float32, and rounds its result once.
func inFloats(op string, f func(in []*Tensor) *Tensor, operands ...*Tensor) *Tensor {
	in := make([]*engine.Value, len(operands))
	for i, t := range operands {
		in[i] = t.value()
	}
	engine.CheckOperands(op, in...)
	ops.BroadcastShape(op, nil, in...)
	dtype := ops.FloatType(ops.ResultType(in...))
	return f(engine.Convert[Tensor](ops.CastAll(ops.ComputeType(dtype), in))).Cast(dtype)
}

// Lerp returns t + weight · (end − t), which is exactly t at a weight of 0 and end at 1. All three broadcast.
func (t *Tensor) Lerp(end, weight *Tensor) *Tensor {
	return inFloats("Lerp", func(in []*Tensor) *Tensor {
		start, end, weight := in[0], in[1], in[2]
		nearStart := weight.LtScalar(0.5)
		return Where(nearStart, start, end).Add(Where(nearStart, weight, weight.SubScalar(1)).Mul(end.Sub(start)))
	}, t, end, weight)
}

// LerpScalar is Lerp with one weight.
func (t *Tensor) LerpScalar(end *Tensor, weight float64) *Tensor {
	return inFloats("LerpScalar", func(in []*Tensor) *Tensor {
		if weight < 0.5 {
			return in[0].Add(in[1].Sub(in[0]).MulScalar(weight))
		}
		return in[1].Add(in[1].Sub(in[0]).MulScalar(weight - 1))
	}, t, end)
}

// Normalize divides the vectors along a dim by their Euclidean norms, or by 1e-12 where that is more.
func (t *Tensor) Normalize(dim int) *Tensor {
	ops.Axis("Normalize", t.value(), dim)
	return inFloats("Normalize", func(in []*Tensor) *Tensor { return in[0].overNorm(dim, 1e-12) }, t)
}

func (t *Tensor) overNorm(dim int, least float64) *Tensor {
	return t.Div(t.KeepDims((*Tensor).Norm, dim).MaximumScalar(least))
}

// CosineSimilarity returns the cosines of the angles between the vectors of t and y along a dim of the
// shape that they broadcast to. A norm below 1e-8 counts as that, so a zero vector gives 0.
func (t *Tensor) CosineSimilarity(y *Tensor, dim int) *Tensor {
	const op = "CosineSimilarity"
	return inFloats(op, func(in []*Tensor) *Tensor {
		shape := ops.BroadcastShape(op, nil, t.value(), y.value())
		axis := ops.RealAxis(op, ops.Expand(t.value(), shape...), dim)
		unit := func(x *Tensor) *Tensor { // only the dim is expanded, so that no norm is taken twice
			for x.Rank() < len(shape) {
				x = x.Unsqueeze(0)
			}
			return x.Expand(ops.WithSize(x.Shape(), axis, shape[axis])...).overNorm(axis, 1e-8)
		}
		return unit(in[0]).Mul(unit(in[1])).Sum(axis)
	}, t, y)
}
