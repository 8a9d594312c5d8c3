package ops

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// A batch norm with fixed statistics after a convolution is that convolution with other weights and another bias.

// FoldedWeights returns the primitive that takes the convolution's weights, and the norm's variance and weight.
func FoldedWeights(epsilon float64) engine.Primitive { return foldOp{epsilon, false} }

// FoldedBias returns the one that takes the norm's mean, variance, weight and bias, and any bias of the convolution.
func FoldedBias(epsilon float64) engine.Primitive { return foldOp{epsilon, true} }

type foldOp struct {
	epsilon float64
	ofBias  bool
}

func (foldOp) Name() string { return "BatchNorm" }

func (op foldOp) Shape(out results, in []value) {
	like := in[0]
	if op.ofBias {
		like = in[3]
	}
	out.New(like.DType(), like.Shape()...)
}

func (op foldOp) Run(out, in tensors) {
	arena := engine.NewArena()
	defer arena.Close()
	wide := func(i int) value { return Cast(arena.Wrap(in[i]), raw.Float64) }
	scale := Mul(wide(2), Map(scalar.Rsqrt, MapScalar(scalar.Add, wide(1), op.epsilon)))
	var folded value
	switch {
	case !op.ofBias:
		folded = Mul(wide(0), Reshape(scale, scale.Size(), 1, 1, 1))
	case len(in) > 4:
		folded = Add(wide(3), Mul(Sub(wide(4), wide(0)), scale))
	default:
		folded = Sub(wide(3), Mul(wide(0), scale))
	}
	kernel.Compute(kernel.Copy{}, out[0], Cast(folded, out[0].DType()).Raw())
}
