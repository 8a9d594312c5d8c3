package ops

import (
	"math"
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
)

// ScoreShape checks queries [..., l, d], keys [..., s, d] and values [..., s, e], whose leading dims
// broadcast, and returns the shape [..., l, s] of their scores.
func ScoreShape(op string, q, k, v value) []int {
	in := []value{q, k, v}
	var lead []int
	for _, x := range in {
		if x.Rank() < 2 {
			panic(engine.Refuse(op, in, "the queries, keys and values must each be [..., positions, features]"))
		}
		var ok bool
		if lead, ok = raw.Broadcast(make([]int, 0, 4), lead, x.Shape()[:x.Rank()-2]); !ok {
			panic(engine.Refuse(op, in, "the leading dims do not broadcast"))
		}
	}
	queries, keys, values := lastTwo(q), lastTwo(k), lastTwo(v)
	if queries[1] != keys[1] {
		panic(engine.Refuse(op, in, "the queries have %d features and the keys %d", queries[1], keys[1]))
	}
	if keys[0] != values[0] {
		panic(engine.Refuse(op, in, "there are %d keys and %d values", keys[0], values[0]))
	}
	return append(lead, queries[0], keys[0])
}

func lastTwo(x value) []int { return x.Shape()[x.Rank()-2:] }

// Attention is kernel.Attention for operands that broadcast to the scores that ScoreShape gave.
// The mask may be nil.
func Attention(op string, scores []int, q, k, v, mask value, spec kernel.Attention) value {
	stacked := func(x value) value {
		return Expand(x, append(append(make([]int, 0, 8), scores[:len(scores)-2]...), lastTwo(x)...)...)
	}
	in := []value{q, k, v}
	dtype := FloatType(ResultType(in...))
	for i, x := range in {
		in[i] = stacked(Cast(x, ComputeType(dtype)))
	}
	if mask != nil {
		in = append(in, Expand(withDenseRows(Cast(mask, ComputeType(dtype)), scores[len(scores)-1]), scores...))
	}
	return Cast(fuseOne(attention{spec, op}, spec.Name(), in...), dtype)
}

// withDenseRows returns a mask whose last axis holds n adjacent elements.
func withDenseRows(mask value, n int) value {
	if mask.Rank() == 0 {
		mask = Reshape(mask, 1)
	}
	last := mask.Rank() - 1
	if mask = Expand(mask, WithSize(mask.Shape(), last, n)...); n > 1 && mask.Raw().Strides()[last] != 1 {
		return Clone(mask)
	}
	return mask
}

// AttentionWeights returns the weights [..., l, s] by which Attention averages the values.
func AttentionWeights(q, k, mask value, spec kernel.Attention) value {
	scores := Scale(MatMul(q, Transpose(k, -1, -2)), spec.Scale)
	var hidden value
	minusInf := engine.Filled(scores, math.Inf(-1))
	if mask != nil {
		mask = Cast(mask, scores.DType())
		scores, hidden = Add(scores, mask), Compare("Attention", kernel.Equal, mask, minusInf)
	}
	if spec.Causal {
		size := lastTwo(scores)
		queries := Narrow(Count("Attention", scores, spec.Offset+size[0]), 0, spec.Offset, size[0])
		later := Compare("Attention", kernel.Less, Unsqueeze(queries, 1), Count("Attention", scores, size[1]))
		if hidden == nil {
			hidden = later
		} else {
			hidden = Where(later, later, hidden)
		}
	}
	var weights value
	if hidden == nil {
		weights = Softmax(scores, -1, false)
	} else { // the inner Where keeps a hidden key out of the softmax, and the outer its value out of the gradient
		weights = Where(hidden, engine.Filled(scores, 0), Softmax(Where(hidden, minusInf, scores), -1, false))
	}
	if spec.Rate > 0 {
		return Dropout(weights, spec.Rate, spec.Key)
	}
	return weights
}

// attention takes the queries, the keys, the values and perhaps a mask.
type attention struct {
	spec kernel.Attention
	name string
}

func (op attention) Name() string { return op.name }

func (op attention) compose(in []value) []value {
	mask := optional(in, 3)
	average := productOp{masks: kernel.Masks{mask != nil || op.spec.Causal}}
	return []value{engine.Apply(average, AttentionWeights(in[0], in[1], mask, op.spec), in[2])}
}

func (attention) Shape(out results, in []value) { declareHeads(out, in[0], lastTwo(in[2])[1]) }

func (op attention) Run(out, in tensors) { kernel.Call(op.spec, out, in) }

func (op attention) gradients(n node, g []value, needed []bool) []value {
	if slices.Contains(needed[3:], true) { // a mask's gradient is as large as all the scores
		return nil
	}
	return engine.ApplyConstants(nil, attentionGradOp(op), append([]value{g[0]}, n.In...)...)
}

// attentionGradOp takes a cotangent, and then attention's inputs.
type attentionGradOp attention

func (op attentionGradOp) Name() string { return op.name }

func (attentionGradOp) Shape(out results, in []value) {
	for _, x := range in[1:4] {
		declareHeads(out, x, lastTwo(x)[1])
	}
}

func (op attentionGradOp) Run(out, in tensors) {
	kernel.Call(kernel.AttentionGrad(op.spec), out, tensors{in[1], in[2], in[3], optional(in, 4), in[0]})
}

// declareHeads declares a result like x [..., heads, positions, features], with another number of
// features. If x keeps the heads of a position together, so does the result, and joining them is free.
func declareHeads(out results, x value, features int) {
	last := x.Rank() - 1
	shape := WithSize(x.Shape(), last, features)
	given := x.Raw().Strides()
	if last < 2 || given[last-2] >= given[last-1] {
		out.New(x.DType(), shape...)
		return
	}
	strides := make([]int, len(shape))
	strides[last], strides[last-2], strides[last-1] = 1, features, shape[last-2]*features
	outer := last - 3
	if outer >= 0 && 0 < given[outer] && given[outer] < given[last-1] { // the heads come in groups
		strides[outer] = strides[last-1]
		strides[last-1] *= shape[outer]
		outer--
	}
	for axis, stride := outer, shape[last-1]*strides[last-1]; axis >= 0; axis-- {
		strides[axis] = stride
		stride *= shape[axis]
	}
	out.NewStrided(x.DType(), shape, strides)
}
