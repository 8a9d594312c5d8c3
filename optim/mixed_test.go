package optim_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
	"github.com/adjoint-go/adjoint/tensor/linalg"
)

func ExampleMixedPrecision() {
	layer := &nn.Linear{Weight: nn.NewParameter(tensor.Ones(1, 1))}
	opt := optim.NewSGD(nn.Parameters(layer), 0.25, optim.MixedPrecision(tensor.Float16))
	for range 2 {
		_, err := opt.Step(func(p *nn.Pass) *tensor.Tensor { return layer.Forward(p, tensor.Ones(1, 1)).Sum() })
		_, scale := opt.Precision()
		fmt.Println(layer.Weight.Value().Item(), scale, err)
	}
	// The first step overflows, and is skipped.

	// Output:
	// 1 32768 <nil>
	// 0.75 32768 <nil>
}

func TestMixedPrecisionRoundsTheFactorsOfBothPasses(t *testing.T) {
	random := tensor.Spec{Generator: tensor.NewGenerator(1)}
	image, filters := random.Randn(2, 3, 5, 5), random.Randn(3, 3, 2, 2)
	for name, c := range map[string]struct {
		x, w    *tensor.Tensor
		product func(x, w *tensor.Tensor) *tensor.Tensor
	}{
		"MatMul":     {random.Randn(2, 9, 33), random.Randn(33, 5), (*tensor.Tensor).MatMul},
		"Einsum":     {random.Randn(2, 9, 7), random.Randn(2, 5, 7), func(x, w *tensor.Tensor) *tensor.Tensor { return tensor.Einsum("bik,bjk->bij", x, w) }},
		"Convolve":   {image, filters, func(x, w *tensor.Tensor) *tensor.Tensor { return nn.Convolve(x, w, nil) }},
		"transposed": {image, filters, func(x, w *tensor.Tensor) *tensor.Tensor { return nn.ConvolveTransposed(x, w, nil) }},
	} {
		cotangent := random.Randn(c.product(c.x, c.w).Shape()...).MulScalar(0.01)
		loss := func(params []*nn.Parameter, cotangent *tensor.Tensor) func(*nn.Pass) *tensor.Tensor {
			return func(p *nn.Pass) *tensor.Tensor {
				return c.product(p.Use(params[0]), p.Use(params[1])).Mul(cotangent).Sum()
			}
		}
		for _, dtype := range halves {
			params := []*nn.Parameter{nn.NewParameter(c.x), nn.NewParameter(c.w)}
			opt := optim.NewSGD(params, 1, optim.MixedPrecision(dtype))
			_, got, err := opt.Gradients(loss(params, cotangent))
			require.NoError(t, err)

			rounded := func(x *tensor.Tensor) *tensor.Tensor { return x.Cast(dtype).Cast(tensor.Float64) }
			_, scale := opt.Precision()
			scale = max(scale, 1)
			exact := []*nn.Parameter{nn.NewParameter(rounded(c.x)), nn.NewParameter(rounded(c.w))}
			_, want, err := nn.Gradients(exact, loss(exact, rounded(cotangent.MulScalar(scale)).DivScalar(scale)))
			require.NoError(t, err)
			for i, p := range params {
				assert.Equal(t, tensor.Float32, got.Of(p).DType())
				assert.InDeltaSlice(t, tensor.Values[float64](want.Of(exact[i])), tensor.Values[float64](got.Of(p)), 1e-7, "%s in %s", name, dtype)
			}
		}
	}
}

func TestMixedPrecisionLeavesAllElseExact(t *testing.T) {
	random := tensor.Spec{Generator: tensor.NewGenerator(2)}
	w, data := nn.NewParameter(random.Randn(4, 4)), random.Randn(4, 4)
	loss := func(p *nn.Pass, batch ...*tensor.Tensor) *tensor.Tensor {
		return linalg.Solve(p.Use(w).Tanh(), batch[0].MatMul(batch[0])).Square().Sum()
	}
	_, want, err := nn.Gradients([]*nn.Parameter{w}, func(p *nn.Pass) *tensor.Tensor { return loss(p, data) })
	require.NoError(t, err)
	expected := tensor.Values[float64](w.Value().Sub(want.Of(w)))
	_, err = optim.Compile(optim.NewSGD([]*nn.Parameter{w}, 1, optim.MixedPrecision(tensor.BFloat16)), loss)(data)
	require.NoError(t, err)
	assert.InEpsilonSlice(t, expected, tensor.Values[float64](w.Value()), 1e-5)
}

