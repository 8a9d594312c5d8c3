package arch

import (
	"slices"
	"strings"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

// vit is the vision transformer of Dosovitskiy and others (2020).
type vit struct {
	ViT struct {
		Embeddings struct {
			ClsToken, PositionEmbeddings *nn.Parameter
			PatchEmbeddings              struct{ Projection *nn.Conv2D }
			Dropout                      *nn.Dropout
		}
		Encoder   struct{ Layer []*vitBlock }
		Layernorm *nn.LayerNorm
	} `nn:"vit"`
	Classifier *nn.Linear

	input []int // channels, height and width
}

type vitBlock struct {
	LayernormBefore *nn.LayerNorm
	Attention       struct {
		Attention selfAttention
		Output    dense
	}
	LayernormAfter       *nn.LayerNorm
	Intermediate, Output dense

	activation nn.Module
	dropout    *nn.Dropout
}

// vitNames undoes what transformers 5 calls the layers in memory, and so in a file made from its state_dict.
var vitNames = strings.NewReplacer("layers.", "encoder.layer.", "q_proj", "attention.query", "k_proj", "attention.key", "v_proj", "attention.value",
	"o_proj", "output.dense", "mlp.fc1", "intermediate.dense", "mlp.fc2", "output.dense")

func newViT(b *Builder) nn.Module {
	b.base, b.rename = "vit", vitNames
	b.Config.Refuse("is_causal")
	width, hidden, channels := b.size("hidden_size", 768), b.size("intermediate_size", 3072), b.size("num_channels", 3)
	count := b.size("num_attention_heads", 12)
	heads := newHeads(b.size("head_dim", width/count), b.rate("attention_probs_dropout_prob", 0))
	epsilon, rate, bias := b.epsilon("layer_norm_eps", 1e-12), b.rate("hidden_dropout_prob", 0), b.Config.Bool("qkv_bias", true)
	image, patch := b.heightAndWidth("image_size", 224), b.heightAndWidth("patch_size", 16)
	patches := b.bounded("image_size", min(image[0]/patch[0], 1<<15)*min(image[1]/patch[1], 1<<15)+1)

	m := &vit{input: []int{channels, image[0], image[1]}}
	e := &m.ViT.Embeddings
	e.ClsToken, e.PositionEmbeddings, e.Dropout = b.weight(1, 1, width), b.weight(1, patches, width), nn.NewDropout(rate)
	e.PatchEmbeddings.Projection = b.conv(channels, width, b.bounded("patch_size", patch[0]), patch[1], nn.Stride(patch[:]...))
	e.PatchEmbeddings.Projection.Bias = b.weight(width)
	inner := count * heads.features
	for range b.depth("num_hidden_layers", 12) {
		l := &vitBlock{LayernormBefore: b.layerNorm(width, epsilon), LayernormAfter: b.layerNorm(width, epsilon), activation: b.activation("hidden_act", "gelu"), dropout: e.Dropout}
		l.Attention.Attention = selfAttention{b.linear(width, inner, bias), b.linear(width, inner, bias), b.linear(width, inner, bias), heads}
		l.Attention.Output, l.Intermediate, l.Output = dense{b.linear(inner, width, true)}, dense{b.linear(width, hidden, true)}, dense{b.linear(hidden, width, true)}
		m.ViT.Encoder.Layer = append(m.ViT.Encoder.Layer, l)
	}
	m.ViT.Layernorm, m.Classifier = b.layerNorm(width, epsilon), b.classes(width)
	return m
}

func (b *Builder) heightAndWidth(field string, fallback int) [2]int {
	sides := b.Config.Ints(field, 1, fallback)
	if len(sides) != 1 && len(sides) != 2 {
		b.Config.Fail(field, "it must be one number, or a height and a width")
		return [2]int{1, 1}
	}
	return [2]int{sides[0], sides[len(sides)-1]}
}

func (m *vit) Forward(p *nn.Pass, pixels *tensor.Tensor) *tensor.Tensor {
	if pixels.Rank() != 4 || !slices.Equal(pixels.Shape()[1:], m.input) {
		panic(fault.With(fault.New("Forward", "the pixels must be [batch, %d, %d, %d]", m.input[0], m.input[1], m.input[2]), pixels.Shape()))
	}
	e := &m.ViT.Embeddings
	patches := e.PatchEmbeddings.Projection.Forward(p, pixels).Flatten(2, 3).Transpose(1, 2)
	class := p.Use(e.ClsToken).Cast(patches.DType()).Expand(patches.Dim(0), 1, patches.Dim(2))
	x := e.Dropout.Forward(p, tensor.Concat(1, class, patches).Add(p.Use(e.PositionEmbeddings)))
	x = m.ViT.Layernorm.Forward(p, through(p, m.ViT.Encoder.Layer, x, &Reading{}))
	return m.Classifier.Forward(p, x.Select(1, 0))
}

func (l *vitBlock) forward(p *nn.Pass, x *tensor.Tensor, r *Reading) *tensor.Tensor {
	found := l.Attention.Attention.forward(p, l.LayernormBefore.Forward(p, x), r)
	x = x.Add(l.dropout.Forward(p, l.Attention.Output.Dense.Forward(p, found)))
	h := l.activation.Forward(p, l.Intermediate.Dense.Forward(p, l.LayernormAfter.Forward(p, x)))
	return x.Add(l.dropout.Forward(p, l.Output.Dense.Forward(p, h)))
}
