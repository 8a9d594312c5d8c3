package nn

import (
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

// Conv1D cross-correlates sequences [batch, in, length], or one without the batch dim, with learned kernels.
type Conv1D struct {
	Weight *Parameter // [out, in/groups, kernel]
	Bias   *Parameter // [out], or nil

	plan convPlan
}

// NewConv1D returns a convolution. It takes the options Stride, Padding, SamePadding, PaddingMode,
// Dilation, Groups, NoBias and WithSpec.
func NewConv1D(in, out, kernel int, opts ...Option) *Conv1D {
	s := configure("NewConv1D", opts, "Stride", "Padding", "SamePadding", "PaddingMode", "Dilation", "Groups", "NoBias", "WithSpec")
	weight, bias := s.filters(1, in, out, kernel, false)
	return &Conv1D{weight, bias, s.planConv("Conv1D", 1)}
}

// Forward implements Module.
func (c *Conv1D) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	return p.Report(c, c.plan.forward(p, x, c.Weight, c.Bias, ops.Conv))
}

// Conv2D cross-correlates images [batch, in, height, width], or one without the batch dim, with
// learned kernels.
type Conv2D struct {
	Weight *Parameter // [out, in/groups, height, width]
	Bias   *Parameter // [out], or nil

	plan convPlan
}

// NewConv2D returns a convolution. It takes NewConv1D's options and KernelWidth.
func NewConv2D(in, out, kernel int, opts ...Option) *Conv2D {
	s := configure("NewConv2D", opts, "KernelWidth", "Stride", "Padding", "SamePadding", "PaddingMode", "Dilation", "Groups", "NoBias", "WithSpec")
	weight, bias := s.filters(2, in, out, kernel, false)
	return &Conv2D{weight, bias, s.planConv("Conv2D", 2)}
}

// Forward implements Module.
func (c *Conv2D) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	return p.Report(c, c.plan.forward(p, x, c.Weight, c.Bias, ops.Conv))
}

// ConvTranspose1D is the transpose of a Conv1D: with a stride, it makes sequences longer.
type ConvTranspose1D struct {
	Weight *Parameter // [in, out/groups, kernel]
	Bias   *Parameter // [out], or nil

	plan convPlan
}

// NewConvTranspose1D returns a transposed convolution. It takes the options Stride, Padding,
// OutputPadding, Dilation, Groups, NoBias and WithSpec. Padding is cut from the output.
func NewConvTranspose1D(in, out, kernel int, opts ...Option) *ConvTranspose1D {
	s := configure("NewConvTranspose1D", opts, "Stride", "Padding", "OutputPadding", "Dilation", "Groups", "NoBias", "WithSpec")
	weight, bias := s.filters(1, in, out, kernel, true)
	return &ConvTranspose1D{weight, bias, s.planConv("ConvTranspose1D", 1)}
}

// Forward implements Module.
func (c *ConvTranspose1D) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	return p.Report(c, c.plan.forward(p, x, c.Weight, c.Bias, c.plan.transposed))
}

// ConvTranspose2D is the transpose of a Conv2D: with a stride, it makes images larger.
type ConvTranspose2D struct {
	Weight *Parameter // [in, out/groups, height, width]
	Bias   *Parameter // [out], or nil

	plan convPlan
}

// NewConvTranspose2D returns a transposed convolution. It takes NewConvTranspose1D's options and KernelWidth.
func NewConvTranspose2D(in, out, kernel int, opts ...Option) *ConvTranspose2D {
	s := configure("NewConvTranspose2D", opts, "KernelWidth", "Stride", "Padding", "OutputPadding", "Dilation", "Groups", "NoBias", "WithSpec")
	weight, bias := s.filters(2, in, out, kernel, true)
	return &ConvTranspose2D{weight, bias, s.planConv("ConvTranspose2D", 2)}
}

// Forward implements Module.
func (c *ConvTranspose2D) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	return p.Report(c, c.plan.forward(p, x, c.Weight, c.Bias, c.plan.transposed))
}

// Convolve is Conv1D, Conv2D or Conv3D, according to the weight's rank, for a weight that is any tensor.
// The bias may be nil. It takes the options Stride, Padding, SamePadding, PaddingMode, Dilation and Groups.
func Convolve(x, weight, bias *tensor.Tensor, opts ...Option) *tensor.Tensor {
	s := configure("Convolve", opts, "Stride", "Padding", "SamePadding", "PaddingMode", "Dilation", "Groups")
	if weight.Rank() == 5 {
		plan := s.planVolume(s.op)
		return plan.convolve(x, weight, bias)
	}
	plan := s.planConv(s.op, s.dimsOf(x, weight))
	return plan.apply(x, weight, bias, ops.Conv)
}

// ConvolveTransposed is to the transposed convolutions what Convolve is to the others.
// It takes the options Stride, Padding, OutputPadding, Dilation and Groups.
func ConvolveTransposed(x, weight, bias *tensor.Tensor, opts ...Option) *tensor.Tensor {
	s := configure("ConvolveTransposed", opts, "Stride", "Padding", "OutputPadding", "Dilation", "Groups")
	if weight.Rank() == 5 {
		plan := s.planVolume(s.op)
		return plan.transposed(x, weight, bias)
	}
	plan := s.planConv(s.op, s.dimsOf(x, weight))
	return plan.apply(x, weight, bias, plan.transposed)
}

func (s settings) dimsOf(x, weight *tensor.Tensor) int {
	if weight.Rank() != 3 && weight.Rank() != 4 {
		panic(refuse(s.op, []*tensor.Tensor{x, weight}, "the weight must have rank 3, 4 or 5"))
	}
	return weight.Rank() - 2
}

// filters returns a convolution's weight and bias.
func (s settings) filters(dims, in, out, kernel int, transposed bool) (weight, bias *Parameter) {
	s.requireCounts(in, out)
	if s.groups < 1 || in%s.groups != 0 || out%s.groups != 0 {
		panic(refuse(s.op, nil, "%d groups do not divide %d input and %d output channels", s.groups, in, out))
	}
	size, shape := s.kernelSize(min(dims, 2), kernel), []int{out, in / s.groups}
	if transposed {
		shape = []int{in, out / s.groups}
	}
	fanIn := shape[1] * size[0] * size[1]
	if dims == 3 {
		shape, fanIn = append(shape, s.depthOf(kernel)), fanIn*s.depthOf(kernel)
	}
	return s.uniform(fanIn, append(shape, size[max(2-dims, 0):]...)...), s.bias(fanIn, out)
}