func TestEveryWayOfSteppingHonoursMixedPrecision(t *testing.T) {
	type step = func(batch ...*tensor.Tensor) (*tensor.Tensor, error)
	type loss = func(*nn.Pass, ...*tensor.Tensor) *tensor.Tensor
	plain := func(opt optim.Optimizer, f loss) step {
		return func(batch ...*tensor.Tensor) (*tensor.Tensor, error) {
			return opt.Step(func(p *nn.Pass) *tensor.Tensor { return f(p, batch...) })
		}
	}
	apart := func(opt optim.Optimizer, f loss) step {
		return func(batch ...*tensor.Tensor) (*tensor.Tensor, error) {
			value, grads, err := opt.Gradients(func(p *nn.Pass) *tensor.Tensor { return f(p, batch...) })
			require.NoError(t, err)
			return value, opt.Apply(grads.ClipNorm(1e9).Map(func(_ *nn.Parameter, g *tensor.Tensor) *tensor.Tensor { return g }))
		}
	}
	train := func(way func(optim.Optimizer, loss) step, recompute bool, opts ...optim.Option) (weights []float64, scale float64) {
		tensor.Seed(3)
		var middle nn.Module = nn.Sequential{nn.NewConv1D(3, 2, 2), nn.ReLU{}, nn.Flatten{}, nn.NewLinear(14, 8)}
		if recompute {
			middle = nn.Recompute{Module: middle}
		}
		model := nn.Sequential{nn.NewEmbedding(200, 8), middle, nn.NewLayerNorm(8), nn.NewLinear(8, 2)}
		opt := optim.NewSGD(nn.Parameters(model), 0.01, opts...)
		run := way(opt, func(p *nn.Pass, batch ...*tensor.Tensor) *tensor.Tensor {
			return nn.CrossEntropy(model.Forward(p, batch[0]), batch[1]).MulScalar(20)
		})
		for range 10 {
			_, err := run(tensor.RandInt(0, 200, 4, 3), tensor.RandInt(0, 2, 4))
			require.NoError(t, err)
		}
		for _, p := range nn.Parameters(model) {
			weights = append(weights, tensor.Values[float64](p.Value())...)
		}
		_, scale = opt.Precision()
		return weights, scale
	}
	full, _ := train(plain, false)
	for _, dtype := range halves {
		mixed := optim.MixedPrecision(dtype)
		want, wantScale := train(plain, false, mixed)
		assert.NotEqual(t, full, want)
		if dtype == tensor.Float16 {
			require.True(t, wantScale < 1<<16 && wantScale > 1<<8, "some steps overflow, and some do not: %v", wantScale)
		}
		for i, way := range []func(optim.Optimizer, loss) step{plain, optim.Compile, apart} {
			for _, recompute := range []bool{false, true} {
				got, scale := train(way, recompute, mixed)
				assert.InDeltaSlice(t, want, got, 2e-6, "way %d in %s", i, dtype)
				assert.Equal(t, wantScale, scale)
			}
		}
	}
}

func TestLossScaling(t *testing.T) {
	layer := &nn.Linear{Weight: nn.NewParameter(tensor.Zeros(1, 1))}
	times := func(factor float64) func(*nn.Pass) *tensor.Tensor {
		return func(p *nn.Pass) *tensor.Tensor { return layer.Forward(p, tensor.Ones(1, 1)).Sum().MulScalar(factor) }
	}
	build := func() *optim.SGD { return optim.NewSGD(nn.Parameters(layer), 1, optim.MixedPrecision(tensor.Float16)) }
	opt := build()
	scaleAfter := func(steps int, loss func(*nn.Pass) *tensor.Tensor) float64 {
		for range steps {
			_, err := opt.Step(loss)
			require.NoError(t, err)
		}
		_, scale := opt.Precision()
		return scale
	}
	tiny := math.Ldexp(1, -30) // float16 has no such number
	assert.Equal(t, 65536.0, scaleAfter(1999, times(tiny)))
	assert.Equal(t, -1999*tiny, layer.Weight.Value().Item())

	state := opt.State()
	opt = build()
	require.NoError(t, opt.LoadState(state))
	assert.Equal(t, 131072.0, scaleAfter(1, times(tiny)))
	assert.Equal(t, 16384.0, scaleAfter(3, times(2)))
	assert.Equal(t, -2000*tiny, layer.Weight.Value().Item())
	require.NoError(t, optim.NewSGD(nn.Parameters(layer), 1).LoadState(state), "a run can go on in float32")

	_, err := opt.Step(times(math.NaN()))
	require.ErrorContains(t, err, "the loss is NaN")
	steep := func(p *nn.Pass) *tensor.Tensor { return p.Use(layer.Weight).AddScalar(2000 * tiny).Sqrt().Sum() }
	_, grads, err := nn.Gradients(opt.Parameters(), steep)
	require.NoError(t, err)
	require.ErrorContains(t, opt.Apply(grads), "not finite", "plain gradients have no scale to blame")
	assert.Equal(t, math.Ldexp(1, -24), scaleAfter(38, steep))
	_, err = opt.Step(steep)
	require.ErrorContains(t, err, "not finite")

	err = tensor.Try(func() { optim.NewSGD(nn.Parameters(layer), 1, optim.MixedPrecision(tensor.Float32)) })
	require.ErrorContains(t, err, "NewSGD: MixedPrecision takes BFloat16 or Float16, not float32")
}
