package arch

import (
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

// Limits are the sizes of a model of text.
type Limits struct {
	Vocabulary int
	Positions  int // the longest text that it was made for
	Width      int
	Blocks     int
}

// Decoder is a language model.
type Decoder interface {
	// Logits maps ids [batch, steps] to [batch, steps, vocabulary].
	Logits(p *nn.Pass, ids *tensor.Tensor, r *Reading) *tensor.Tensor
	Limits() Limits
}

// Encoder reads a text in both directions.
type Encoder interface {
	// States maps ids [batch, steps], and their types or nil, to [batch, steps, width].
	States(p *nn.Pass, ids, types *tensor.Tensor, r *Reading) *tensor.Tensor
	Limits() Limits
	// PadID returns the token that fills a batch.
	PadID() int
}

// TextClassifier is an Encoder with a head.
type TextClassifier interface {
	Body() Encoder
	// Logits maps the state [batch, width] of each text's first token to [batch, classes].
	Logits(p *nn.Pass, first *tensor.Tensor) *tensor.Tensor
}

// The architectures of each kind.
var (
	Decoders = Families[Decoder]{"llama": newLlama, "qwen2": newQwen2, "qwen3": newQwen3, "gpt2": newGPT2}
	Encoders = Families[Encoder]{
		"bert":        func(b *Builder) Encoder { return newBERT(b).withStoredPooler(b) },
		"roberta":     func(b *Builder) Encoder { return newRoBERTa(b, 50265).withStoredPooler(b) },
		"xlm-roberta": func(b *Builder) Encoder { return newRoBERTa(b, 30522).withStoredPooler(b) },
		"distilbert":  func(b *Builder) Encoder { return newDistilBERT(b) },
	}
	TextClassifiers = Families[TextClassifier]{
		"bert":        newBERTClassifier,
		"roberta":     func(b *Builder) TextClassifier { return newRoBERTaClassifier(b, 50265) },
		"xlm-roberta": func(b *Builder) TextClassifier { return newRoBERTaClassifier(b, 30522) },
		"distilbert":  newDistilBERTClassifier,
	}
	ImageClassifiers = Families[nn.Module]{"resnet": newResNet, "vit": newViT}
)

// begin checks a model's input, and notes how many positions came before it.
func (r *Reading) begin(ids *tensor.Tensor) (steps int) {
	if ids.Rank() != 2 || ids.DType().IsFloat() || ids.Dim(1) == 0 {
		panic(fault.With(fault.New("Forward", "the ids must be integers [batch, steps] with at least one step, and are %s", ids.DType()), ids.Shape()))
	}
	if r.Caches != nil {
		r.offset = r.Caches[0].Len()
	}
	return ids.Dim(1)
}

// positions returns [1, steps] for a model that has learned a vector for each of a limited number.
func positions(ids *tensor.Tensor, first, limit int) *tensor.Tensor {
	end := first + ids.Dim(1)
	requireRoom(end, limit)
	spec := ids.Spec()
	spec.DType = tensor.Int64
	return spec.Arange(float64(first), float64(end), 1).Unsqueeze(0)
}

func requireRoom(tokens, limit int) {
	if tokens > limit {
		panic(fault.New("Forward", "the text has %d tokens, and the model has positions for %d", tokens, limit))
	}
}
