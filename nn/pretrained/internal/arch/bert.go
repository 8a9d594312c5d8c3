package arch

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

// bert is the encoder of Devlin and others (2018).
type bert struct {
	Embeddings *textEmbeddings
	Encoder    struct{ Layer []*bertBlock }
	Pooler     *dense // or nil; only a classifier uses it

	limits Limits
}

type bertBlock struct {
	Attention struct {
		Self   selfAttention
		Output bertOutput
	}
	Intermediate dense
	Output       bertOutput

	activation nn.Module
}

// bertOutput projects a result, and adds it to the stream.
type bertOutput struct {
	Dense     *nn.Linear
	Dropout   *nn.Dropout
	LayerNorm *nn.LayerNorm `nn:"LayerNorm"`
}

// textEmbeddings turns tokens into the first states of an encoder.
type textEmbeddings struct {
	WordEmbeddings, PositionEmbeddings *nn.Embedding
	TokenTypeEmbeddings                *nn.Embedding // or nil
	LayerNorm                          *nn.LayerNorm `nn:"LayerNorm"`
	Dropout                            *nn.Dropout

	padding  int
	position func(ids *tensor.Tensor) *tensor.Tensor
}

func newBERT(b *Builder) *bert {
	b.base = "bert"
	return buildBERT(b, 30522, 0)
}

// buildBERT takes the defaults in which RoBERTa differs.
func buildBERT(b *Builder, vocabulary, padding int) *bert {
	b.Config.Refuse("is_decoder", "is_causal")
	b.Config.OneOf("position_embedding_type", "absolute")
	width, hidden := b.size("hidden_size", 768), b.size("intermediate_size", 3072)
	heads := newHeads(width/b.divisor("num_attention_heads", 12, width, "hidden_size"), b.rate("attention_probs_dropout_prob", 0.1))
	epsilon, rate := b.epsilon("layer_norm_eps", 1e-12), b.rate("hidden_dropout_prob", 0.1)
	output := func(in int) bertOutput {
		return bertOutput{b.linear(in, width, true), nn.NewDropout(rate), b.layerNorm(width, epsilon)}
	}

	m := new(bert)
	m.Embeddings, m.limits = newTextEmbeddings(b, vocabulary, padding, width, epsilon, rate)
	m.Embeddings.TokenTypeEmbeddings = b.embedding(b.size("type_vocab_size", 2), width)
	for range b.depth("num_hidden_layers", 12) {
		l := &bertBlock{Intermediate: dense{b.linear(width, hidden, true)}, Output: output(hidden), activation: b.activation("hidden_act", "gelu")}
		l.Attention.Self = selfAttention{b.linear(width, width, true), b.linear(width, width, true), b.linear(width, width, true), heads}
		l.Attention.Output = output(width)
		m.Encoder.Layer = append(m.Encoder.Layer, l)
	}
	return m
}

func newTextEmbeddings(b *Builder, vocabulary, padding, width int, epsilon nn.Option, dropoutRate float64) (*textEmbeddings, Limits) {
	limits := Limits{Vocabulary: b.size("vocab_size", vocabulary), Positions: b.size("max_position_embeddings", 512), Width: width}
	rows := b.padding(limits.Vocabulary, padding)
	e := &textEmbeddings{
		WordEmbeddings: b.embedding(limits.Vocabulary, width, rows...), PositionEmbeddings: b.embedding(limits.Positions, width),
		LayerNorm: b.layerNorm(width, epsilon), Dropout: nn.NewDropout(dropoutRate),
		position: func(ids *tensor.Tensor) *tensor.Tensor { return positions(ids, 0, limits.Positions) },
	}
	for _, row := range rows {
		e.padding = max(row, 0)
	}
	return e, limits
}

// withStoredPooler keeps the file's pooler, if it has one, so that a saved folder is whole.
func (m *bert) withStoredPooler(b *Builder) *bert {
	if b.Tensors["pooler.dense.weight"] != nil || b.Tensors[b.base+".pooler.dense.weight"] != nil {
		m.Pooler = &dense{b.head(m.limits.Width, m.limits.Width)}
	}
	return m
}

func (m *bert) Limits() Limits { return m.limits }
func (m *bert) PadID() int     { return m.Embeddings.padding }

func (m *bert) States(p *nn.Pass, ids, types *tensor.Tensor, r *Reading) *tensor.Tensor {
	return through(p, m.Encoder.Layer, m.Embeddings.forward(p, ids, types, r), r)
}

func (e *textEmbeddings) forward(p *nn.Pass, ids, types *tensor.Tensor, r *Reading) *tensor.Tensor {
	r.begin(ids)
	var at *tensor.Tensor
	if r.Runs == nil {
		at = e.position(ids)
	} else {
		at = tensor.Concat(1, r.EachRun(ids, func(texts *tensor.Tensor) *tensor.Tensor {
			return e.position(texts).Expand(texts.Shape()...).Reshape(1, -1)
		})...)
	}
	x := widened(e.WordEmbeddings.Forward(p, ids))
	if e.TokenTypeEmbeddings != nil {
		if types == nil {
			types = ids.Spec().Zeros(1, 1)
		} else if !slices.Equal(types.Shape(), ids.Shape()) {
			panic(fault.With(fault.New("Forward", "the types must have the shape of the ids"), types.Shape(), ids.Shape()))
		}
		x = x.Add(e.TokenTypeEmbeddings.Forward(p, types))
	}
	return p.Report(e, e.Dropout.Forward(p, e.LayerNorm.Forward(p, x.Add(e.PositionEmbeddings.Forward(p, at)))))
}

func (l *bertBlock) forward(p *nn.Pass, x *tensor.Tensor, r *Reading) *tensor.Tensor {
	x = l.Attention.Output.add(p, l.Attention.Self.forward(p, x, r), x)
	return l.Output.add(p, l.activation.Forward(p, l.Intermediate.Dense.Forward(p, x)), x)
}

func (o *bertOutput) add(p *nn.Pass, result, stream *tensor.Tensor) *tensor.Tensor {
	return o.LayerNorm.Forward(p, o.Dropout.Forward(p, o.Dense.Forward(p, result)).Add(stream))
}

type bertClassifier struct {
	BERT       *bert
	Dropout    *nn.Dropout
	Classifier *nn.Linear
}

func newBERTClassifier(b *Builder) TextClassifier {
	body := newBERT(b)
	body.Pooler = &dense{b.head(body.limits.Width, body.limits.Width)}
	return &bertClassifier{body, classifierDropout(b), b.classes(body.limits.Width)}
}

func classifierDropout(b *Builder) *nn.Dropout {
	return nn.NewDropout(b.rate("classifier_dropout", b.rate("hidden_dropout_prob", 0.1)))
}

func (c *bertClassifier) Body() Encoder { return c.BERT }

func (c *bertClassifier) Logits(p *nn.Pass, first *tensor.Tensor) *tensor.Tensor {
	return c.Classifier.Forward(p, c.Dropout.Forward(p, c.BERT.Pooler.Dense.Forward(p, first).Tanh()))
}
