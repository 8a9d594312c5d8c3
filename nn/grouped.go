package nn

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

// GroupedQueryAttention is ScaledDotProductAttention for queries [batch, heads, l, d] whose heads share
// keys [batch, groups, s, d] and values [batch, groups, s, e]. Each run of heads/groups adjacent heads
// is a group. It returns [batch, heads, l, e], and takes the option DropoutRate.
func GroupedQueryAttention(p *Pass, query, key, value *tensor.Tensor, mask Mask, opts ...Option) *tensor.Tensor {
	const op = "GroupedQueryAttention"
	q, k, v := unwrap(p.adopt(query)), unwrap(key), unwrap(value)
	checkGroups(op, q, k, v)
	var spec kernel.Attention
	if len(opts) > 0 {
		if rate := configure(op, opts, "DropoutRate").dropoutRate; rate > 0 && p.Training() {
			spec.Rate, spec.Key = rate, p.pass().Key()
		}
	}
	batch, heads, queries, groups, keys := query.Dim(0), query.Dim(1), query.Dim(2), key.Dim(1), key.Dim(2)
	if heads == groups {
		return wrap(attend(op, q, k, v, mask, spec))
	}
	spec = mask.complete(op, spec, q, k)
	scores := []int{batch, heads, queries, keys}
	additive, lead := mask.additive(op, q, scores), []int{batch, groups, heads / groups, queries}
	if queries == 1 && (!spec.Causal || spec.Offset >= keys-1) {
		// A group's heads pass for so many queries of one head, which then reads its keys once.
		lead, spec.Causal = lead[:3], false
	} else {
		k, v = ops.Unsqueeze(k, 2), ops.Unsqueeze(v, 2)
	}
	q = ops.Reshape(q, append(slices.Clip(lead), query.Dim(3))...)
	grouped := ops.ScoreShape(op, q, k, v)
	if additive != nil {
		additive = ops.Reshape(ops.Expand(additive, scores...), grouped...)
	}
	found := ops.Attention(op, grouped, q, k, v, additive, spec)
	return wrap(ops.Reshape(found, batch, heads, queries, value.Dim(3)))
}

func checkGroups(op string, q, k, v *engine.Value) {
	var problem string
	switch {
	case q.Rank() != 4 || k.Rank() != 4 || v.Rank() != 4:
		problem = "the queries, keys and values must each be [batch, heads, positions, features]"
	case q.Shape()[0] != k.Shape()[0] || !slices.Equal(k.Shape()[:2], v.Shape()[:2]):
		problem = "all three must have one batch size, and the keys and values one number of heads"
	case k.Shape()[1] == 0 || q.Shape()[1]%k.Shape()[1] != 0:
		problem = "the number of the keys' heads must divide that of the queries'"
	default:
		return
	}
	panic(engine.Refuse(op, []*engine.Value{q, k, v}, "%s", problem))
}
