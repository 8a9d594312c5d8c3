package optim_test

import (
	"fmt"
	"math"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

func TestNonFiniteStepNamesTheParameterAndChangesNothing(t *testing.T) {
	for name, build := range loops {
		model := smallNetwork()
		params := nn.Parameters(model)
		l := build(params)
		takeSteps(t, l, model, 2)
		weights, state := plainState(nn.State(model)), plainState(l.State())
		_, err := l.Optimizer.Step(func(p *nn.Pass) *tensor.Tensor {
			bias := p.Use(params[3])
			return networkLoss(model)(p).Add(bias.Sub(bias.Detach()).Sqrt().Sum())
		})
		assert.ErrorContains(t, err, `the gradient of parameter "2.bias" is not finite`, name)
		_, err = l.Optimizer.Step(func(p *nn.Pass) *tensor.Tensor { return networkLoss(model)(p).AddScalar(math.Inf(1)) })
		assert.ErrorContains(t, err, "the loss is +Inf", name)
		assert.Equal(t, weights, plainState(nn.State(model)), name)
		assert.Equal(t, state, plainState(l.State()), name)
	}
}

func TestAnyOneOfManyGradientsCanStopAStep(t *testing.T) {
	params := make([]*nn.Parameter, 20)
	for i := range params {
		params[i] = weightsOf(0)
	}
	opt := optim.NewSGD(params, 1)
	for bad := range params {
		_, err := opt.Step(func(p *nn.Pass) *tensor.Tensor {
			loss := p.Use(params[bad]).Sqrt().Sum()
			for i, param := range params {
				if i%7 != 3 { // some get no gradient
					loss = loss.Add(p.Use(param).Sum())
				}
			}
			return loss
		})
		assert.ErrorContains(t, err, fmt.Sprintf("the gradient of parameter %d is not finite", bad))
	}
}

func TestAccumulateAveragesAndFlushes(t *testing.T) {
	w, other := weightsOf(0), weightsOf(0)
	opt := optim.NewSGD([]*nn.Parameter{w, other}, 1, optim.Accumulate(4))
	stepBy(t, opt, w, 1)
	stepBy(t, opt, other, 8)
	stepBy(t, opt, w, 2)
	assert.Zero(t, w.Value().Item())
	stepBy(t, opt, w, 5)
	assert.Equal(t, []float64{-2, -2}, []float64{w.Value().Item(), other.Value().Item()})

	stepBy(t, opt, w, 1)
	stepBy(t, opt, w, 5)
	require.NoError(t, opt.Flush())
	require.NoError(t, opt.Flush())
	assert.Equal(t, []float64{-5, -2}, []float64{w.Value().Item(), other.Value().Item()})
}

func TestClipNormSurvivesSquaresOutOfRange(t *testing.T) {
	for dtype, size := range map[tensor.DType]float64{tensor.Float16: 1e3, tensor.Float32: 1e25, tensor.Float64: 1e200} {
		w := nn.NewParameter(tensor.Spec{DType: dtype}.Zeros(2))
		stepBy(t, optim.NewSGD([]*nn.Parameter{w}, 1, optim.ClipNorm(5)), w, 3*size, -4*size)
		assert.InDeltaSlice(t, []float64{-3, 4}, tensor.Values[float64](w.Value()), 1e-6, dtype)
	}
}

// Both parameters get the very same tensor as their gradient.
func TestClippingLeavesSharedAndKeptGradientsAlone(t *testing.T) {
	a, b := weightsOf(0, 0), weightsOf(0, 0)
	params := []*nn.Parameter{a, b}
	_, grads, err := nn.Gradients(params, func(p *nn.Pass) *tensor.Tensor {
		return p.Use(a).Add(p.Use(b)).Mul(tensor.FromSlice([]float64{9, -9})).Sum()
	})
	require.NoError(t, err)
	require.NoError(t, optim.NewSGD(params, 1, optim.ClipValue(4), optim.ClipNorm(2)).Apply(grads))
	for _, p := range params {
		assert.InDeltaSlice(t, []float64{-1, 1}, tensor.Values[float64](p.Value()), 1e-6)
		assert.Equal(t, []float64{9, -9}, tensor.Values[float64](grads.Of(p)))
	}
}

func TestUnusedParametersAreSkipped(t *testing.T) {
	used, unused := weightsOf(1), weightsOf(1)
	opt := optim.NewAdamW([]*nn.Parameter{used, unused}, 0.5, optim.WeightDecay(1))
	stepBy(t, opt, used, 1)
	assert.Equal(t, 1.0, unused.Value().Item())
	stepBy(t, opt, unused, 1)
	assert.Equal(t, used.Value().Item(), unused.Value().Item(), "each counts its own steps")
}

func TestFreezingStopsGradientsThatWereAlreadyTaken(t *testing.T) {
	w := weightsOf(1)
	params := []*nn.Parameter{w}
	_, grads, err := nn.Gradients(params, func(p *nn.Pass) *tensor.Tensor { return p.Use(w).Sum() })
	require.NoError(t, err)
	held := optim.NewSGD(params, 1, optim.Accumulate(2))
	require.NoError(t, held.Apply(grads))
	nn.Freeze(w)
	require.NoError(t, held.Flush())
	require.NoError(t, optim.NewSGD(params, 1).Apply(grads))
	assert.Equal(t, 1.0, w.Value().Item())
}

func TestStateFollowsTheModelToAnotherDType(t *testing.T) {
	for name, build := range loops {
		model, twin := smallNetwork(), smallNetwork()
		moved, stayed := build(nn.Parameters(model)), build(nn.Parameters(twin))
		takeSteps(t, stayed, twin, 9)
		takeSteps(t, moved, model, 4)
		require.NoError(t, nn.To(model, tensor.Spec{DType: tensor.Float64}))
		for range 5 {
			x := tensor.FromSlice([]float64{1, -2, 0.5, 3}, 2, 2)
			_, err := moved.Step(func(p *nn.Pass) *tensor.Tensor { return nn.MSE(model.Forward(p, x), x) })
			require.NoError(t, err)
		}
		assert.InDeltaSlice(t, plainState(nn.State(twin))["0.weight"], plainState(nn.State(model))["0.weight"], 1e-5, name)
	}
}

func TestWarmStepTakesNoStorageFromTheHeap(t *testing.T) {
	const size = 1 << 16
	w := nn.NewParameter(tensor.Ones(size))
	opt := optim.NewAdamW([]*nn.Parameter{w}, 1e-3, optim.ClipNorm(0.1), optim.ClipValue(1), optim.Accumulate(2))
	least := uint64(math.MaxUint64)
	for range 8 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for range 2 {
			_, err := opt.Step(func(p *nn.Pass) *tensor.Tensor { return p.Use(w).Square().Sum() })
			require.NoError(t, err)
		}
		runtime.ReadMemStats(&after)
		least = min(least, after.TotalAlloc-before.TotalAlloc)
	}
	assert.Less(t, least, uint64(size), "a quarter of one tensor")
}

