package pretrained

import (
	"context"
	"fmt"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/pretrained/internal/arch"
	"github.com/adjoint-go/adjoint/nn/pretrained/internal/folder"
	"github.com/adjoint-go/adjoint/nn/tokenizer"
	"github.com/adjoint-go/adjoint/tensor"
)

// TextEncoder turns texts into vectors: BERT, RoBERTa, XLM-R or DistilBERT.
type TextEncoder struct {
	loaded[arch.Encoder]

	reader  textReader `nn:"-"`
	pooling pooling    `nn:"-"`
}

// LoadTextEncoder loads an encoder, with the pooling that sentence-transformers saved for it. In a folder
// without that, a text's vector is the mean of its tokens' states, and is not normalised.
func LoadTextEncoder(ctx context.Context, source string, opts ...Option) (*TextEncoder, error) {
	m := new(TextEncoder)
	if err := m.load(ctx, kind[arch.Encoder]{op: "LoadTextEncoder", families: arch.Encoders, prepare: m.prepare}, source, opts); err != nil {
		return nil, err
	}
	m.reader.attach(m.Network, m.place)
	return m, nil
}

func (m *TextEncoder) prepare(f *folder.Folder, config *folder.Settings) (err error) {
	if err := m.reader.prepare(f, config); err != nil {
		return err
	}
	m.pooling, err = readPooling(f, &m.reader)
	return err
}

// Embed returns a vector for each text, as [len(texts), width]. A text is cut at MaxLength tokens.
// Give it all the texts at once: it makes its own batches, and pads none.
func (m *TextEncoder) Embed(ctx context.Context, texts []string) (*tensor.Tensor, error) {
	vectors, err := m.reader.evaluate(ctx, texts, nil,
		func(states *tensor.Tensor) *tensor.Tensor { return m.pooling.reduce(states, nil) },
		func(_ *nn.Pass, rows *tensor.Tensor) *tensor.Tensor { return m.pooling.finish(rows) })
	if err != nil {
		return nil, fmt.Errorf("pretrained: Embed: %w", err)
	}
	return vectors, nil
}

// Tokenize prepares texts for States or Vectors, as Embed does.
func (m *TextEncoder) Tokenize(texts []string) (Batch, error) { return m.reader.batch(texts, nil) }

// Vectors is Embed within a pass, for fine-tuning.
func (m *TextEncoder) Vectors(p *nn.Pass, b Batch) *tensor.Tensor {
	return m.pooling.finish(m.pooling.reduce(m.States(p, b), b.Padding))
}

// States returns the last hidden state of each token, as [texts, steps, width].
func (m *TextEncoder) States(p *nn.Pass, b Batch) *tensor.Tensor {
	return p.Report(m, m.reader.states(p, b))
}

// Forward is States for ids [texts, steps] without padding.
func (m *TextEncoder) Forward(p *nn.Pass, ids *tensor.Tensor) *tensor.Tensor {
	return m.States(p, Batch{IDs: ids})
}

// Tokenizer returns the model's tokenizer, or nil if its folder has no tokenizer.json.
func (m *TextEncoder) Tokenizer() *tokenizer.Tokenizer { return m.reader.tokenizer }

// MaxLength returns the number of tokens, special ones included, at which a text is cut.
func (m *TextEncoder) MaxLength() int { return m.reader.maxLength }

// Save is like [LanguageModel.Save], and also writes the files of sentence-transformers.
func (m *TextEncoder) Save(dir string) error { return m.save(dir) }
