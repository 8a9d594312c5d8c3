package conformance

import (
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

func init() {
	Add("rotate", "x * y[:, :2].repeat(1, 2) + torch.cat([-x[..., 2:], x[..., :2]], -1) * y[:, 2:].repeat(1, 2)", func(x ...T) T {
		return nn.Rotate(x[0], x[1])
	}, Reals(2, 3, 4), Reals(3, 4))

	Add("attention/cached", "F.scaled_dot_product_attention(x, y, z, torch.ones(2, 3).tril(1).bool())", func(x ...T) T {
		var cache nn.KeyValueCache
		cache.Append(x[1].Narrow(0, 0, 1), x[2].Narrow(0, 0, 1))
		mask := nn.Mask{Causal: true, Offset: cache.Len()}
		keys, values := cache.Append(x[1].Narrow(0, 1, 2), x[2].Narrow(0, 1, 2))
		return nn.ScaledDotProductAttention(x[0], keys, values, mask)
	}, Reals(2, 2), Reals(3, 2), Reals(3, 1))

	grouped := func(mask nn.Mask) func(x ...T) T {
		return func(x ...T) T {
			y, err := nn.Evaluate(func(p *nn.Pass) *tensor.Tensor { return nn.GroupedQueryAttention(p, x[0], x[1], x[1], mask) })
			if err != nil {
				panic(err)
			}
			return y
		}
	}
	Add("attention/grouped", "F.scaled_dot_product_attention(x, y, y, is_causal=True, enable_gqa=True)",
		grouped(nn.Mask{Causal: true}), Reals(1, 4, 2, 2), Reals(1, 2, 2, 2))
	Add("attention/grouped_step", "F.scaled_dot_product_attention(x, y, y, enable_gqa=True)",
		grouped(nn.Mask{Causal: true, Offset: 1}), Reals(1, 4, 1, 2), Reals(1, 2, 2, 2))
}
