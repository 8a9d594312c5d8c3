package pretrained

import (
	"context"
	"fmt"
	"slices"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/pretrained/internal/arch"
	"github.com/adjoint-go/adjoint/nn/tokenizer"
	"github.com/adjoint-go/adjoint/tensor"
)

// TextClassifier scores a text, or a pair of texts, for each of some classes. It is one of
// TextEncoder's architectures with its head for sequence classification.
type TextClassifier struct {
	loaded[arch.TextClassifier]

	reader textReader `nn:"-"`
}

// LoadTextClassifier loads a classifier. With the option NewHead, the source may be any encoder.
func LoadTextClassifier(ctx context.Context, source string, opts ...Option) (*TextClassifier, error) {
	m := new(TextClassifier)
	k := kind[arch.TextClassifier]{op: "LoadTextClassifier", families: arch.TextClassifiers, classifier: true, prepare: m.reader.prepare}
	if err := m.load(ctx, k, source, opts); err != nil {
		return nil, err
	}
	m.reader.attach(m.Network.Body(), m.place)
	return m, nil
}

// Classify returns the logits [len(texts), classes]. It cuts and batches texts as [TextEncoder.Embed] does.
func (m *TextClassifier) Classify(ctx context.Context, texts []string) (*tensor.Tensor, error) {
	return m.classify(ctx, texts, nil)
}

// ClassifyPairs is Classify for each first text together with its second, such as a question and a passage.
func (m *TextClassifier) ClassifyPairs(ctx context.Context, firsts, seconds []string) (*tensor.Tensor, error) {
	return m.classify(ctx, firsts, append([]string{}, seconds...))
}

func (m *TextClassifier) classify(ctx context.Context, texts, seconds []string) (*tensor.Tensor, error) {
	logits, err := m.reader.evaluate(ctx, texts, seconds, func(states *tensor.Tensor) *tensor.Tensor { return states.Select(1, 0) }, m.Network.Logits)
	if err != nil {
		return nil, fmt.Errorf("pretrained: Classify: %w", err)
	}
	return logits, nil
}

// Tokenize prepares texts for Logits, as Classify does.
func (m *TextClassifier) Tokenize(texts []string) (Batch, error) { return m.reader.batch(texts, nil) }

// TokenizePairs prepares pairs for Logits, as ClassifyPairs does.
func (m *TextClassifier) TokenizePairs(firsts, seconds []string) (Batch, error) {
	return m.reader.batch(firsts, append([]string{}, seconds...))
}

// Logits is Classify within a pass, for fine-tuning.
func (m *TextClassifier) Logits(p *nn.Pass, b Batch) *tensor.Tensor {
	return p.Report(m, m.Network.Logits(p, m.reader.states(p, b).Select(1, 0)))
}

// Forward is Logits for ids [texts, steps] without padding.
func (m *TextClassifier) Forward(p *nn.Pass, ids *tensor.Tensor) *tensor.Tensor {
	return m.Logits(p, Batch{IDs: ids})
}

// Labels returns the name of each class.
func (m *TextClassifier) Labels() []string { return slices.Clone(m.labels) }

// Tokenizer returns the model's tokenizer, or nil if its folder has no tokenizer.json.
func (m *TextClassifier) Tokenizer() *tokenizer.Tokenizer { return m.reader.tokenizer }

// Save is like [LanguageModel.Save].
func (m *TextClassifier) Save(dir string) error { return m.save(dir) }