func TestConcurrentStepsAllCount(t *testing.T) {
	w := weightsOf(0)
	opt := optim.NewSGD([]*nn.Parameter{w}, 1, optim.Accumulate(2))
	schedule := optim.NewStepDecay(opt, 1, 1)
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			for range 10 {
				_, err := opt.Step(func(p *nn.Pass) *tensor.Tensor { return p.Use(w).Sum() })
				assert.NoError(t, err)
				schedule.Step()
				opt.State()
			}
		})
	}
	group.Wait()
	assert.Equal(t, -40.0, w.Value().Item())
	assert.Equal(t, 80, schedule.Steps())
}

func TestSchedulesStayDownAndCanBeRemoved(t *testing.T) {
	opt := optim.NewSGD([]*nn.Parameter{weightsOf(0)}, 1)
	for final, build := range map[float64]func(steps int) *optim.Schedule{
		0.25: func(steps int) *optim.Schedule { return optim.NewCosine(opt, steps, optim.MinRate(0.25)) },
		4e-6: func(steps int) *optim.Schedule { return optim.NewOneCycle(opt, steps) },
	} {
		for steps := 1; steps < 6; steps++ {
			schedule := build(steps)
			for range 9 {
				assert.LessOrEqual(t, opt.Rate(), 1.0)
				schedule.Step()
			}
			assert.InEpsilon(t, final, opt.Rate(), 1e-12)
			schedule.Remove()
			schedule.Step()
			assert.Equal(t, 1.0, opt.Rate())
		}
	}
	optim.NewWarmup(opt, 4)
	opt.SetRate(2)
	assert.Equal(t, 0.5, opt.Rate())
}

