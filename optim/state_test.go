package optim_test

import (
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

func weightsOf(values ...float64) *nn.Parameter { return nn.NewParameter(tensor.FromSlice(values)) }

// stepBy takes a step in which w has the given gradient.
func stepBy(t *testing.T, opt optim.Optimizer, w *nn.Parameter, gradient ...float64) {
	t.Helper()
	_, err := opt.Step(func(p *nn.Pass) *tensor.Tensor { return p.Use(w).Mul(tensor.FromSlice(gradient)).Sum() })
	require.NoError(t, err)
}

func plainState(state map[string]*tensor.Tensor) map[string][]float64 {
	plain := map[string][]float64{}
	for name, t := range state {
		plain[name] = tensor.Values[float64](t)
	}
	return plain
}

func networkLoss(model nn.Module) func(*nn.Pass) *tensor.Tensor {
	x := tensor.FromSlice([]float32{1, -2, 0.5, 3}, 2, 2)
	return func(p *nn.Pass) *tensor.Tensor { return nn.MSE(model.Forward(p, x), x) }
}

func takeSteps(t *testing.T, l *loop, model nn.Module, n int) {
	t.Helper()
	for range n {
		_, err := l.Step(networkLoss(model))
		require.NoError(t, err)
	}
}

// The source goes on training before its snapshot is loaded, twice, so any sharing would show.
func TestEveryLoopResumesExactlyInEitherOrder(t *testing.T) {
	for name, build := range loops {
		for _, stop := range []int{0, 4, 7} {
			model := smallNetwork()
			source := build(nn.Parameters(model))
			takeSteps(t, source, model, stop)
			weights := nn.State(model)
			var saved []map[string]*tensor.Tensor
			for _, part := range source.parts() {
				saved = append(saved, part.State())
			}
			takeSteps(t, source, model, 10-stop)

			for _, order := range []func([]stateful) iterOver{forwards, backwards} {
				twin := smallNetwork()
				require.NoError(t, nn.LoadState(twin, weights))
				resumed := build(nn.Parameters(twin))
				resumed.steps = stop
				for i, part := range order(resumed.parts()) {
					require.NoError(t, part.LoadState(saved[i]))
				}
				takeSteps(t, resumed, twin, 10-stop)
				assert.Equal(t, plainState(nn.State(model)), plainState(nn.State(twin)), "%s, stopped at %d", name, stop)
			}
		}
	}
}

type iterOver = func(yield func(int, stateful) bool)

func forwards(parts []stateful) iterOver  { return slices.All(parts) }
func backwards(parts []stateful) iterOver { return slices.Backward(parts) }

func TestLoadedStateDoesNotAliasItsSource(t *testing.T) {
	wa, wb := weightsOf(0), weightsOf(0)
	a, b := optim.NewSGD([]*nn.Parameter{wa}, 1, optim.Momentum(0.5)), optim.NewSGD([]*nn.Parameter{wb}, 1, optim.Momentum(0.5))
	stepBy(t, a, wa, 1)
	require.NoError(t, b.LoadState(a.State()))
	stepBy(t, b, wb, 1)
	stepBy(t, a, wa, 1)
	assert.Equal(t, -2.5, wa.Value().Item())
	assert.Equal(t, -1.5, wb.Value().Item())
}

func TestCosineRestoresInAnyOrder(t *testing.T) {
	fresh := func() optim.Optimizer { return optim.NewSGD([]*nn.Parameter{weightsOf(0)}, 1) }
	source := fresh()
	cosine := optim.NewCosine(source, 4)
	cosine.Step()
	cosine.Step()
	for _, order := range []string{"nos", "nso", "ons", "ns"} { // new schedule, load optimizer, load schedule
		opt := fresh()
		var schedule *optim.Schedule
		for _, action := range order {
			switch action {
			case 'n':
				schedule = optim.NewCosine(opt, 4)
			case 'o':
				require.NoError(t, opt.LoadState(source.State()))
			case 's':
				require.NoError(t, schedule.LoadState(cosine.State()))
			}
		}
		assert.InDelta(t, 0.5, opt.Rate(), 1e-16, order)
		schedule.Step()
		assert.InDelta(t, 0.14644660940672624, opt.Rate(), 1e-16, order)
	}
}

func TestRestoringOnlyTheSchedule(t *testing.T) {
	source := optim.NewMultiStep(optim.NewSGD([]*nn.Parameter{weightsOf(0)}, 1), []int{1}, 0.5)
	source.Step()
	source.Step()
	w := weightsOf(0)
	opt := optim.NewSGD([]*nn.Parameter{w}, 1)
	require.NoError(t, optim.NewMultiStep(opt, []int{1}, 0.5).LoadState(source.State()))
	stepBy(t, opt, w, 1)
	assert.Equal(t, -0.5, w.Value().Item())

	for name, build := range loops {
		model := smallNetwork()
		trained, fresh := build(nn.Parameters(model)), build(nn.Parameters(smallNetwork()))
		takeSteps(t, trained, model, 6)
		for i, part := range fresh.parts()[1:] {
			require.NoError(t, part.LoadState(trained.parts()[i+1].State()))
		}
		assert.Equal(t, trained.Rate(), fresh.Rate(), name)
	}
}

func TestLoadingKeepsSharedWeightsTied(t *testing.T) {
	first, second := nn.NewLinear(1, 1, nn.NoBias()), nn.NewLinear(1, 1, nn.NoBias())
	first.Weight.Set(tensor.Ones(1, 1))
	second.Weight = first.Weight
	model := nn.Sequential{first, second}
	require.NoError(t, nn.LoadState(model, nn.State(model)))
	opt := optim.NewAdam([]*nn.Parameter{first.Weight, second.Weight}, 0.125)
	_, err := opt.Step(func(p *nn.Pass) *tensor.Tensor { return model.Forward(p, tensor.Ones(1, 1)).Sum() })
	require.NoError(t, err)
	assert.Len(t, nn.Parameters(model), 1)
	assert.Len(t, opt.Parameters(), 1)
	assert.InDelta(t, 0.875, second.Weight.Value().Item(), 1e-7)
}

func TestBadStateChangesNothing(t *testing.T) {
	for name, build := range loops {
		model := smallNetwork()
		source, target := build(nn.Parameters(model)), build(nn.Parameters(smallNetwork()))
		takeSteps(t, source, model, 4)
		for i, part := range target.parts() {
			good, before, rate := source.parts()[i].State(), plainState(part.State()), target.Rate()
			for key := range good {
				for _, bad := range []*tensor.Tensor{nil, tensor.Zeros(7), good[key].Cast(tensor.Int8)} {
					state := maps.Clone(good)
					state[key] = bad
					assert.ErrorContains(t, part.LoadState(state), `"`+key+`"`, name)
				}
			}
			good["extra"] = tensor.Zeros()
			assert.ErrorContains(t, part.LoadState(good), `unexpected: "extra"`, name)
			assert.Equal(t, before, plainState(part.State()), name)
			assert.Equal(t, rate, target.Rate(), name)
		}
	}
}

func TestStateOfAnotherKindIsRefused(t *testing.T) {
	w := weightsOf(0)
	params := []*nn.Parameter{w}
	adam := optim.NewAdam(params, 1)
	stepBy(t, adam, w, 1)
	err := optim.NewRMSProp(params, 1).LoadState(adam.State())
	assert.ErrorContains(t, err, `missing: "0.square_avg"; unexpected: "0.exp_avg", "0.exp_avg_sq"`)

	state := adam.State()
	state["rate"], state["0.step"] = tensor.Scalar(math.NaN()), tensor.Scalar(-1)
	assert.ErrorContains(t, adam.LoadState(state), `invalid: "rate" is NaN, "0.step" is -1`)

	halves := optim.NewSGD(params, 1, optim.Accumulate(2))
	stepBy(t, halves, w, 1)
	assert.ErrorContains(t, optim.NewSGD(params, 1, optim.Accumulate(3)).LoadState(halves.State()), "Flush")
}
