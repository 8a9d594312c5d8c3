package operators

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

var attention = table{
	"Attention":       {"q k v mask?= past_key? past_value? nonpad_kv_seqlen? > 4", attend},
	"RotaryEmbedding": {"x cos= sin= positions?", rotary},
}

// withHeads returns [batch, heads, positions, features] for that or [batch, positions, heads·features].
func withHeads(x T, heads int) T {
	if x.Rank() != 3 {
		Require(x.Rank() == 4, "its inputs must have rank 3 or 4")
		return x
	}
	Require(heads > 0, "an input of rank 3 needs the number of heads")
	return x.Reshape(x.Dim(0), x.Dim(1), heads, x.Dim(2)/heads).Transpose(1, 2)
}

// asGiven undoes withHeads.
func asGiven(y, given T) T {
	if given.Rank() == 3 {
		return y.Transpose(1, 2).Flatten(2, 3)
	}
	return y
}

func attend(n *Node) Func {
	n.dtype("softmax_precision", 0) // it is float32 at least
	heads, keyHeads, causal := n.Int("q_num_heads", 0), n.Int("kv_num_heads", 0), n.Flag("is_causal", 0)
	scale, softcap, stage := n.float("scale", float32(math.NaN())), n.float("softcap", 0), n.Int("qk_matmul_output_mode", 0)
	n.Require(stage >= 0 && stage <= 3, "qk_matmul_output_mode must be from 0 to 3")
	fused := softcap <= 0 && n.wanted() < 4
	return wide(func(_ *nn.Pass, in []T) []T {
		q, k, v := withHeads(in[0], heads), withHeads(in[1], keyHeads), withHeads(in[2], keyHeads)
		spec := kernel.Attention{Scale: pick(math.IsNaN(scale), 1/math.Sqrt(float64(q.Dim(3))), scale), Causal: causal}
		if Require((in[4] == nil) == (in[5] == nil), "it needs both past_key and past_value, or neither"); in[4] != nil {
			k, v, spec.Offset = tensor.Concat(2, in[4], k), tensor.Concat(2, in[5], v), in[4].Dim(2)
		}
		out := []T{nil, k, v, nil}
		Require(k.Dim(1) > 0 && q.Dim(1)%k.Dim(1) == 0, "%d heads of keys do not divide %d of queries", k.Dim(1), q.Dim(1))

		// The queries that share keys get an axis of their own, along which the keys broadcast.
		shape := []int{q.Dim(0), q.Dim(1), q.Dim(2), k.Dim(2)}
		grouped := func(x T) T { return x.Reshape(x.Dim(0), k.Dim(1), x.Dim(1)/k.Dim(1), x.Dim(2), x.Dim(3)) }
		mask := attentionMask(q, in[3], in[6], shape[3])
		if mask != nil {
			mask = grouped(mask.Expand(shape...))
		}
		q, k, v = grouped(q), k.Unsqueeze(2), v.Unsqueeze(2)
		var y T
		if scores := ops.ScoreShape(op, unwrap(q), unwrap(k), unwrap(v)); fused {
			y = wrap(ops.Attention("Attention", scores, unwrap(q), unwrap(k), unwrap(v), unwrap(mask), spec))
		} else {
			stages := attentionStages(q, k, mask, spec, softcap)
			y, out[3] = stages[3].MatMul(v), stages[stage].Flatten(1, 2)
		}
		out[0] = asGiven(y.Flatten(1, 2), in[0])
		return out
	})
}

// attentionMask returns what to add to the scores, or nil.
func attentionMask(q, mask, lengths T, keys int) T {
	hidden := filled(q, math.Inf(-1))
	if mask != nil {
		if mask.DType() == tensor.Bool {
			mask = tensor.Where(mask, filled(q, 0), hidden)
		}
		mask = padAxis(mask.Cast(q.DType()), Axis(-1, mask.Rank()), 0, max(keys-mask.Dim(-1), 0), 0, hidden)
	}
	if lengths != nil {
		return plus(tensor.Where(counting(q, keys, 3, 4).Lt(along(lengths, 0, 4)), filled(q, 0), hidden), mask)
	}
	return mask
}

// attentionStages returns the scores, then those with the mask, then those capped, and then the weights.
func attentionStages(q, k, mask T, spec kernel.Attention, softcap float64) (stages [4]T) {
	stages[0] = q.MatMul(k.T()).MulScalar(spec.Scale)
	stages[1] = plus(stages[0], mask)
	if spec.Causal {
		later := counting(q, k.Dim(-2), 1, 2).Sub(counting(q, q.Dim(-2), 0, 2)).GtScalar(float64(spec.Offset))
		stages[1] = stages[1].MaskedFill(later, math.Inf(-1))
	}
	if stages[2] = stages[1]; softcap > 0 {
		stages[2] = stages[1].DivScalar(softcap).Tanh().MulScalar(softcap)
	}
	stages[3] = stages[2].Softmax(-1)
	return stages
}

func rotary(n *Node) Func {
	heads, turned, interleaved := n.Int("num_heads", 0), n.Int("rotary_embedding_dim", 0), n.Flag("interleaved", 0)
	return wide(one(func(in []T) T {
		x, positions := withHeads(in[0], heads), in[3]
		width := pick(turned == 0, x.Dim(3), turned)
		Require(width%2 == 0, "it turns pairs of features, and there are %d", width)
		angles := func(cache T) T {
			if positions != nil {
				cache = cache.IndexSelect(0, positions.Reshape(positions.NumElements())).Reshape(append(positions.Shape(), cache.Dim(1))...)
			}
			requireRank("cos", cache, 3)
			return cache.Narrow(2, 0, width/2).Unsqueeze(1)
		}
		cos, sin, pairAxis := angles(in[1]), angles(in[2]), pick(interleaved, 4, 3)
		pairs := x.Narrow(3, 0, width).Reshape(append(x.Shape()[:3], pick(interleaved, []int{width / 2, 2}, []int{2, width / 2})...)...)
		a, b := pairs.Select(pairAxis, 0), pairs.Select(pairAxis, 1)
		y := tensor.Stack(pairAxis, a.Mul(cos).Sub(b.Mul(sin)), a.Mul(sin).Add(b.Mul(cos))).Flatten(3, 4)
		if width < x.Dim(3) {
			y = tensor.Concat(3, y, x.Narrow(3, width, x.Dim(3)-width))
		}
		return asGiven(y, in[0])
	}))
}
