package nn

import "github.com/adjoint-go/adjoint/tensor"

// TransformerEncoderLayer is self-attention and then a two-layer network, each with a residual
// connection and a normalisation. It keeps the shape [batch, positions, width], or [positions, width].
//
// With the option Causal it is the block of a decoder-only language model.
type TransformerEncoderLayer struct {
	SelfAttn         *MultiHeadAttention
	Linear1, Linear2 *Linear
	Norm1, Norm2     *LayerNorm
	Activation       Module

	wiring blockWiring
}

// NewTransformerEncoderLayer returns an encoder layer whose network has the given hidden width. It
// takes the options Activation (ReLU by default), Causal, DropoutRate (0 by default), Epsilon,
// NormFirst, NoBias and WithSpec.
func NewTransformerEncoderLayer(width, heads, hidden int, opts ...Option) *TransformerEncoderLayer {
	s := configureTransformer("NewTransformerEncoderLayer", hidden, opts)
	return &TransformerEncoderLayer{
		SelfAttn: s.multiHeadAttention(width, heads),
		Linear1:  s.blockLinear(width, hidden), Linear2: s.blockLinear(hidden, width),
		Norm1: s.layerNorm(width), Norm2: s.layerNorm(width),
		Activation: s.activation, wiring: s.blockWiring(),
	}
}

// Forward implements Module.
func (l *TransformerEncoderLayer) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	return l.Encode(p, x, Mask{})
}

// Encode is Forward with a mask.
func (l *TransformerEncoderLayer) Encode(p *Pass, x *tensor.Tensor, mask Mask) *tensor.Tensor {
	x = l.wiring.residual(p, l.Norm1, x, func(x *tensor.Tensor) *tensor.Tensor { return l.SelfAttn.Attend(p, x, x, x, mask) })
	return p.Report(l, l.wiring.feedForward(p, l.Norm2, x, l.Linear1, l.Activation, l.Linear2))
}

func (l *TransformerEncoderLayer) children() []Module { return []Module{l.Activation} }

// TransformerDecoderLayer is a TransformerEncoderLayer that, after attending to itself, also attends
// to an encoder's output.
type TransformerDecoderLayer struct {
	SelfAttn            *MultiHeadAttention
	MultiheadAttn       *MultiHeadAttention // to the encoder's output
	Linear1, Linear2    *Linear
	Norm1, Norm2, Norm3 *LayerNorm
	Activation          Module

	wiring blockWiring
}

// NewTransformerDecoderLayer returns a decoder layer. It takes the options of NewTransformerEncoderLayer.
func NewTransformerDecoderLayer(width, heads, hidden int, opts ...Option) *TransformerDecoderLayer {
	s := configureTransformer("NewTransformerDecoderLayer", hidden, opts)
	cross := s
	cross.causal = false
	return &TransformerDecoderLayer{
		SelfAttn: s.multiHeadAttention(width, heads), MultiheadAttn: cross.multiHeadAttention(width, heads),
		Linear1: s.blockLinear(width, hidden), Linear2: s.blockLinear(hidden, width),
		Norm1: s.layerNorm(width), Norm2: s.layerNorm(width), Norm3: s.layerNorm(width),
		Activation: s.activation, wiring: s.blockWiring(),
	}
}

// Decode lets x attend to itself under mask, which is causal only if it or the layer says so, and
// then to the encoder's output, memory, under memoryMask. The result has the shape of x.
func (l *TransformerDecoderLayer) Decode(p *Pass, x, memory *tensor.Tensor, mask, memoryMask Mask) *tensor.Tensor {
	x = l.wiring.residual(p, l.Norm1, x, func(x *tensor.Tensor) *tensor.Tensor { return l.SelfAttn.Attend(p, x, x, x, mask) })
	x = l.wiring.residual(p, l.Norm2, x, func(x *tensor.Tensor) *tensor.Tensor {
		return l.MultiheadAttn.Attend(p, x, memory, memory, memoryMask)
	})
	return p.Report(l, l.wiring.feedForward(p, l.Norm3, x, l.Linear1, l.Activation, l.Linear2))
}

func configureTransformer(op string, hidden int, opts []Option) settings {
	s := configure(op, opts, "Activation", "Causal", "DropoutRate", "Epsilon", "NormFirst", "NoBias", "WithSpec")
	s.requirePositive("the hidden width", hidden)
	if s.activation == nil {
		s.activation = ReLU{}
	}
	return s
}

func (s settings) blockLinear(in, out int) *Linear {
	return &Linear{Weight: s.uniform(in, out, in), Bias: s.bias(in, out)}
}

// blockWiring says how a transformer layer joins its blocks.
type blockWiring struct {
	normFirst bool
	dropout   Dropout
}

func (s settings) blockWiring() blockWiring {
	return blockWiring{s.normFirst, Dropout{rate: s.dropoutRate}}
}

// residual adds a block's result to its input.
func (w *blockWiring) residual(p *Pass, norm *LayerNorm, x *tensor.Tensor, block func(*tensor.Tensor) *tensor.Tensor) *tensor.Tensor {
	if x = p.adopt(x); w.normFirst {
		return x.Add(w.dropout.Forward(p, block(norm.Forward(p, x))))
	}
	return norm.Forward(p, x.Add(w.dropout.Forward(p, block(x))))
}

func (w *blockWiring) feedForward(p *Pass, norm *LayerNorm, x *tensor.Tensor, first *Linear, activation Module, second *Linear) *tensor.Tensor {
	return w.residual(p, norm, x, func(x *tensor.Tensor) *tensor.Tensor {
		return Sequential{first, activation, &w.dropout, second}.Forward(p, x)
	})
}
