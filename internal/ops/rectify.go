package ops

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// rectified finishes an operation whose kernel applied ReLU as an epilogue, and whose rules ignore
// that. ReLU has the same slope at its result as at its argument, so only its node is missing.
func rectified(y value) value {
	if !engine.Tracked(y) {
		return y
	}
	return engine.Apply(rectifiedOp{mapOp{scalar.ReLU}}, y)
}

type rectifiedOp struct{ mapOp }

func (rectifiedOp) Forward(_ engine.Frame, in []value) *raw.Tensor { return in[0].Raw() }

// ConvReLU is Conv followed by ReLU, in one kernel.
func ConvReLU(op string, x, weight, bias value, g kernel.Geometry) value {
	if x.Size() == 0 || weight.Size() == 0 {
		return Map(scalar.ReLU, Conv(op, x, weight, bias, g))
	}
	return rectified(engine.Apply(convReLUOp{planConv(op, x, weight, bias, g)}, convOperandsOf(x, weight, bias)...))
}

type convReLUOp struct{ convOp }

func (op convReLUOp) Forward(f engine.Frame, in []value) *raw.Tensor {
	return engine.Compute(kernel.Conv{Geometry: op.Geometry, ReLU: true}, NewImage(f, in[0].DType(), op.shape), in...)
}

// ConvReLUMaxPool is ConvReLU followed by MaxPool. A maximum commutes with the bias and with ReLU,
// so their derivatives are taken on the pooled image, which is smaller.
func ConvReLUMaxPool(op string, x, weight, bias value, g kernel.Geometry, pool func(value) value) value {
	if x.Size() == 0 || weight.Size() == 0 {
		return pool(ConvReLU(op, x, weight, bias, g))
	}
	conv, in := convReLUOp{planConv(op, x, weight, bias, g)}, convOperandsOf(x, weight, bias)
	if bias == nil || !engine.Tracked(bias) {
		return rectified(pool(engine.Apply(conv, in...)))
	}
	return rectified(engine.Apply(biasedOp{}, pool(engine.Apply(conv, in[0], in[1], in[2].Constant())), in[2]))
}

// biasedOp stands for adding a bias to an image that holds it already.
type biasedOp struct{}

func (biasedOp) Name() string                                   { return "Conv" }
func (biasedOp) Forward(_ engine.Frame, in []value) *raw.Tensor { return in[0].Raw() }

func (biasedOp) VJP(_ node, i int, g value) value {
	if i == 0 {
		return g
	}
	return Sum(g, perChannel(g))
}

func (biasedOp) JVP(n node, i int, t value) value {
	if i == 0 {
		return t
	}
	return Expand(alongChannels(t, n.In[0]), n.In[0].Shape()...)
}