func TestPlateauJudgesNegativeAndNaNMetrics(t *testing.T) {
	opt := optim.NewSGD([]*nn.Parameter{weightsOf(0)}, 1)
	plateau := optim.NewPlateau(opt, optim.Patience(0), optim.Factor(0.5), optim.Threshold(0.1))
	var rates []float64
	for _, metric := range []float64{-10, -9.5, -12, math.NaN(), -20} {
		plateau.Step(metric)
		rates = append(rates, opt.Rate())
	}
	assert.Equal(t, []float64{1, 0.5, 0.5, 0.25, 0.25}, rates)
}

func TestMisuseIsRefused(t *testing.T) {
	p := []*nn.Parameter{weightsOf(0)}
	opt := optim.NewSGD(p, 1)
	for message, misuse := range map[string]func(){
		"there are no parameters":             func() { optim.NewAdam(nil, 1) },
		"the parameter is nil":                func() { optim.NewAdam([]*nn.Parameter{nil}, 1) },
		"the rate must be in [0, +Inf)":       func() { optim.NewAdam(p, math.NaN()) },
		"the option Momentum does not apply":  func() { optim.NewAdam(p, 1, optim.Momentum(0.9)) },
		"the option RateScale does not apply": func() { optim.NewAdam(p, 1, optim.RateScale(2)) },
		"Group: the option ClipNorm":          func() { optim.NewAdam(p, 1, optim.Group(p, optim.ClipNorm(1))) },
		"is in two groups":                    func() { optim.NewAdam(p, 1, optim.Group(p), optim.Group(p)) },
		"Betas must be in [0, 1)":             func() { optim.NewAdam(p, 1, optim.Betas(0.9, 1)) },
		"Nesterov needs Momentum":             func() { optim.NewSGD(p, 1, optim.Nesterov()) },
		"ClipNorm must be positive":           func() { optim.NewSGD(p, 1, optim.ClipNorm(0)) },
		"Accumulate must be at least 1":       func() { optim.NewSGD(p, 1, optim.Accumulate(0)) },
		"includes the warm-up":                func() { optim.NewCosine(opt, 5, optim.Warmup(6)) },
		"the option Patience does not apply":  func() { optim.NewOneCycle(opt, 5, optim.Patience(1)) },
		"the optimizer is nil":                func() { optim.NewWarmup(nil, 5) },
		"the factor must be in [0, +Inf)":     func() { optim.NewSchedule(opt, func(int) float64 { return -1 }) },
	} {
		assert.ErrorContains(t, tensor.Try(misuse), message)
	}
	stranger := weightsOf(0)
	_, grads, err := nn.Gradients([]*nn.Parameter{stranger}, func(p *nn.Pass) *tensor.Tensor { return p.Use(stranger).Sum() })
	require.NoError(t, err)
	assert.ErrorContains(t, opt.Apply(grads), "of other parameters")
	assert.ErrorContains(t, opt.Apply(nil), "nil")
	_, err = opt.Step(nil)
	assert.ErrorContains(t, err, "nil")
}

func BenchmarkStepOfTinyNetwork(b *testing.B) {
	model := smallNetwork()
	opt, loss := optim.NewAdam(nn.Parameters(model), 1e-3), networkLoss(model)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := opt.Step(loss); err != nil {
			b.Fatal(err)
		}
	}
}
