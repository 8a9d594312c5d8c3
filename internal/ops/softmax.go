package ops

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
)

// Softmax returns the softmax along a dim, or its logarithm.
func Softmax(x value, dim int, log bool) value {
	op := softmaxOp{Log: log}
	op.Dim = Axis(op.Name(), x, dim)
	if x.Rank() == 0 {
		return Reshape(Softmax(Reshape(x, 1), 0, log))
	}
	return engine.Apply(op, Cast(x, FloatType(x.DType())))
}

type softmaxOp kernel.Softmax

func (op softmaxOp) Name() string {
	if op.Log {
		return "LogSoftmax"
	}
	return "Softmax"
}

func (op softmaxOp) Forward(f engine.Frame, in []value) *raw.Tensor {
	return engine.Compute(kernel.Softmax(op), f.NewLike(in[0].DType(), in[0].Shape(), in...), in...)
}

func (op softmaxOp) VJP(n node, _ int, g value) value {
	y := n.Out[0]
	switch {
	case !engine.Tracked(g, y):
		f := engine.Enter(op.Name(), g, y)
		return f.Result(engine.Compute(kernel.SoftmaxGrad(op), f.NewLike(y.DType(), y.Shape(), y), g, y))
	case op.Log:
		return Sub(g, Mul(Exp(y), Sum(g, Along(op.Dim))))
	}
	return Mul(y, Sub(g, Sum(Mul(g, y), Along(op.Dim))))
}

func (op softmaxOp) JVP(n node, _ int, t value) value {
	if op.Log {
		return Sub(t, Sum(MaskedMul(t, Exp(n.Out[0])), Along(op.Dim)))
	}
	return op.VJP(n, 0, t) // the Jacobian is symmetric
}
