package nn

import (
	"cmp"
	"math"
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

// Mask says which keys each query attends to. Its parts combine, and the zero Mask hides nothing.
// A query that sees no key at all gets zeros, and passes no gradient on. What is hidden counts for
// nothing, even if it is NaN or infinite.
type Mask struct {
	// Causal hides key j from query i where j > i + Offset.
	Causal bool
	// Offset is how many keys come before the first query's own: those that a KeyValueCache held.
	Offset int
	// Padding is Bool [batch, keys], or [keys], and true at the keys that no query sees.
	Padding *tensor.Tensor
	// Visible is Bool, and true where a query sees a key. It broadcasts to the scores
	// [batch, heads, queries, keys].
	Visible *tensor.Tensor
	// Bias is a float that is added to the scores, to which it broadcasts. -Inf hides a key.
	// It may be learned.
	Bias *tensor.Tensor

	_ struct{} // fields must be named, so that more can be added
}

// additive returns what the mask, Causal aside, adds to the scores of the queries q, or nil.
func (m Mask) additive(op string, q *engine.Value, scores []int) *engine.Value {
	check := func(name string, t *tensor.Tensor, shape []int, isFloat bool) *engine.Value {
		switch both, ok := raw.Broadcast(nil, shape, scores); {
		case isFloat && !t.DType().IsFloat():
			panic(refuse(op, []*tensor.Tensor{t}, "the mask's Bias is %s, not a float; a bool mask goes in Visible or Padding", t.DType()))
		case !isFloat && t.DType() != tensor.Bool:
			panic(refuse(op, []*tensor.Tensor{t}, "the mask's %s is %s, not bool; an additive mask goes in Bias", name, t.DType()))
		case !ok || !slices.Equal(both, scores):
			panic(refuse(op, []*tensor.Tensor{t}, "the mask's %s does not fit the scores %v", name, scores))
		}
		engine.CheckOperands(op, q, unwrap(t))
		return ops.Reshape(unwrap(t).InArenaOf(q), shape...)
	}
	if m.Bias == nil && m.Visible == nil && m.Padding == nil {
		return nil
	}
	dtype := ops.ComputeType(q.DType())
	sum, hidden := engine.FilledAs(q, dtype, 0), engine.FilledAs(q, dtype, math.Inf(-1))
	if m.Bias != nil {
		sum = check("Bias", m.Bias, m.Bias.Shape(), true)
	}
	if m.Visible != nil {
		sum = ops.Where(check("Visible", m.Visible, m.Visible.Shape(), false), sum, hidden)
	}
	if m.Padding != nil {
		shape := m.Padding.Shape()
		if len(shape) == 0 || len(shape) > min(2, len(scores)-1) || shape[len(shape)-1] != scores[len(scores)-1] {
			panic(refuse(op, []*tensor.Tensor{m.Padding}, "the mask's Padding must be [batch, keys] or [keys], for the scores %v", scores))
		}
		shape = slices.Insert(shape, len(shape)-1, slices.Repeat([]int{1}, len(scores)-len(shape))...)
		sum = ops.Where(check("Padding", m.Padding, shape, false), hidden, sum)
	}
	return sum
}

// ScaledDotProductAttention returns softmax(query·keyᵀ/√d)·value [..., l, e], for queries [..., l, d],
// keys [..., s, d] and values [..., s, e]. The leading dims broadcast, so heads may share keys and
// values. For another scale, multiply the queries.
//
// On the cpu backend its memory grows with l + s, not l·s, unless the mask's Bias is learned.
func ScaledDotProductAttention(query, key, value *tensor.Tensor, mask Mask) *tensor.Tensor {
	return wrap(attend("ScaledDotProductAttention", unwrap(query), unwrap(key), unwrap(value), mask, kernel.Attention{}))
}

// attend completes a spec that may ask for dropout, and applies it.
func attend(op string, q, k, v *engine.Value, mask Mask, spec kernel.Attention) *engine.Value {
	scores := ops.ScoreShape(op, q, k, v)
	return ops.Attention(op, scores, q, k, v, mask.additive(op, q, scores), mask.complete(op, spec, q, k))
}

// complete returns a spec with the scale of the scores and the mask's causal part.
func (m Mask) complete(op string, spec kernel.Attention, q, k *engine.Value) kernel.Attention {
	if m.Offset < 0 {
		panic(refuse(op, nil, "the mask's Offset must not be negative, and is %d", m.Offset))
	}
	spec.Scale = 1 / math.Sqrt(float64(max(wrap(q).Dim(-1), 1)))
	spec.Causal, spec.Offset = m.Causal, min(m.Offset, wrap(k).Dim(-2))
	return spec
}

// MultiHeadAttention projects queries, keys and values, lets several heads attend side by side, and
// projects what they find. Its inputs are [batch, positions, width], or all without the batch dim.
type MultiHeadAttention struct {
	InProjWeight *Parameter // [3·width, width], for the queries, keys and values in turn
	// These take its place where the keys or values have another width.
	QProjWeight, KProjWeight, VProjWeight *Parameter
	InProjBias                            *Parameter // [3·width], or nil
	OutProj                               *Linear

	width, heads int
	causal       bool
	dropoutRate  float64
}

const multiHead = "MultiHeadAttention"

// NewMultiHeadAttention returns an attention layer whose heads share the width evenly. It takes the
// options Causal, DropoutRate, KeyValueWidths, NoBias and WithSpec.
func NewMultiHeadAttention(width, heads int, opts ...Option) *MultiHeadAttention {
	s := configure("NewMultiHeadAttention", opts, "Causal", "DropoutRate", "KeyValueWidths", "NoBias", "WithSpec")
	return s.multiHeadAttention(width, heads)
}

func (s settings) multiHeadAttention(width, heads int) *MultiHeadAttention {
	s.requirePositive("the width", width)
	if heads < 1 || width%heads != 0 {
		panic(refuse(s.op, nil, "%d heads do not divide the width %d", heads, width))
	}
	m := &MultiHeadAttention{width: width, heads: heads, causal: s.causal, dropoutRate: s.dropoutRate}
	xavier := func(out, in int) *Parameter {
		bound := math.Sqrt(6 / float64(out+in))
		return NewParameter(s.spec.Rand(out, in).MulScalar(2 * bound).SubScalar(bound))
	}
	if key, value := cmp.Or(s.keyWidth, width), cmp.Or(s.valueWidth, width); key == width && value == width {
		m.InProjWeight = xavier(3*width, width)
	} else {
		m.QProjWeight, m.KProjWeight, m.VProjWeight = xavier(width, width), xavier(width, key), xavier(width, value)
	}
	m.OutProj = &Linear{Weight: s.uniform(width, width, width)}
	if !s.noBias {
		m.InProjBias, m.OutProj.Bias = NewParameter(s.spec.Zeros(3*width)), NewParameter(s.spec.Zeros(width))
	}
	return m
}

// Forward implements Module: x attends to itself.
func (m *MultiHeadAttention) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	return m.Attend(p, x, x, x, Mask{})
}

