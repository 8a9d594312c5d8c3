package nn

import (
	"cmp"

	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/scalar"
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

// GELUTanh applies Tensor.GELUTanh.
type GELUTanh struct{}

// Forward implements Module.
func (GELUTanh) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor { return p.adopt(x).GELUTanh() }

// Hardsigmoid applies Tensor.Hardsigmoid.
type Hardsigmoid struct{}

// Forward implements Module.
func (Hardsigmoid) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor { return p.adopt(x).Hardsigmoid() }

// Hardswish applies Tensor.Hardswish.
type Hardswish struct{}

// Forward implements Module.
func (Hardswish) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor { return p.adopt(x).Hardswish() }

// LeakyReLU applies Tensor.LeakyReLU.
type LeakyReLU struct {
	Slope float64 // zero means 0.01
}

// Forward implements Module.
func (l LeakyReLU) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	return p.adopt(x).LeakyReLU(cmp.Or(l.Slope, 0.01))
}

// ELU applies Tensor.ELU.
type ELU struct {
	Alpha float64 // zero means 1
}

// Forward implements Module.
func (e ELU) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	return p.adopt(x).ELU(cmp.Or(e.Alpha, 1))
}

// functionOf returns the elementwise function that a module applies, or nil if it is no such activation.
func functionOf(m Module) *scalar.Function {
	switch m.(type) {
	case ReLU:
		return scalar.ReLU
	case Tanh:
		return scalar.Tanh
	case Sigmoid:
		return scalar.Sigmoid
	case GELU:
		return scalar.GELU
	case SiLU:
		return scalar.SiLU
	case Softplus:
		return scalar.Softplus
	case Mish:
		return scalar.Mish
	case GELUTanh:
		return scalar.GELUTanh
	case Hardsigmoid:
		return scalar.Hardsigmoid
	case Hardswish:
		return scalar.Hardswish
	}
	return nil
}

// Softmax applies Tensor.Softmax.
type Softmax struct {
	Dim int // zero means the last: the first dim is the batch
}

// Forward implements Module.
func (s Softmax) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	return p.adopt(x).Softmax(cmp.Or(s.Dim, -1))
}

// LogSoftmax applies Tensor.LogSoftmax.
type LogSoftmax struct {
	Dim int // zero means the last: the first dim is the batch
}

// Forward implements Module.
func (s LogSoftmax) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	return p.adopt(x).LogSoftmax(cmp.Or(s.Dim, -1))
}

// Identity returns its input. It holds the place of a layer that was taken out.
type Identity struct{}

// Forward implements Module.
func (Identity) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor { return p.adopt(x) }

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
