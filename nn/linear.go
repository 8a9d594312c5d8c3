package nn

import (
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/internal/scalar"
	"github.com/adjoint-go/adjoint/tensor"
)

// Linear maps [..., in] to [..., out] by x·Weightᵀ + Bias.
type Linear struct {
	Weight *Parameter // [out, in]
	Bias   *Parameter // [out], or nil
}

// NewLinear returns a linear layer. It takes the options NoBias and WithSpec.
func NewLinear(in, out int, opts ...Option) *Linear {
	s := configure("NewLinear", opts, "NoBias", "WithSpec")
	s.requireCounts(in, out)
	return &Linear{Weight: s.uniform(in, out, in), Bias: s.bias(in, out)}
}

// Forward implements Module.
func (l *Linear) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	return p.Report(l, l.forward(p, x, nil))
}

// forward also applies an activation, unless that is nil.
func (l *Linear) forward(p *Pass, x *tensor.Tensor, activation *scalar.Function) *tensor.Tensor {
	in, adapter := unwrap(p.adopt(x)), l.Weight.variable().Adapter()
	if adapter == nil {
		return wrap(l.product(p, in, activation))
	}
	y := adapted(p, adapter, in, l.product(p, in, nil))
	if activation != nil {
		y = ops.Map(activation, y)
	}
	return wrap(y)
}

// product is forward without an adapter.
func (l *Linear) product(p *Pass, x *engine.Value, activation *scalar.Function) *engine.Value {
	weight, bias := p.pass().Stored(l.Weight.variable()), p.useOptional(l.Bias)
	if quantized, ok := l.Weight.variable().AsQuantized(weight); ok {
		return quantized.Linear(activation, x, bias)
	}
	return ops.LinearMap(activation, x, weight, bias)
}
