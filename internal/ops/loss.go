package ops

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// MeanSquaredError returns the mean of (a - b)², for operands of one shape and one ComputeType that are not empty.
func MeanSquaredError(a, b value) value {
	if a.Raw().Contiguous() && b.Raw().Contiguous() && kernel.Of(a.Place()).Has(kernel.MeanSquaredError{}.Name()) {
		return engine.Apply(squaredErrorOp{}, a, b)
	}
	return meanOfAll(Map(scalar.Square, Sub(a, b)))
}

func meanOfAll(x value) value { return Mean(x, Reduction{Axes: AxesOf("Mean", x, nil)}) }

type squaredErrorOp struct{}

func (squaredErrorOp) Name() string { return "MSE" }

func (squaredErrorOp) Forward(f engine.Frame, in []value) *raw.Tensor {
	return engine.Compute(kernel.MeanSquaredError{}, f.New(in[0].DType()), in...)
}

func (op squaredErrorOp) VJP(n node, i int, g value) value {
	own, other := n.In[i], n.In[1-i]
	if engine.Tracked(g, own, other) {
		return chain(Scale(g, 1/float64(own.Size())), scalar.Square, scalar.Order{1}, Sub(own, other))
	}
	f, room := engine.Enter(op.Name(), own, other, g), new(engine.Room)
	return f.ResultIn(room, engine.Compute(kernel.MeanSquaredErrorGrad{}, f.NewIn(room, own.DType(), own.Shape()...), own, other, g))
}

func (squaredErrorOp) JVP(n node, i int, t value) value {
	return meanOfAll(chain(t, scalar.Square, scalar.Order{1}, Sub(n.In[i], n.In[1-i])))
}
