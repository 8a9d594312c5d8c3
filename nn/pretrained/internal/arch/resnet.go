package arch

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

// resNet is the residual network of He and others (2016).
type resNet struct {
	Resnet struct {
		Embedder struct {
			Embedder *convNorm
			Pooler   *nn.MaxPool2D
		}
		Encoder struct{ Stages []resNetStage }
	}
	Classifier nn.Sequential

	blocks []*resNetBlock `nn:"-"` // those of all the stages
}

type resNetStage struct{ Layers []*resNetBlock }

type resNetBlock struct {
	Shortcut *convNorm // or nil
	Layer    []*convNorm

	activation nn.Module
}

type convNorm struct {
	Convolution   *nn.Conv2D
	Normalization *nn.BatchNorm

	activation nn.Module
}

func newResNet(b *Builder) nn.Module {
	b.base = "resnet"
	widths, depths := b.Config.Ints("hidden_sizes", 1, 256, 512, 1024, 2048), b.Config.Ints("depths", 1, 3, 4, 6, 3)
	m, in, activation := new(resNet), b.size("embedding_size", 64), b.activation("hidden_act", "relu")
	if len(depths) != len(widths) || len(depths) == 0 {
		b.Config.Fail("depths", "it needs an entry for each of hidden_sizes")
		return m
	}
	m.Resnet.Embedder.Embedder = b.convNorm(b.size("num_channels", 3), in, 7, 2, activation)
	m.Resnet.Embedder.Pooler = nn.NewMaxPool2D(3, nn.Stride(2), nn.Padding(1))
	m.Resnet.Encoder.Stages = make([]resNetStage, len(depths))
	for i, depth := range depths {
		if depth > len(b.Tensors)-len(m.blocks) {
			b.Config.Fail("depths", "the weights are only %d tensors", len(b.Tensors))
			return m
		}
		stride, out := 2, b.bounded("hidden_sizes", widths[i])
		if i == 0 && !b.Config.Bool("downsample_in_first_stage", false) {
			stride = 1
		}
		for range depth {
			m.blocks = append(m.blocks, newResNetBlock(b, in, out, stride, activation))
			in, stride = out, 1
		}
		m.Resnet.Encoder.Stages[i].Layers = slices.Clone(m.blocks[len(m.blocks)-depth:])
	}
	m.Classifier = nn.Sequential{nn.Flatten{}, b.classes(in)}
	return m
}

func newResNetBlock(b *Builder, in, out, stride int, activation nn.Module) *resNetBlock {
	l, none := &resNetBlock{activation: activation}, nn.Identity{}
	if in != out || stride != 1 {
		l.Shortcut = b.convNorm(in, out, 1, stride, none)
	}
	// As in transformers, hidden_act applies only after the sum.
	if b.Config.OneOf("layer_type", "bottleneck", "basic") == "basic" {
		l.Layer = []*convNorm{b.convNorm(in, out, 3, stride, nn.ReLU{}), b.convNorm(out, out, 3, 1, none)}
		return l
	}
	first, second, narrow := 1, stride, max(out/4, 1)
	if b.Config.Bool("downsample_in_bottleneck", false) {
		first, second = stride, 1
	}
	l.Layer = []*convNorm{b.convNorm(in, narrow, 1, first, nn.ReLU{}), b.convNorm(narrow, narrow, 3, second, nn.ReLU{}), b.convNorm(narrow, out, 1, 1, none)}
	return l
}

func (b *Builder) convNorm(in, out, kernel, stride int, activation nn.Module) *convNorm {
	return &convNorm{b.conv(in, out, kernel, kernel, nn.Stride(stride), nn.Padding(kernel/2)), b.batchNorm(out), activation}
}

func (m *resNet) Forward(p *nn.Pass, pixels *tensor.Tensor) *tensor.Tensor {
	if pixels.Rank() != 4 {
		panic(fault.With(fault.New("Forward", "the pixels must be [batch, channels, height, width]"), pixels.Shape()))
	}
	x := m.Resnet.Embedder.Pooler.Forward(p, m.Resnet.Embedder.Embedder.Forward(p, pixels))
	return m.Classifier.Forward(p, through(p, m.blocks, x, &Reading{}).MeanKeep(2, 3))
}

func (l *resNetBlock) forward(p *nn.Pass, x *tensor.Tensor, _ *Reading) *tensor.Tensor {
	y := x
	for _, layer := range l.Layer {
		y = layer.Forward(p, y)
	}
	if l.Shortcut != nil {
		x = l.Shortcut.Forward(p, x)
	}
	return l.activation.Forward(p, y.Add(x))
}

func (l *convNorm) Forward(p *nn.Pass, x *tensor.Tensor) *tensor.Tensor {
	return p.Report(l, nn.Sequential{l.Convolution, l.Normalization, l.activation}.Forward(p, x))
}
