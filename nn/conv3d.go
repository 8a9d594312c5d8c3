package nn

import (
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

// KernelDepth gives a three-dimensional kernel or window a depth other than the size that the constructor takes.
func KernelDepth(n int) Option {
	return Option{"KernelDepth", func(s *settings) { s.kernelDepth = []int{n} }}
}

// Conv3D cross-correlates volumes [batch, in, depth, height, width], or one without the batch dim, with
// learned kernels.
type Conv3D struct {
	Weight *Parameter // [out, in/groups, depth, height, width]
	Bias   *Parameter // [out], or nil

	plan volumePlan
}

// NewConv3D returns a convolution. It takes NewConv2D's options, with one number or three, and KernelDepth.
func NewConv3D(in, out, kernel int, opts ...Option) *Conv3D {
	s := configure("NewConv3D", opts, "KernelDepth", "KernelWidth", "Stride", "Padding", "SamePadding", "PaddingMode", "Dilation", "Groups", "NoBias", "WithSpec")
	weight, bias := s.filters(3, in, out, kernel, false)
	return &Conv3D{weight, bias, s.planVolume("Conv3D")}
}

// Forward implements Module.
func (c *Conv3D) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	c.plan.flat.requireMade()
	return p.Report(c, c.plan.convolve(p.adopt(x), p.Use(c.Weight), wrap(p.useOptional(c.Bias))))
}

// ConvTranspose3D is the transpose of a Conv3D: with a stride, it makes volumes larger.
type ConvTranspose3D struct {
	Weight *Parameter // [in, out/groups, depth, height, width]
	Bias   *Parameter // [out], or nil

	plan volumePlan
}

// NewConvTranspose3D returns a transposed convolution. It takes NewConvTranspose2D's options, with one
// number or three, and KernelDepth.
func NewConvTranspose3D(in, out, kernel int, opts ...Option) *ConvTranspose3D {
	s := configure("NewConvTranspose3D", opts, "KernelDepth", "KernelWidth", "Stride", "Padding", "OutputPadding", "Dilation", "Groups", "NoBias", "WithSpec")
	weight, bias := s.filters(3, in, out, kernel, true)
	return &ConvTranspose3D{weight, bias, s.planVolume("ConvTranspose3D")}
}

// Forward implements Module.
func (c *ConvTranspose3D) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	c.plan.flat.requireMade()
	return p.Report(c, c.plan.transposed(p.adopt(x), p.Use(c.Weight), wrap(p.useOptional(c.Bias))))
}

// byDepth parts the settings for volumes into those of a layer along the depth and those of one on the slices.
func (s settings) byDepth() (deep, flat settings) {
	part := func(name string, given []int) (_, _ []int) {
		switch len(given) {
		case 0, 1:
			return given, given
		case 3:
			return given[:1], given[1:]
		}
		panic(refuse(s.op, nil, "%s takes one number, or three for depth, height and width, not %v", name, given))
	}
	deep, flat = s, s
	deep.kernelWidth = nil
	deep.stride, flat.stride = part("Stride", s.stride)
	deep.padding, flat.padding = part("Padding", s.padding)
	deep.dilation, flat.dilation = part("Dilation", s.dilation)
	deep.outputPadding, flat.outputPadding = part("OutputPadding", s.outputPadding)
	return deep, flat
}

// depthOf returns the depth of a kernel or a window.
func (s settings) depthOf(size int) int {
	if s.kernelDepth != nil {
		size = s.kernelDepth[0]
	}
	s.requirePositive("the kernel size", size)
	return size
}

// volumePlan is all of a three-dimensional convolution but its weights.
type volumePlan struct{ deep, flat convPlan }

func (s settings) planVolume(op string) volumePlan {
	deep, flat := s.byDepth()
	return volumePlan{deep.planConv(op, 1), flat.planConv(op, 2)}
}

func (v *volumePlan) depth(padding int) ops.Depth {
	return ops.Depth{Stride: v.deep.geometry.Stride[1], Padding: padding, Dilation: v.deep.geometry.Dilation[1]}
}

func (v *volumePlan) convolve(x, weight, bias *tensor.Tensor) *tensor.Tensor {
	v.requireWeight(x, weight)
	return onVolumes(v.flat.op, x, func(volumes *engine.Value) *engine.Value {
		margin, padding := v.deep.margin(1, weight, 2)
		padded, g := v.flat.pad(wrap(ops.Pad(v.flat.op, volumes, ops.PadMode(v.deep.mode), margin)), weight)
		return ops.ConvVolume(v.flat.op, unwrap(padded), unwrap(weight), unwrap(bias), v.depth(padding), g)
	})
}

func (v *volumePlan) transposed(x, weight, bias *tensor.Tensor) *tensor.Tensor {
	v.requireWeight(x, weight)
	extra := [3]int{v.deep.outputPadding[1], v.flat.outputPadding[0], v.flat.outputPadding[1]}
	return onVolumes(v.flat.op, x, func(volumes *engine.Value) *engine.Value {
		return ops.ConvTransposeVolume(v.flat.op, volumes, unwrap(weight), unwrap(bias), v.depth(v.deep.geometry.Padding[1]), v.flat.geometry, extra)
	})
}

func (v *volumePlan) requireWeight(x, weight *tensor.Tensor) {
	if weight.Rank() != 5 {
		panic(refuse(v.flat.op, []*tensor.Tensor{x, weight}, "the weight must have rank 5"))
	}
}

// onVolumes applies f to a batch of volumes. A lone example becomes a batch of one.
func onVolumes(op string, x *tensor.Tensor, f func(volumes *engine.Value) *engine.Value) *tensor.Tensor {
	switch x.Rank() {
	case 4:
		return wrap(f(unwrap(x.Unsqueeze(0)))).Squeeze(0)
	case 5:
		return wrap(f(unwrap(x)))
	}
	panic(refuse(op, []*tensor.Tensor{x}, "the input must be [batch, channels, depth, height, width], or that without the batch"))
}
