package nn

import (
	"slices"

	"github.com/adjoint-go/adjoint/tensor"
)

// Residual adds a module's output to its input.
type Residual struct {
	Body     Module
	Shortcut Module // brings the input to the body's shape, or is nil
}

// Forward implements Module.
func (r Residual) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	x = p.adopt(x)
	requireModule("Residual", r.Body)
	y := r.Body.Forward(p, x)
	return y.Add(shortcut("Residual", p, r.Shortcut, x, y))
}

func (r Residual) children() []Module {
	if r.Shortcut == nil {
		return []Module{r.Body}
	}
	return []Module{r.Body, r.Shortcut}
}

// shortcut returns what is to be added to the body's output y. It refuses to broadcast.
func shortcut(op string, p *Pass, m Module, x, y *tensor.Tensor) *tensor.Tensor {
	if m != nil {
		requireModule(op, m)
		x = m.Forward(p, x)
	}
	if !slices.Equal(unwrap(x).Shape(), unwrap(y).Shape()) {
		panic(refuse(op, []*tensor.Tensor{y, x}, "the body and the shortcut must give the same shape"))
	}
	return x
}

// BasicBlock is the block of ResNet-18 and ResNet-34 (He, Zhang, Ren and Sun, 2016): two 3×3
// convolutions and a shortcut. Its state has torchvision's names.
type BasicBlock struct {
	Conv1      *Conv2D
	BN1        *BatchNorm
	Conv2      *Conv2D
	BN2        *BatchNorm
	Downsample Sequential // empty unless the block changes the shape
}

// NewBasicBlock returns a block between two numbers of channels. It takes the options Stride and WithSpec.
func NewBasicBlock(in, out int, opts ...Option) *BasicBlock {
	s := configureBlock("NewBasicBlock", opts, in, out)
	b := new(BasicBlock)
	b.Conv1, b.BN1 = s.convNorm(in, out, 3, s.stride...)
	b.Conv2, b.BN2 = s.convNorm(out, out, 3)
	b.Downsample = s.downsample(in, out)
	return b
}

// Forward implements Module.
func (b *BasicBlock) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	y := b.Conv2.Forward(p, b.BN1.forward(p, b.Conv1.Forward(p, x), nil, true))
	return p.Report(b, b.BN2.forward(p, y, shortcut("BasicBlock", p, b.Downsample, x, y), true))
}

func (b *BasicBlock) children() []Module { return b.Downsample }

// Bottleneck is the block of ResNet-50 and deeper: a 3×3 convolution on a quarter of the output's
// channels, between two of 1×1, and a shortcut. Its state has torchvision's names.
type Bottleneck struct {
	Conv1      *Conv2D
	BN1        *BatchNorm
	Conv2      *Conv2D
	BN2        *BatchNorm
	Conv3      *Conv2D
	BN3        *BatchNorm
	Downsample Sequential // empty unless the block changes the shape
}

// NewBottleneck returns a block between two numbers of channels. It takes the options Stride and WithSpec.
func NewBottleneck(in, out int, opts ...Option) *Bottleneck {
	s := configureBlock("NewBottleneck", opts, in, out)
	if out%4 != 0 {
		panic(refuse(s.op, nil, "the %d output channels are not a multiple of 4", out))
	}
	b := new(Bottleneck)
	b.Conv1, b.BN1 = s.convNorm(in, out/4, 1)
	b.Conv2, b.BN2 = s.convNorm(out/4, out/4, 3, s.stride...)
	b.Conv3, b.BN3 = s.convNorm(out/4, out, 1)
	b.Downsample = s.downsample(in, out)
	return b
}

// Forward implements Module.
func (b *Bottleneck) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	y := b.BN1.forward(p, b.Conv1.Forward(p, x), nil, true)
	y = b.Conv3.Forward(p, b.BN2.forward(p, b.Conv2.Forward(p, y), nil, true))
	return p.Report(b, b.BN3.forward(p, y, shortcut("Bottleneck", p, b.Downsample, x, y), true))
}

func (b *Bottleneck) children() []Module { return b.Downsample }

func configureBlock(op string, opts []Option, in, out int) settings {
	s := configure(op, opts, "Stride", "WithSpec")
	s.requirePositive("the number of channels", min(in, out))
	s.pair(2, "Stride", s.stride, 1)
	return s
}

func (s settings) convNorm(in, out, kernel int, stride ...int) (*Conv2D, *BatchNorm) {
	return NewConv2D(in, out, kernel, Stride(stride...), Padding(kernel/2), NoBias(), WithSpec(s.spec)), NewBatchNorm(out, WithSpec(s.spec))
}

func (s settings) downsample(in, out int) Sequential {
	if in == out && s.pair(2, "Stride", s.stride, 1) == [2]int{1, 1} {
		return nil
	}
	conv, norm := s.convNorm(in, out, 1, s.stride...)
	return Sequential{conv, norm}
}
