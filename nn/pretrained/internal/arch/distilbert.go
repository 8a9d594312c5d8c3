package arch

import (
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

// distilBERT is the encoder of Sanh and others (2019): a BERT without types of token.
type distilBERT struct {
	Embeddings  *textEmbeddings
	Transformer struct{ Layer []*distilBlock }

	limits Limits
}

type distilBlock struct {
	Attention   struct{ QLin, KLin, VLin, OutLin *nn.Linear }
	SALayerNorm *nn.LayerNorm
	FFN         struct {
		Lin1, Lin2 *nn.Linear
		Dropout    *nn.Dropout
	}
	OutputLayerNorm *nn.LayerNorm

	heads      heads
	activation nn.Module
}

func newDistilBERT(b *Builder) *distilBERT {
	b.base = "distilbert"
	b.Config.Refuse("is_causal")
	width, hidden := b.size(b.either("dim", "hidden_size"), 768), b.size("hidden_dim", 3072)
	heads := newHeads(width/b.divisor(b.either("n_heads", "num_attention_heads"), 12, width, "dim"), b.rate("attention_dropout", 0.1))
	epsilon, rate := nn.Epsilon(1e-12), b.rate("dropout", 0.1)

	m := new(distilBERT)
	m.Embeddings, m.limits = newTextEmbeddings(b, 30522, 0, width, epsilon, rate)
	for range b.depth(b.either("n_layers", "num_hidden_layers"), 6) {
		l := &distilBlock{SALayerNorm: b.layerNorm(width, epsilon), OutputLayerNorm: b.layerNorm(width, epsilon), heads: heads, activation: b.activation("activation", "gelu")}
		for _, projection := range []**nn.Linear{&l.Attention.QLin, &l.Attention.KLin, &l.Attention.VLin, &l.Attention.OutLin} {
			*projection = b.linear(width, width, true)
		}
		l.FFN.Lin1, l.FFN.Lin2, l.FFN.Dropout = b.linear(width, hidden, true), b.linear(hidden, width, true), nn.NewDropout(rate)
		m.Transformer.Layer = append(m.Transformer.Layer, l)
	}
	return m
}

func (m *distilBERT) Limits() Limits { return m.limits }
func (m *distilBERT) PadID() int     { return m.Embeddings.padding }

func (m *distilBERT) States(p *nn.Pass, ids, _ *tensor.Tensor, r *Reading) *tensor.Tensor {
	return through(p, m.Transformer.Layer, m.Embeddings.forward(p, ids, nil, r), r)
}

func (l *distilBlock) forward(p *nn.Pass, x *tensor.Tensor, r *Reading) *tensor.Tensor {
	a := &l.Attention
	x = l.SALayerNorm.Forward(p, a.OutLin.Forward(p, l.heads.attendTo(p, a.QLin, a.KLin, a.VLin, x, r)).Add(x))
	h := l.FFN.Lin2.Forward(p, l.activation.Forward(p, l.FFN.Lin1.Forward(p, x)))
	return l.OutputLayerNorm.Forward(p, l.FFN.Dropout.Forward(p, h).Add(x))
}

type distilClassifier struct {
	Distilbert    *distilBERT
	PreClassifier *nn.Linear
	Dropout       *nn.Dropout
	Classifier    *nn.Linear
}

func newDistilBERTClassifier(b *Builder) TextClassifier {
	body := newDistilBERT(b)
	width := body.limits.Width
	return &distilClassifier{body, b.head(width, width), nn.NewDropout(b.rate("seq_classif_dropout", 0.2)), b.classes(width)}
}

func (c *distilClassifier) Body() Encoder { return c.Distilbert }

func (c *distilClassifier) Logits(p *nn.Pass, first *tensor.Tensor) *tensor.Tensor {
	return c.Classifier.Forward(p, c.Dropout.Forward(p, c.PreClassifier.Forward(p, first).ReLU()))
}
