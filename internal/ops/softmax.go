package ops

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/engine"
)

// Softmax returns the softmax along a dim, or its logarithm.
func Softmax(x value, dim int, log bool) value {
	op := softmaxOp{Log: log}
	op.Dim = Axis(op.Name(), x, dim)
	if x.Rank() == 0 {
		return Reshape(Softmax(Reshape(x, 1), 0, log))
	}
	if w, found := asWeighted(x, weightedDepth); found {
		return w.softmax(x, op)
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

func (softmaxOp) Shape(out results, in []value) { out.NewLike(in[0].DType(), in[0].Shape(), in...) }

func (op softmaxOp) Batch(s samples) []value {
	op.Dim++
	return s.ApplyToWhole(op)
}

func (op softmaxOp) Run(out, in tensors) { kernel.Call(kernel.Softmax(op), out, in) }

func (op softmaxOp) VJP(n node, _ int, g value) value {
	y := n.Out[0]
	switch {
	case engine.Plain(g, y):
		return engine.ApplyConstant(softmaxGradOp(op), g, y)
	case op.Log:
		return Sub(g, Mul(Exp(y), Sum(g, Along(op.Dim))))
	}
	return Mul(y, Sub(g, Sum(Mul(g, y), Along(op.Dim))))
}

func (op softmaxOp) JVP(n node, _ int, t value) value {
	if op.Log {
		return Sub(t, Sum(timesShares(t, Exp(n.Out[0])), Along(op.Dim)))
	}
	return op.VJP(n, 0, t) // the Jacobian is symmetric
}

// softmaxGradOp takes a cotangent and softmax's result.
type softmaxGradOp kernel.SoftmaxGrad

func (op softmaxGradOp) Name() string { return softmaxOp(op).Name() }

func (softmaxGradOp) Shape(out results, in []value) { out.NewLike(in[1].DType(), in[1].Shape(), in[1]) }

func (op softmaxGradOp) Run(out, in tensors) { kernel.Call(kernel.SoftmaxGrad(op), out, in) }