// Attend returns what each query finds among the keys and values, in the queries' shape.
func (m *MultiHeadAttention) Attend(p *Pass, query, key, value *tensor.Tensor, mask Mask) *tensor.Tensor {
	heads := m.project(p, query, key, value)
	var spec kernel.Attention
	if p.Training() && m.dropoutRate > 0 {
		spec.Rate, spec.Key = m.dropoutRate, p.pass().Key()
	}
	found := wrap(attend(multiHead, heads[0], heads[1], heads[2], m.completed(mask, query), spec))
	return p.Report(m, m.OutProj.Forward(p, found.Transpose(1, 2).Reshape(unwrap(query).Shape()...)))
}

// AttentionWeights returns how much each head's queries attend to each key in Attend, before any
// dropout, as [batch, heads, queries, keys].
func (m *MultiHeadAttention) AttentionWeights(p *Pass, query, key *tensor.Tensor, mask Mask) *tensor.Tensor {
	heads := m.project(p, query, key)
	q, k, mask := heads[0], heads[1], m.completed(mask, query)
	additive := mask.additive(multiHead, q, ops.ScoreShape(multiHead, q, k, k))
	weights := wrap(ops.AttentionWeights(q, k, additive, mask.complete(multiHead, kernel.Attention{}, q, k)))
	if query.Rank() == 2 {
		return weights.Squeeze(0)
	}
	return weights
}

