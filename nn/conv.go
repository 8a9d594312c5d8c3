package nn

import (
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/kernel"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

// Conv2D cross-correlates images [batch, in, height, width], or one image without the batch dim,
// with learned kernels.
type Conv2D struct {
	Weight *Parameter // [out, in/groups, height, width]
	Bias   *Parameter // [out], or nil

	geometry kernel.Geometry
}

// NewConv2D returns a convolution with square kernels. It takes the options Stride, Padding,
// Dilation, Groups, NoBias and WithSpec.
func NewConv2D(in, out, kernel int, opts ...Option) *Conv2D {
	s := configure("NewConv2D", opts, "Stride", "Padding", "Dilation", "Groups", "NoBias", "WithSpec")
	s.requirePositive("the kernel size", kernel)
	geometry := s.geometry(in, out)
	fanIn := in / s.groups * kernel * kernel
	return &Conv2D{Weight: s.uniform(fanIn, out, in/s.groups, kernel, kernel), Bias: s.bias(fanIn, out), geometry: geometry}
}

func (s settings) geometry(in, out int) kernel.Geometry {
	if s.groups < 1 || in%s.groups != 0 || out%s.groups != 0 {
		panic(refuse(s.op, nil, "%d groups do not divide %d input and %d output channels", s.groups, in, out))
	}
	return kernel.Geometry{
		Stride:   s.pair("Stride", s.stride, 1, 1),
		Padding:  s.pair("Padding", s.padding, 0, 0),
		Dilation: s.pair("Dilation", s.dilation, 1, 1),
		Groups:   s.groups,
	}
}

// Forward implements Module.
func (c *Conv2D) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	return onImages(p, x, func(images *engine.Value) *engine.Value {
		return ops.Conv("Conv2D", images, unwrap(p.Use(c.Weight)), p.useOptional(c.Bias), c.geometry)
	})
}

// onImages applies f to a batch of images, or to one image as a batch of one.
func onImages(p *Pass, x *tensor.Tensor, f func(images *engine.Value) *engine.Value) *tensor.Tensor {
	if x = p.adopt(x); x.Rank() == 3 {
		return wrap(f(unwrap(x.Unsqueeze(0)))).Squeeze(0)
	}
	return wrap(f(unwrap(x)))
}
