package arch

import (
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

// newRoBERTa returns the encoder of Liu and others (2019), which is also XLM-R's. It is a BERT whose
// positions count on from the id of padding, and pass over each token of it.
func newRoBERTa(b *Builder, vocabulary int) *bert {
	b.base = "roberta"
	m := buildBERT(b, vocabulary, 1)
	e, rows := m.Embeddings, m.limits.Positions
	if b.Config.IsNull("pad_token_id") || b.Config.Int("pad_token_id", 1, 0) >= rows-1 {
		b.Config.Fail("pad_token_id", "positions count on from it, so it must be a number well below max_position_embeddings")
		return m
	}
	m.limits.Positions = rows - e.padding - 1
	e.PositionEmbeddings = b.embedding(rows, m.limits.Width, e.padding)
	e.position = func(ids *tensor.Tensor) *tensor.Tensor {
		requireRoom(ids.Dim(1), m.limits.Positions)
		counts := ids.NeScalar(float64(e.padding)).Cast(tensor.Int64)
		return counts.CumSum(1).Mul(counts).AddScalar(float64(e.padding))
	}
	return m
}

type robertaClassifier struct {
	Roberta    *bert
	Classifier struct {
		Dense, OutProj *nn.Linear
		Dropout        *nn.Dropout
	}
}

func newRoBERTaClassifier(b *Builder, vocabulary int) TextClassifier {
	c := &robertaClassifier{Roberta: newRoBERTa(b, vocabulary)}
	width := c.Roberta.limits.Width
	c.Classifier.Dense, c.Classifier.OutProj, c.Classifier.Dropout = b.head(width, width), b.classes(width), classifierDropout(b)
	return c
}

func (c *robertaClassifier) Body() Encoder { return c.Roberta }

func (c *robertaClassifier) Logits(p *nn.Pass, first *tensor.Tensor) *tensor.Tensor {
	h := &c.Classifier
	return h.OutProj.Forward(p, h.Dropout.Forward(p, h.Dense.Forward(p, h.Dropout.Forward(p, first)).Tanh()))
}
