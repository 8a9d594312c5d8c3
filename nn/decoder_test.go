package nn_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

func TestGroupsWithAnOffsetEqualRepeatedHeadsWithAMask(t *testing.T) {
	tensor.Seed(1)
	inEachSpec(t, func(t *testing.T, spec tensor.Spec) {
		for _, size := range [][2]int{{1, 0}, {1, 70}, {2, 5}, {3, 40}, {8, 300}, {53, 17}} {
			queries, offset := size[0], size[1]
			q := nn.NewParameter(spec.Randn(2, queries, 6, 4))
			k, v := nn.NewParameter(spec.Randn(2, 2, offset+queries, 4)), nn.NewParameter(spec.Randn(2, 2, offset+queries, 3))
			bias, upstream := spec.Randn(6, 1, offset+queries), spec.Randn(2, 6, queries, 3)
			run := func(attend func(p *nn.Pass, q, k, v *tensor.Tensor) *tensor.Tensor) []*tensor.Tensor {
				var y *tensor.Tensor
				_, grads, err := nn.Gradients([]*nn.Parameter{q, k, v}, func(p *nn.Pass) *tensor.Tensor {
					found := attend(p, p.Use(q).Transpose(1, 2), p.Use(k), p.Use(v))
					y = found.Detach()
					return found.Mul(upstream).Sum()
				})
				require.NoError(t, err)
				return []*tensor.Tensor{y, grads.Of(q), grads.Of(k), grads.Of(v)}
			}
			got := run(func(p *nn.Pass, q, k, v *tensor.Tensor) *tensor.Tensor {
				return nn.GroupedQueryAttention(p, q, k, v, nn.Mask{Causal: true, Offset: offset, Bias: bias})
			})
			want := run(func(_ *nn.Pass, q, k, v *tensor.Tensor) *tensor.Tensor {
				mask := nn.Mask{Visible: spec.Ones(queries, offset+queries).Tril(offset).GtScalar(0), Bias: bias}
				return nn.ScaledDotProductAttention(q, k.RepeatInterleave(3, 1), v.RepeatInterleave(3, 1), mask)
			})
			for i := range want {
				assert.True(t, got[i].AllClose(want[i], 1e-4, 1e-5), "result %d for %v", i, size)
			}
		}
	})
}

func TestRotatedScoresDependOnlyOnDistance(t *testing.T) {
	tensor.Seed(2)
	inEachSpec(t, func(t *testing.T, spec tensor.Spec) {
		rotary, q, k := nn.NewRotary(20, 1e4), spec.Randn(5, 3, 20).Transpose(0, 1), spec.Randn(3, 5, 20)
		scores := func(first int) *tensor.Tensor {
			turns := rotary.Turns(spec, first, 5)
			return nn.Rotate(q, turns).MatMul(nn.Rotate(k, turns).Transpose(1, 2))
		}
		assert.True(t, scores(0).AllClose(scores(1_000_000), 1e-5, 1e-5))
		assert.False(t, scores(0).AllClose(q.MatMul(k.Transpose(1, 2)), 1e-2, 1e-2))
	})
	turns := nn.NewRotary(4, 100).Turns(tensor.Spec{DType: tensor.Float64}, 3, 1)
	assert.InDeltaSlice(t, []float64{math.Cos(3), math.Cos(0.3), math.Sin(3), math.Sin(0.3)}, values(turns), 1e-15)
}

func TestACacheOutlivesPassesAndForks(t *testing.T) {
	tensor.Seed(3)
	all := tensor.Randn(2, 200, 3)
	var cache nn.KeyValueCache
	for cache.Len() < 200 {
		end := cache.Len() + 8
		keys, err := nn.Predict(nn.Func(func(x *tensor.Tensor) *tensor.Tensor {
			keys, values := cache.Append(x.AddScalar(0), x.Neg())
			assert.True(t, values.Equal(keys.Neg()))
			return keys
		}), all.Narrow(1, cache.Len(), 8))
		require.NoError(t, err)
		require.True(t, keys.Equal(all.Narrow(1, 0, end)))
	}
	fork, ones, zeros := cache, tensor.Ones(2, 1, 3), tensor.Zeros(2, 1, 3)
	first, _ := cache.Append(ones, ones)
	second, _ := fork.Append(zeros, zeros)
	assert.True(t, first.Equal(tensor.Concat(1, all, ones)))
	assert.True(t, second.Equal(tensor.Concat(1, all, zeros)))

	refused(t, func() { cache.Append(ones, tensor.Ones(2, 1, 4)) }, "KeyValueCache", "only in its positions")
	refused(t, func() { cache.Append(ones, tensor.Ones(2, 2, 3)) }, "the same positions")
	keys, _ := cache.Append(zeros, zeros)
	assert.True(t, keys.Equal(tensor.Concat(1, all, ones, zeros)), "a refusal changes nothing")

	cache.Truncate(5)
	cache.Reserve(6)
	cache.Append(ones, ones)
	cut, _ := cache.Append(zeros, zeros)
	assert.True(t, cut.Equal(tensor.Concat(1, all.Narrow(1, 0, 5), ones, zeros)))
	assert.True(t, keys.Equal(tensor.Concat(1, all, ones, zeros)), "what was returned stays as it was")
	refused(t, func() { cache.Truncate(8) }, "holds 7 positions")
}

func TestDecoderPartsRefuseMisuse(t *testing.T) {
	refused(t, func() { nn.NewRotary(3, 1e4) }, "NewRotary", "even")
	refused(t, func() { nn.Rotate(tensor.Ones(2, 4), tensor.Ones(3, 4)) }, "Rotate", "positions")
	x := tensor.Ones(1, 3, 2, 2)
	refused(t, func() { nn.ScaledDotProductAttention(x, x, x, nn.Mask{Causal: true, Offset: -1}) }, "Offset")
	_, err := nn.Evaluate(func(p *nn.Pass) *tensor.Tensor {
		return nn.GroupedQueryAttention(p, x, x.Narrow(1, 0, 2), x.Narrow(1, 0, 2), nn.Mask{})
	})
	assert.ErrorContains(t, err, "must divide")
}
