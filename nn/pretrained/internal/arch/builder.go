// Package arch holds the architectures, one to a file, over the parts that they share.
//
// A model is made in two steps. Its constructor reads the config and lays out the layers, whose weights
// are only shapes so far. The Builder then checks those against the file, and gives each its tensor.
package arch

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/train"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/pretrained/internal/folder"
	"github.com/adjoint-go/adjoint/tensor"
)

// Builder makes one model from a config and its tensors.
type Builder struct {
	Config  *folder.Settings
	Tensors map[string]*tensor.Tensor
	Spec    tensor.Spec
	Bits    int  // to quantise to, or 0
	Classes int  // the outputs of a classifier
	NewHead bool // a classifier gets new weights

	// Layout is set once the model is made.
	Layout Layout

	slots   map[*train.Variable]*slot
	sizes   map[string]int // those that the config gave, for messages
	longest int            // no tensor has a longer dim
	scratch nn.Option      // keeps a constructor's draws out of the program's stream

	base   string            // the prefix that a file may give to the names of the model's body, or leave out
	rename *strings.Replacer // turns the names that other versions of transformers gave into the model's
}

// slot is a parameter or a buffer that awaits its tensor.
type slot struct {
	shape      []int
	layer      nn.Module // a Linear or an Embedding whose weight it is
	transposed bool      // the file has its transpose
	head       bool      // under NewHead it is drawn at random if the file lacks it
	replaced   bool      // and even if the file has it
	optional   bool      // a file may lack it, and it is then 0
	also       string    // the name of a weight that is tied to it
}

func (b *Builder) begin() {
	b.slots, b.sizes = map[*train.Variable]*slot{}, map[string]int{}
	b.rename = strings.NewReplacer("LayerNorm.gamma", "LayerNorm.weight", "LayerNorm.beta", "LayerNorm.bias")
	b.scratch = nn.WithSpec(tensor.Spec{Generator: tensor.NewGenerator(0)})
	for _, t := range b.Tensors {
		if t.NumElements() > 0 && t.Rank() > 0 {
			b.longest = max(b.longest, slices.Max(t.Shape()))
		}
	}
}

// Families lists the constructors of one kind of model by the config's model_type.
type Families[M any] map[string]func(*Builder) M

// Choose returns the constructor that a config asks for, and refuses what no architecture supports.
func (f Families[M]) Choose(config *folder.Settings) (func(*Builder) (M, error), error) {
	if !config.Has("model_type") {
		config.Fail("model_type", "it must name the architecture")
	}
	construct := f[config.OneOf("model_type", slices.Sorted(maps.Keys(f))...)]
	config.Refuse("quantization_config", "pruned_heads", "add_cross_attention", "is_encoder_decoder", "per_layer_config")
	return func(b *Builder) (M, error) {
		b.begin()
		model := construct(b)
		if err := config.Err(); err != nil {
			return model, err
		}
		return model, b.fill(model)
	}, config.Err()
}

// either returns the name under which the config gives a field that has two.
func (b *Builder) either(usual, alias string) string {
	if b.Config.Has(alias) {
		return alias
	}
	return usual
}

// size reads a length that some tensor of the file must have room for.
func (b *Builder) size(field string, fallback int) int {
	return b.bounded(field, b.Config.Int(field, fallback, 1))
}

func (b *Builder) bounded(field string, n int) int {
	if n > b.longest {
		b.Config.Fail(field, "that asks for %d, and no dim of the weights is longer than %d", n, b.longest)
		return 1
	}
	b.sizes[field] = n
	return max(n, 1)
}

// depth reads a number of layers.
func (b *Builder) depth(field string, fallback int) int {
	n := b.Config.Int(field, fallback, 1)
	if n > len(b.Tensors) {
		b.Config.Fail(field, "that asks for %d layers, and the weights are only %d tensors", n, len(b.Tensors))
		return 0
	}
	return n
}

// divisor reads a size that must divide another.
func (b *Builder) divisor(field string, fallback, whole int, of string) int {
	n := b.size(field, fallback)
	if whole%n != 0 {
		b.Config.Fail(field, "%d does not divide %s, which is %d", n, of, whole)
		return 1
	}
	return n
}

func (b *Builder) rate(field string, fallback float64) float64 {
	return b.Config.Float(field, fallback, 0, 1)
}

func (b *Builder) epsilon(field string, fallback float64) nn.Option {
	return nn.Epsilon(b.Config.Float(field, fallback, 0, math.MaxFloat32))
}

// padding reads pad_token_id, whose row of a table gets no gradient. It returns nothing if there is none.
func (b *Builder) padding(vocabulary int, fallback ...int) []int {
	if b.Config.IsNull("pad_token_id") {
		return nil
	}
	ids := b.Config.Ints("pad_token_id", -vocabulary, fallback...)
	if len(ids) > 1 || len(ids) == 1 && ids[0] >= vocabulary {
		b.Config.Fail("pad_token_id", "it must be one of the %d tokens", vocabulary)
		return nil
	}
	return ids
}

