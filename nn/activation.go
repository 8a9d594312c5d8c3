package nn

import (
	"github.com/adjoint-go/adjoint/internal/raw"
	"github.com/adjoint-go/adjoint/tensor"
)

// ReLU applies Tensor.ReLU.
type ReLU struct{}

// Forward implements Module.
func (ReLU) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor { return p.adopt(x).ReLU() }

// Tanh applies Tensor.Tanh.
type Tanh struct{}

// Forward implements Module.
func (Tanh) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor { return p.adopt(x).Tanh() }

// Sigmoid applies Tensor.Sigmoid.
type Sigmoid struct{}

// Forward implements Module.
func (Sigmoid) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor { return p.adopt(x).Sigmoid() }

// GELU applies Tensor.GELU.
type GELU struct{}

// Forward implements Module.
func (GELU) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor { return p.adopt(x).GELU() }

// SiLU applies Tensor.SiLU.
type SiLU struct{}

// Forward implements Module.
func (SiLU) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor { return p.adopt(x).SiLU() }

// Softplus applies Tensor.Softplus.
type Softplus struct{}

// Forward implements Module.
func (Softplus) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor { return p.adopt(x).Softplus() }

// Mish applies Tensor.Mish.
type Mish struct{}

// Forward implements Module.
func (Mish) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor { return p.adopt(x).Mish() }

// Flatten joins all dims but the first, the batch, into one.
type Flatten struct{}

// Forward implements Module.
func (Flatten) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	if x.Rank() == 0 {
		panic(refuse("Flatten", []*tensor.Tensor{x}, "the input has no batch dim"))
	}
	features, _ := raw.Count(unwrap(x).Shape()[1:])
	return p.adopt(x).Reshape(x.Dim(0), features)
}
