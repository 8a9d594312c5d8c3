package gorgonia_test

import (
	"math"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/backends"
	"github.com/adjoint-go/adjoint/backends/gorgonia"
	"github.com/adjoint-go/adjoint/internal/check/conformance"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

type array = *tensor.Tensor

var values = tensor.Values[float64]

func on(dtype tensor.DType) tensor.Spec {
	return tensor.Spec{Backend: gorgonia.Backend(), DType: dtype}
}

func vector(v ...float64) array { return tensor.FromSlice(v) }

// fallbacksOf counts the fallbacks that f causes in the kernels that the backend has.
func fallbacksOf(f func()) int {
	count := func() int {
		n := gorgonia.Backend().Fallbacks()
		return n["Map"] + n["MatMul"] + n["Reduce"]
	}
	before := count()
	f()
	return count() - before
}

func TestConformance(t *testing.T) {
	backend, err := backends.Get("gorgonia")
	require.NoError(t, err)
	conformance.Run(t, backend)
}

func TestGorgoniaRunsArithmeticProductsAndReductions(t *testing.T) {
	operations := map[string]func(x array) array{
		"Add":    func(x array) array { return x.Add(x.Select(0, 0)) },
		"Sub":    func(x array) array { return x.Sub(x.Select(-1, 0).Unsqueeze(-1)) },
		"Mul":    func(x array) array { return x.MulScalar(3) },
		"Div":    func(x array) array { return x.Div(x.AddScalar(1)) },
		"Neg":    array.Neg,
		"Abs":    func(x array) array { return x.Neg().Abs() },
		"Square": array.Square,
		"MatMul": func(x array) array { return x.Cast(max(x.DType(), tensor.Float32)).MatMul(x.T()) },
		"Sum":    func(x array) array { return x.Sum() },
		"Mean":   func(x array) array { return x.Mean(0) },
		"Prod":   func(x array) array { return x.Prod(0) },
		"Max":    func(x array) array { return x.Max(1) },
		"Min":    func(x array) array { return x.Min(0, -1) },
	}
	tensor.Seed(1)
	for dtype, tolerance := range map[tensor.DType]float64{tensor.Int8: 1e-6, tensor.Int64: 1e-6, tensor.Float16: 1e-3, tensor.Float32: 1e-6, tensor.Float64: 1e-14} {
		for _, shape := range [][]int{{1, 1}, {1, 5}, {5, 1}, {3, 70}, {2, 3, 4, 5}} {
			x := conformance.Strided(tensor.Spec{DType: dtype}.RandInt(1, 9, shape...))
			moved := conformance.Strided(x.To(on(0)))
			for name, f := range operations {
				assert.Zero(t, fallbacksOf(func() {
					conformance.RequireClose(t, []array{f(x)}, []array{f(moved)}, tolerance, "%s %s %v", name, dtype, shape)
				}), "%s %s %v", name, dtype, shape)
			}
			assert.Equal(t, values(x), values(moved), "the input has changed")
		}
	}
}

func TestTheRestIsCounted(t *testing.T) {
	x := vector(0, 0).To(on(0))
	before := gorgonia.Backend().Fallbacks()["Softmax"]
	assert.Equal(t, []float64{0.5, 0.5}, values(x.Softmax(0)))
	assert.Equal(t, before+1, gorgonia.Backend().Fallbacks()["Softmax"])
	assert.Equal(t, 1, fallbacksOf(func() { x.Exp() }))
}

func TestDeclinesWhatGorgoniaGetsWrong(t *testing.T) {
	inf, nan := math.Inf(1), math.NaN()
	for _, dtype := range []tensor.DType{tensor.Float32, tensor.Float64} {
		of := func(v ...float64) array { return vector(v...).To(on(dtype)) }
		for name, c := range map[string]struct {
			f    func() array
			want array
		}{
			"division by zero":   {func() array { return of(-1, 0, 1).Div(of(0, 0, math.Copysign(0, -1))) }, vector(-inf, nan, -inf)},
			"zero times Inf":     {func() array { return of(0, 1).Reshape(1, 2).MatMul(of(inf, 1)) }, vector(nan)},
			"empty inner axis":   {func() array { return of().Reshape(1, 0).MatMul(of()) }, vector(0)},
			"maximum with a NaN": {func() array { return of(1, nan, 2).Reshape(1, 3).Max(1) }, vector(nan)},
			"minimum with a NaN": {func() array { return of(1, nan, 2).Reshape(1, 3).Min(1) }, vector(nan)},
		} {
			assert.Equal(t, 1, fallbacksOf(func() { conformance.RequireClose(t, []array{c.want}, []array{c.f()}, 0, name) }), name)
		}
	}
}

func TestLongSumsKeepTheirDigits(t *testing.T) {
	const n = 1 << 18
	assert.InEpsilon(t, 0.1*n, on(tensor.Float32).Full(0.1).Expand(n).Sum().Item(), 1e-7)
	assert.InEpsilonSlice(t, []float64{0.1, 0.1}, values(on(tensor.Float64).Full(0.1).Expand(n, 2).Mean(0)), 1e-14)
}

func TestIsSafeForConcurrentUse(t *testing.T) {
	x := vector(1, 2, 3, 4).Reshape(2, 2).To(on(0))
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			for range 50 {
				assert.Equal(t, float64(54*i), x.MatMul(x).MulScalar(float64(i)).Sum().Item())
			}
		})
	}
	wg.Wait()
}

func TestTrainsToTheWeightsOfCPU(t *testing.T) {
	train := func(spec tensor.Spec) (weights []array) {
		tensor.Seed(5)
		model := nn.Sequential{nn.NewLinear(4, 16), nn.ReLU{}, nn.NewLinear(16, 3)}
		require.NoError(t, nn.To(model, spec))
		x := tensor.Randn(32, 4).To(spec)
		labels := x.Narrow(1, 0, 3).ArgMax(1)
		opt := optim.NewSGD(nn.Parameters(model), 0.2, optim.Momentum(0.9))
		var loss array
		for range 40 {
			var err error
			loss, err = opt.Step(func(p *nn.Pass) array { return nn.CrossEntropy(model.Forward(p, x), labels) })
			require.NoError(t, err)
		}
		assert.Less(t, loss.Item(), 0.05)
		for _, p := range nn.Parameters(model) {
			weights = append(weights, p.Value())
		}
		return weights
	}
	before := gorgonia.Backend().Fallbacks()
	for dtype, tolerance := range map[tensor.DType]float64{tensor.Float32: 1e-5, tensor.Float64: 1e-13} {
		conformance.RequireClose(t, train(tensor.Spec{DType: dtype}), train(on(dtype)), tolerance, "%s", dtype)
	}
	after := gorgonia.Backend().Fallbacks()
	assert.Equal(t, before["MatMul"], after["MatMul"])
	assert.Equal(t, before["Reduce"], after["Reduce"])
}