var activations = map[string]nn.Module{
	"gelu": nn.GELU{}, "gelu_python": nn.GELU{},
	"gelu_new": nn.GELUTanh{}, "gelu_fast": nn.GELUTanh{}, "gelu_pytorch_tanh": nn.GELUTanh{},
	"quick_gelu": nn.Func(func(x *tensor.Tensor) *tensor.Tensor { return x.Mul(x.MulScalar(1.702).Sigmoid()) }),
	"relu":       nn.ReLU{}, "silu": nn.SiLU{}, "swish": nn.SiLU{}, "tanh": nn.Tanh{},
}

func (b *Builder) activation(field, fallback string) nn.Module {
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(activations)), func(name string) bool { return name == fallback })
	return activations[b.Config.OneOf(field, append([]string{fallback}, others...)...)]
}

func (b *Builder) hold(v *train.Variable, s slot) *train.Variable {
	b.slots[v] = &s
	return v
}

func (b *Builder) slotOf(p *nn.Parameter) *slot { return b.slots[(*train.Variable)(p)] }

func (b *Builder) weight(shape ...int) *nn.Parameter {
	return (*nn.Parameter)(b.hold((*train.Variable)(nn.NewParameter(tensor.Zeros())), slot{shape: shape}))
}

func (b *Builder) linear(in, out int, bias bool) *nn.Linear {
	l := &nn.Linear{Weight: b.weight(out, in)}
	if bias {
		l.Bias = b.weight(out)
	}
	b.slotOf(l.Weight).layer = l
	return l
}

// head returns a layer of a classifier that a file of another task lacks.
func (b *Builder) head(in, out int) *nn.Linear {
	l := b.linear(in, out, true)
	b.slotOf(l.Weight).head, b.slotOf(l.Bias).head = true, true
	b.slotOf(l.Weight).layer = nil // not quantised: it is small, and is what fine-tuning changes most
	return l
}

// classes returns the last layer of a classifier.
func (b *Builder) classes(in int) *nn.Linear {
	l := b.head(in, b.Classes)
	b.slotOf(l.Weight).replaced, b.slotOf(l.Bias).replaced = true, true
	b.sizes["id2label"], b.sizes["num_labels"] = b.Classes, b.Classes
	return l
}

// embedding takes the row of padding, if there is one.
func (b *Builder) embedding(count, width int, padding ...int) *nn.Embedding {
	e := new(nn.Embedding)
	for _, row := range padding {
		row = (row + count) % count
		e = nn.NewEmbedding(row+1, 1, nn.PaddingIndex(row), b.scratch)
	}
	e.Weight = b.weight(count, width)
	b.slotOf(e.Weight).layer = e
	return e
}

// languageHead returns the layer that gives the logits of a model whose table of tokens has that name.
func (b *Builder) languageHead(tokens *nn.Embedding, name string, tiedByDefault bool) *nn.Linear {
	table := b.slotOf(tokens.Weight)
	if !b.Config.Bool("tie_word_embeddings", tiedByDefault) || b.hasOwnHead(name+".weight") {
		return b.linear(table.shape[1], table.shape[0], false)
	}
	table.also = languageHeadName
	return &nn.Linear{Weight: tokens.Weight}
}

func (b *Builder) layerNorm(width int, epsilon nn.Option) *nn.LayerNorm {
	l := nn.NewLayerNorm(width, epsilon, nn.NoAffine())
	l.Weight, l.Bias = b.weight(width), b.weight(width)
	return l
}

func (b *Builder) rmsNorm(width int, epsilon nn.Option) *nn.RMSNorm {
	l := nn.NewRMSNorm(width, epsilon, nn.NoAffine())
	l.Weight = b.weight(width)
	return l
}

func (b *Builder) batchNorm(channels int) *nn.BatchNorm {
	l := nn.NewBatchNorm(channels, nn.NoAffine(), nn.NoRunningStatistics())
	l.Weight, l.Bias = b.weight(channels), b.weight(channels)
	statistic := func() *nn.Buffer {
		return (*nn.Buffer)(b.hold(train.NewStatistic("BatchNorm", (*engine.Value)(tensor.Zeros())), slot{shape: []int{channels}}))
	}
	l.RunningMean, l.RunningVar, l.NumBatchesTracked = statistic(), statistic(), nn.NewBuffer(tensor.Scalar[int64](0))
	b.hold((*train.Variable)(l.NumBatchesTracked), slot{optional: true})
	return l
}

func (b *Builder) conv(in, out, height, width int, opts ...nn.Option) *nn.Conv2D {
	l := nn.NewConv2D(1, 1, 1, append(opts, nn.NoBias(), b.scratch)...)
	l.Weight = b.weight(out, in, height, width)
	return l
}

// blame names the fields of the config that may have given a tensor the wrong shape.
func (b *Builder) blame(want, got []int) string {
	var exact, factors []string
	for _, field := range slices.Sorted(maps.Keys(b.sizes)) {
		for i, n := range want {
			switch size := b.sizes[field]; {
			case i < len(got) && got[i] == n:
			case size == n:
				exact = append(exact, field)
			case size > 1 && n%size == 0:
				factors = append(factors, field)
			}
		}
	}
	if len(exact) == 0 {
		exact = factors
	}
	if len(exact) == 0 {
		return ""
	}
	return fmt.Sprintf("; see %v", slices.Compact(exact))
}