// completed returns a mask with the layer's Causal option. It refuses a part that may be meant for
// each sequence of a batch, and that broadcasting would give to each head.
func (m *MultiHeadAttention) completed(mask Mask, query *tensor.Tensor) Mask {
	for _, part := range []*tensor.Tensor{mask.Visible, mask.Bias} {
		if part != nil && part.Rank() == 3 && part.Dim(0) != 1 && query.Rank() == 3 {
			panic(refuse(multiHead, []*tensor.Tensor{query, part}, "a mask of rank 3 would be ambiguous; Unsqueeze(1) one for each sequence, or Unsqueeze(0) one for each head"))
		}
	}
	mask.Causal = mask.Causal || m.causal
	return mask
}

// project returns the queries, the keys and any values as [batch, heads, positions, width/heads].
func (m *MultiHeadAttention) project(p *Pass, in ...*tensor.Tensor) []*engine.Value {
	weights := []*engine.Value{p.useOptional(m.QProjWeight), p.useOptional(m.KProjWeight), p.useOptional(m.VProjWeight)}
	packed, bias := p.useOptional(m.InProjWeight), p.useOptional(m.InProjBias)
	m.check(in, packed, weights, bias)
	heads := make([]*engine.Value, 0, len(in))
	for first, count := 0, 0; first < len(in); first += count {
		count = 1
		for packed != nil && first+count < len(in) && in[first+count] == in[first] { // one product serves them all
			count++
		}
		rows := func(v *engine.Value) *engine.Value {
			if v == nil {
				return nil
			}
			return ops.Narrow(v, 0, first*m.width, count*m.width)
		}
		x, batch := p.adopt(in[first]), 1
		if x.Rank() == 3 {
			batch = x.Dim(0)
		}
		projected := ops.Linear(unwrap(x), cmp.Or(rows(packed), weights[first]), rows(bias))
		parts := []*engine.Value{ops.Reshape(projected, batch, x.Dim(-2), count*m.heads, m.width/m.heads)}
		if count > 1 {
			parts = ops.Split(parts[0], 2, slices.Repeat([]int{m.heads}, count))
		}
		for _, part := range parts {
			heads = append(heads, ops.Transpose(part, 1, 2))
		}
	}
	return heads
}

func (m *MultiHeadAttention) check(in []*tensor.Tensor, packed *engine.Value, weights []*engine.Value, bias *engine.Value) {
	if m.heads == 0 {
		panic(refuse(multiHead, nil, "the layer must come from NewMultiHeadAttention"))
	}
	for i, x := range in {
		weight, rows := weights[i], m.width
		if packed != nil {
			weight, rows = packed, 3*m.width
		}
		if weight == nil || weight.Rank() != 2 || weight.Shape()[0] != rows || bias != nil && !slices.Equal(bias.Shape(), []int{3 * m.width}) {
			panic(engine.Refuse(multiHead, []*engine.Value{weight, bias}, "the projections do not fit the width %d", m.width))
		}
		if width := weight.Shape()[1]; x.Rank() < 2 || x.Rank() > 3 || x.Dim(-1) != width {
			name := [...]string{"queries", "keys", "values"}[i]
			panic(refuse(multiHead, in, "the %s must be [batch, positions, %d] or [positions, %[2]d]", name, width))
		}
		if x.Rank() != in[0].Rank() || x.Rank() == 3 && x.Dim(0) != in[0].Dim(0) {
			panic(refuse(multiHead, in, "the queries, keys and values differ in their batch"))
		}
	}
}
