package arch

import (
	"cmp"
	"context"

	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/internal/train"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

// Reading is one pass of a transformer over its input. The zero value reads all of it, from the start.
type Reading struct {
	// Context, once it is done, makes the remaining blocks do nothing. The result is then of no use.
	Context context.Context
	// Caches has one entry for each block of a decoder, or none.
	Caches []nn.KeyValueCache
	// LastOnly asks a decoder for the logits of the last position alone.
	LastOnly bool
	// Padding is true at the positions [batch, steps] that hold no token.
	Padding *tensor.Tensor
	// Runs, if any, cut the one row of the input into texts that do not see each other.
	Runs []Run

	offset      int            // the positions before the input's first
	turns       *tensor.Tensor // of rotary positions
	block, last int
}

// Run is some texts of one length that lie end to end.
type Run struct{ Texts, Length int }

// AddText notes that a text of some length follows the others.
func (r *Reading) AddText(length int) {
	if len(r.Runs) == 0 || r.Runs[len(r.Runs)-1].Length != length {
		r.Runs = append(r.Runs, Run{Length: length})
	}
	r.Runs[len(r.Runs)-1].Texts++
}

// EachRun returns what f gives for the texts [texts, length, ...] of each run of x [1, tokens, ...].
func (r *Reading) EachRun(x *tensor.Tensor, f func(texts *tensor.Tensor) *tensor.Tensor) []*tensor.Tensor {
	results, first := make([]*tensor.Tensor, len(r.Runs)), 0
	for i, run := range r.Runs {
		results[i] = f(run.of(x, first))
		first += run.Texts * run.Length
	}
	return results
}

func (r Run) of(x *tensor.Tensor, first int) *tensor.Tensor {
	return x.Narrow(1, first, r.Texts*r.Length).Reshape(append([]int{r.Texts, r.Length}, x.Shape()[2:]...)...)
}

// block is one of the layers that a model stacks.
type block interface {
	forward(p *nn.Pass, x *tensor.Tensor, r *Reading) *tensor.Tensor
}

// through runs blocks in turn. When nothing needs a block's activations, the next reuses their memory.
func through[B block](p *nn.Pass, blocks []B, x *tensor.Tensor, r *Reading) *tensor.Tensor {
	pass, value := (*train.Pass)(p), func(t *tensor.Tensor) *engine.Value { return (*engine.Value)(t) }
	var scope *engine.Arena
	if !pass.Differentiating() && pass.Observer() == nil && engine.Bare(value(x), value(cmp.Or(r.Padding, x))) {
		scope = engine.NewArena()
		defer scope.Close()
	}
	outer := cmp.Or(value(x).Arena(), pass.Arena())
	r.last = len(blocks) - 1
	for r.block = 0; r.block <= r.last && (r.Context == nil || r.Context.Err() == nil); r.block++ {
		if b := blocks[r.block]; scope == nil {
			x = p.Report(b, b.forward(p, x, r))
		} else {
			x = b.forward(p, (*tensor.Tensor)(scope.Bind(value(x))), r)
			scope.Sweep(value(x))
		}
	}
	if scope == nil {
		return x
	}
	return (*tensor.Tensor)(scope.Leave(value(x), outer))
}

// wanted returns the positions of x [batch, steps, ...] whose results the present block must give.
// After the last block of a decoder, the others matter only as keys and values.
func (r *Reading) wanted(x *tensor.Tensor) *tensor.Tensor {
	if r.LastOnly && r.block == r.last && x.Dim(1) > 1 {
		return x.Narrow(1, x.Dim(1)-1, 1)
	}
	return x
}

// widened returns x in the dtype of activations, which is never a half.
func widened(x *tensor.Tensor) *tensor.Tensor { return x.Cast(ops.ComputeType(x.DType())) }

// heads is the part of an attention layer that has no weights.
type heads struct {
	features int // of each head
	causal   bool
	window   int // if set, a query sees only so many keys, its own among them
	dropout  []nn.Option
}

func newHeads(features int, dropoutRate float64) heads {
	if dropoutRate == 0 {
		return heads{features: features}
	}
	return heads{features: features, dropout: []nn.Option{nn.DropoutRate(dropoutRate)}}
}

// split turns [batch, steps, width] into [batch, steps, heads, features].
func (h heads) split(x *tensor.Tensor) *tensor.Tensor {
	return x.Reshape(x.Dim(0), x.Dim(1), x.Dim(2)/h.features, h.features)
}

// attend takes what split gave, and returns [batch, steps, width]. The queries are those of the last keys.
func (h heads) attend(p *nn.Pass, q, k, v *tensor.Tensor, r *Reading) *tensor.Tensor {
	if r.Runs != nil {
		found, first := make([]*tensor.Tensor, len(r.Runs)), 0
		for i, run := range r.Runs {
			found[i] = h.attend(p, run.of(q, first), run.of(k, first), run.of(v, first), &Reading{}).Reshape(1, run.Texts*run.Length, -1)
			first += run.Texts * run.Length
		}
		return tensor.Concat(1, found...)
	}
	q, k, v = q.Transpose(1, 2), k.Transpose(1, 2), v.Transpose(1, 2)
	if r.Caches != nil {
		k, v = r.Caches[r.block].Append(k, v)
	}
	mask, queries := nn.Mask{Padding: r.Padding}, q.Dim(2)
	if h.causal {
		mask.Causal, mask.Offset = true, k.Dim(2)-queries
	}
	if h.window > 0 && k.Dim(2) > h.window {
		return h.attendInWindow(p, q, k, v, mask.Offset)
	}
	return joined(nn.GroupedQueryAttention(p, q, k, v, mask, h.dropout...))
}

// attendInWindow takes a few queries at a time, so that the mask does not grow with the square of the text.
func (h heads) attendInWindow(p *nn.Pass, q, k, v *tensor.Tensor, offset int) *tensor.Tensor {
	const span = 256
	var found []*tensor.Tensor
	for first := 0; first < q.Dim(2); first += span {
		queries, start := min(span, q.Dim(2)-first), max(offset+first-h.window+1, 0)
		mask := nn.Mask{Causal: true, Offset: offset + first - start}
		keys := mask.Offset + queries
		mask.Visible = q.Spec().Ones(queries, keys).Triu(mask.Offset - h.window + 1).GtScalar(0)
		found = append(found, joined(nn.GroupedQueryAttention(p, q.Narrow(2, first, queries), k.Narrow(2, start, keys), v.Narrow(2, start, keys), mask, h.dropout...)))
	}
	return tensor.Concat(1, found...)
}

func joined(found *tensor.Tensor) *tensor.Tensor { return found.Transpose(1, 2).Flatten(2, 3) }

// selfAttention is the projections that BERT and ViT name alike.
type selfAttention struct {
	Query, Key, Value *nn.Linear

	heads heads
}

func (a *selfAttention) forward(p *nn.Pass, x *tensor.Tensor, r *Reading) *tensor.Tensor {
	return a.heads.attendTo(p, a.Query, a.Key, a.Value, x, r)
}

func (h heads) attendTo(p *nn.Pass, query, key, value *nn.Linear, x *tensor.Tensor, r *Reading) *tensor.Tensor {
	return h.attend(p, h.split(query.Forward(p, x)), h.split(key.Forward(p, x)), h.split(value.Forward(p, x)), r)
}

// dense is a Linear with a level of names to itself.
type dense struct{ Dense *nn.Linear }
