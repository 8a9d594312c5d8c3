package nn

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

// SamePadding pads a convolution of stride 1 so that it keeps the input's size. An odd place goes at the end.
func SamePadding() Option {
	return Option{"SamePadding", func(s *settings) { s.padding, s.samePadding = nil, true }}
}

// PaddingMode sets what a convolution pads with. The default is zeros.
func PaddingMode(mode tensor.PadMode) Option {
	return Option{"PaddingMode", func(s *settings) {
		if s.padMode = mode; mode < tensor.PadZeros || mode > tensor.PadCircular {
			panic(refuse(s.op, nil, "%d is not a PadMode", mode))
		}
	}}
}

// OutputPadding lengthens a transposed convolution's output at its end, by less than the stride or
// the dilation: one number, or one for each of its dims.
func OutputPadding(n ...int) Option {
	return Option{"OutputPadding", func(s *settings) { s.outputPadding = n }}
}

// convPlan is all of a convolution but its weights. One over a single dim works on images of height 1.
type convPlan struct {
	op            string
	dims          int
	geometry      kernel.Geometry
	same          bool
	mode          tensor.PadMode
	outputPadding [2]int
}

func (s settings) planConv(op string, dims int) convPlan {
	s.requirePositive("Groups", s.groups)
	g := kernel.Geometry{
		Stride:   s.pair(dims, "Stride", s.stride, 1),
		Padding:  s.pair(dims, "Padding", s.padding, 0),
		Dilation: s.pair(dims, "Dilation", s.dilation, 1),
		Groups:   s.groups,
	}
	if s.samePadding && g.Stride != [2]int{1, 1} {
		panic(refuse(s.op, nil, "SamePadding needs a stride of 1, not %v", s.stride))
	}
	extra := s.pair(dims, "OutputPadding", s.outputPadding, 0)
	for axis, n := range extra {
		if n >= max(g.Stride[axis], g.Dilation[axis]) {
			panic(refuse(s.op, nil, "OutputPadding %v must be below the stride or the dilation", s.outputPadding))
		}
	}
	return convPlan{op, dims, g, s.samePadding, s.padMode, extra}
}

// convolver is ops.Conv or one of its kin.
type convolver func(op string, images, weight, bias *engine.Value, g kernel.Geometry) *engine.Value

func convReLU(op string, images, weight, bias *engine.Value, g kernel.Geometry) *engine.Value {
	return ops.ConvReLU(op, images, weight, bias, g, nil)
}

func (c *convPlan) transposed(op string, images, weight, bias *engine.Value, g kernel.Geometry) *engine.Value {
	return ops.ConvTranspose(op, images, weight, bias, g, c.outputPadding)
}

func (c *convPlan) requireMade() {
	if c.dims == 0 {
		panic(refuse("Forward", nil, "the convolution is empty; make it with its constructor"))
	}
}

func (c *convPlan) forward(p *Pass, x *tensor.Tensor, weight, bias *Parameter, convolve convolver) *tensor.Tensor {
	c.requireMade()
	return c.apply(p.adopt(x), wrap(p.pass().Use(weight.variable())), wrap(p.useOptional(bias)), convolve)
}

func (c *convPlan) apply(x, weight, bias *tensor.Tensor, convolve convolver) *tensor.Tensor {
	if weight.Rank() != c.dims+2 {
		panic(refuse(c.op, []*tensor.Tensor{x, weight}, "the weight must have rank %d", c.dims+2))
	}
	if c.dims == 1 {
		weight = weight.Unsqueeze(2)
	}
	return onImages(c.op, c.dims, x, func(images *engine.Value) *engine.Value {
		padded, g := c.pad(wrap(images), weight)
		return convolve(c.op, unwrap(padded), unwrap(weight), unwrap(bias), g)
	})
}

// pad adds what the kernels cannot, which know only zeros, equally many on both sides.
func (c *convPlan) pad(images, weight *tensor.Tensor) (*tensor.Tensor, kernel.Geometry) {
	g := c.geometry
	var margins [2]ops.Margin
	for axis := range margins {
		margins[axis], g.Padding[axis] = c.margin(axis, weight, images.Rank()-2+axis)
	}
	return wrap(ops.Pad(c.op, unwrap(images), ops.PadMode(c.mode), margins[:]...)), g
}

// margin parts the padding on an axis of the geometry into a margin for a dim, and what is left for the kernels.
func (c *convPlan) margin(axis int, weight *tensor.Tensor, dim int) (m ops.Margin, left int) {
	before, after := c.geometry.Padding[axis], c.geometry.Padding[axis]
	if c.same {
		total := max(weight.Dim(dim)-1, 0) * c.geometry.Dilation[axis]
		before, after = total/2, total-total/2
	}
	if c.mode == tensor.PadZeros {
		left = before
	}
	return ops.Margin{Axis: dim, Before: before - left, After: after - left}, left
}

// onImages applies f to a batch of images. A sequence becomes an image of height 1, and a lone
// example a batch of one.
func onImages(op string, dims int, x *tensor.Tensor, f func(images *engine.Value) *engine.Value) *tensor.Tensor {
	switch rank := x.Rank(); {
	case rank == dims+1:
		return onImages(op, dims, x.Unsqueeze(0), f).Squeeze(0)
	case rank != dims+2:
		panic(refuse(op, []*tensor.Tensor{x}, "the input must be [batch, channels, %s], or that without the batch", [...]string{1: "length", 2: "height, width"}[dims]))
	case dims == 1:
		return wrap(f(unwrap(x.Unsqueeze(2)))).Squeeze(2)
	}
	return wrap(f(unwrap(x)))
}
