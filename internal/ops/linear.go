package ops

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// Linear returns x·weightᵀ + bias over the last axis of x. The bias may be nil.
func Linear(x, weight, bias value) value { return LinearMap(nil, x, weight, bias) }

// LinearMap is Linear followed by a function of one argument, or by none if f is nil.
func LinearMap(f *scalar.Function, x, weight, bias value) value {
	shape, sizes := x.Shape(), weight.Shape()
	switch {
	case len(sizes) != 2 || bias != nil && (bias.Rank() != 1 || bias.Size() != sizes[0]):
		panic(engine.Refuse("Linear", []value{x, weight, bias}, "the weight must be [out, in] and the bias [out]"))
	case len(shape) == 0 || shape[len(shape)-1] != sizes[1]:
		panic(engine.Refuse("Linear", []value{x, weight}, "the input's last dim must have the %d features that the weight takes", sizes[1]))
	}
	var y value
	switch in := promoted(foldRows(x), weight, bias); {
	case suitsDense(in):
		y = engine.Apply(newDenseOp(f), in...)
	case f == nil:
		y = engine.Apply(linearOp, in...)
	case f == scalar.ReLU && in[0].DType().IsFloat():
		y = rectified(engine.Apply(linearReLUOp{linearOp}, in...))
	default:
		y = Map(f, engine.Apply(linearOp, in...))
	}
	return unfoldRows(y, x)
}

var linearOp = productOp{transposeB: true}

// linearReLUOp leaves the slope of its ReLU to rectified.
type linearReLUOp struct{ productOp }

func (op linearReLUOp) Forward(f engine.Frame, in []value) *raw.Tensor {
	return op.run(kernel.MatMul{ReLU: true}, f, in)
}
