package nn

import (
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/train"
	"github.com/adjoint-go/adjoint/tensor"
)

// Compile returns a module that runs m faster in evaluation, as autodiff.Compile does a function.
// It has m's parameters, under the same names, and always uses their present values.
// In training it simply runs m: to speed that up, use optim.Compile.
func Compile(m Module) Module {
	requireModule("Compile", m)
	return &compiled{Module: m, body: func(p *train.Pass, in []*engine.Value) *engine.Value {
		return unwrap(m.Forward((*Pass)(p), wrap(in[0])))
	}}
}

type compiled struct {
	Module Module `nn:",inline"`

	body   train.Body     `nn:"-"`
	traces train.Compiled `nn:"-"`
}

func (c *compiled) children() []Module { return []Module{c.Module} }

// Forward implements Module.
func (c *compiled) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	if p.Training() {
		return c.Module.Forward(p, x)
	}
	return wrap(c.traces.Run(p.pass(), c.body, []*engine.Value{unwrap(x)}))
}
