package ops

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// MeanSquaredError returns the mean of (a - b)², for operands of one shape and one ComputeType that are not empty.
func MeanSquaredError(a, b value) value {
	return fuseOne(squaredError{}, kernel.MeanSquaredError{}.Name(), RowMajor(a), RowMajor(b))
}

type squaredError struct{}

func (squaredError) Name() string { return "MSE" }

func (squaredError) compose(in []value) []value {
	squares := Map(scalar.Square, Sub(in[0], in[1]))
	return []value{Mean(squares, Reduction{Axes: AxesOf("Mean", squares, nil)})}
}

func (squaredError) Shape(out results, in []value) { out.New(in[0].DType()) }

func (squaredError) Run(out, in tensors) { kernel.Call(kernel.MeanSquaredError{}, out, in) }

func (squaredError) gradients(n node, cotangents []value, needed []bool) []value {
	g := cotangents[0]
	gradients := engine.Reuse(cotangents, 2)
	for i := range gradients {
		if needed[i] {
			gradients[i] = engine.ApplyConstant(squaredErrorGradOp{}, n.In[i], n.In[1-i], g)
		}
	}
	return gradients
}

// squaredErrorGradOp is kernel.MeanSquaredErrorGrad.
type squaredErrorGradOp struct{}

func (squaredErrorGradOp) Name() string { return "MSE" }

func (squaredErrorGradOp) Shape(out results, in []value) { out.New(in[0].DType(), in[0].Shape()...) }

func (squaredErrorGradOp) Run(out, in tensors) { kernel.Call(kernel.MeanSquaredErrorGrad{}, out, in) }
