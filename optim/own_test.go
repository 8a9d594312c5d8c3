package optim_test

import (
	"fmt"
	"math"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/checkpoint"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

type tensors = []*tensor.Tensor

// lion is the rule of Chen and others (2023), with a weight decay of 0.01.
func lion(_ int, rate float64, value, gradient *tensor.Tensor, state tensors) (*tensor.Tensor, tensors) {
	direction := state[0].MulScalar(0.9).Add(gradient.MulScalar(0.1)).Sign()
	return value.MulScalar(1 - 0.01*rate).Sub(direction.MulScalar(rate)), tensors{state[0].MulScalar(0.99).Add(gradient.MulScalar(0.01))}
}

func adamByHand(step int, rate float64, value, gradient *tensor.Tensor, state tensors) (*tensor.Tensor, tensors) {
	m, v := state[0].MulScalar(0.9).Add(gradient.MulScalar(0.1)), state[1].MulScalar(0.999).Add(gradient.Square().MulScalar(0.001))
	root := v.DivScalar(1 - math.Pow(0.999, float64(step))).Sqrt().AddScalar(1e-8)
	return value.Sub(m.Div(root).MulScalar(rate / (1 - math.Pow(0.9, float64(step))))), tensors{m, v}
}

func TestAdamAsARuleIsAdam(t *testing.T) {
	train := func(build makeOptimizer, prepare func(optim.Optimizer, batchLoss) stepper) map[string]*tensor.Tensor {
		tensor.Seed(1)
		spec, path := tensor.Spec{DType: tensor.Float64}, filepath.Join(t.TempDir(), "run.safetensors")
		model := nn.Sequential{nn.NewLinear(3, 5, nn.WithSpec(spec)), nn.Tanh{}, nn.NewLinear(5, 2, nn.WithSpec(spec))}
		start := func() (stepper, *optim.Schedule, optim.Optimizer) {
			opt := build(nn.Parameters(model), optim.Accumulate(2), optim.ClipNorm(0.3), optim.WeightDecay(0.1),
				optim.Group(nn.Parameters(model[2]), optim.RateScale(3), optim.WeightDecay(0)))
			return prepare(opt, func(p *nn.Pass, batch ...*tensor.Tensor) *tensor.Tensor {
					return nn.MSE(model.Forward(p, batch[0]), batch[1])
				}),
				optim.NewStepDecay(opt, 1, 0.9), opt
		}
		step, schedule, opt := start()
		for i := range 16 {
			if i == 7 {
				require.NoError(t, checkpoint.Save(path, model, opt, schedule))
				step, schedule, opt = start()
				require.NoError(t, checkpoint.Load(path, model, opt, schedule))
			}
			_, err := step(spec.Randn(4, 3), spec.Randn(4, 2))
			require.NoError(t, err)
			schedule.Step()
		}
		return nn.State(model)
	}
	want := train(func(p []*nn.Parameter, opts ...optim.Option) optim.Optimizer { return optim.NewAdam(p, 0.05, opts...) }, plainly)
	own := func(p []*nn.Parameter, opts ...optim.Option) optim.Optimizer {
		return optim.New("adam", p, 0.05, 2, adamByHand, opts...)
	}
	requireSameState(t, want, train(own, plainly), 1e-11)
	requireSameState(t, want, train(own, optim.Compile), 1e-11)
}

func TestARuleThatFailsChangesNothing(t *testing.T) {
	for cause, broken := range map[string]func(value *tensor.Tensor) (*tensor.Tensor, tensors){
		"not finite":       func(v *tensor.Tensor) (*tensor.Tensor, tensors) { return v, tensors{v.DivScalar(0)} },
		"made with 1 slot": func(v *tensor.Tensor) (*tensor.Tensor, tensors) { return v, nil },
		"of the shape [2]": func(v *tensor.Tensor) (*tensor.Tensor, tensors) { return v.Sum(), tensors{v} },
		"must return":      func(v *tensor.Tensor) (*tensor.Tensor, tensors) { return v, tensors{nil} },
		"Reshape":          func(v *tensor.Tensor) (*tensor.Tensor, tensors) { return v.Reshape(7), tensors{v} },
	} {
		params, failing := []*nn.Parameter{weightsOf(1), weightsOf(2, 3)}, false
		opt := optim.New("own", params, 1, 1, func(step int, rate float64, value, gradient *tensor.Tensor, state tensors) (*tensor.Tensor, tensors) {
			if failing && value.NumElements() == 2 {
				return broken(value)
			}
			return lion(step, rate, value, gradient, state)
		}, optim.Accumulate(2))
		step := func() error {
			_, err := opt.Step(func(p *nn.Pass) *tensor.Tensor { return p.Use(params[0]).Mul(p.Use(params[1])).Sum() })
			return err
		}
		for range 3 {
			require.NoError(t, step())
		}
		weights, state := plainState(nn.State(params)), plainState(opt.State())
		failing = true
		require.ErrorContains(t, step(), cause)
		require.ErrorContains(t, opt.Flush(), cause)
		assert.Equal(t, weights, plainState(nn.State(params)), cause)
		assert.Equal(t, state, plainState(opt.State()), cause)
	}
}

func TestARuleMayReturnAndKeepWhatItIsGiven(t *testing.T) {
	w := weightsOf(1)
	var kept tensors
	opt := optim.New("shift", []*nn.Parameter{w}, 1, 2, func(_ int, _ float64, value, gradient *tensor.Tensor, state tensors) (*tensor.Tensor, tensors) {
		if len(kept) < 6 {
			kept = append(kept, value.Detach(), state[0].Detach(), gradient.Detach())
		}
		return gradient, tensors{value, state[0]}
	})
	for gradient := range 4 {
		stepBy(t, opt, w, float64(2+gradient))
	}
	assert.Equal(t, map[string][]float64{"rate": {1}, "0.step": {4}, "0.shift.0": {4}, "0.shift.1": {3}}, plainState(opt.State()))
	assert.Equal(t, []float64{1, 0, 2, 2, 1, 3}, tensor.Values[float64](tensor.Concat(0, kept...)))
	assert.ErrorContains(t, optim.New("other", []*nn.Parameter{w}, 1, 2, adamByHand).LoadState(opt.State()), "0.other.0")
}

func ExampleNew() {
	w := nn.NewParameter(tensor.FromSlice([]float32{1, -2}))
	signMomentum := func(_ int, rate float64, value, gradient *tensor.Tensor, state []*tensor.Tensor) (*tensor.Tensor, []*tensor.Tensor) {
		velocity := state[0].MulScalar(0.9).Add(gradient)
		return value.Sub(velocity.Sign().MulScalar(rate)), []*tensor.Tensor{velocity}
	}
	opt := optim.New("signum", []*nn.Parameter{w}, 0.25, 1, signMomentum)
	_, err := opt.Step(func(p *nn.Pass) *tensor.Tensor { return p.Use(w).Square().Sum() })
	fmt.Println(w.Value(), err)
	// Output: [0.75 -1.75] <nil>
}

// BenchmarkLionBesideAdam takes turns between the two, and reports Lion's time over Adam's.
// A large parameter's rule runs fused, and a small one's does not.
func TestARuleMeansTheSameForALargeParameter(t *testing.T) {
	var kept, stale *tensor.Tensor
	for name, rule := range map[string]optim.Rule{
		"lion": func(step int, rate float64, value, gradient *tensor.Tensor, state tensors) (*tensor.Tensor, tensors) {
			next, momentum := lion(step, rate, value, gradient, state)
			return next, tensors{momentum[0], state[1]}
		},
		"adam": adamByHand,
		"changing course": func(step int, rate float64, value, gradient *tensor.Tensor, state tensors) (*tensor.Tensor, tensors) {
			a, b := value.MulScalar(rate), gradient.Tanh()
			if step%3 == 0 {
				a, b = b, a
			}
			stale = a
			return a.Sub(b).PowScalar(float64(1 + step%2)), tensors{state[1].Add(b), a}
		},
		"reading": func(_ int, rate float64, value, gradient *tensor.Tensor, state tensors) (*tensor.Tensor, tensors) {
			m := state[0].Add(gradient)
			first := float64(tensor.Values[float32](m.Abs())[0])
			return value.Sub(m.MulScalar(rate / (1 + first))), tensors{m, m}
		},
		"reducing": func(_ int, rate float64, value, gradient *tensor.Tensor, state tensors) (*tensor.Tensor, tensors) {
			m := state[0].Add(gradient)
			return value.Sub(m.Div(m.Abs().Max()).MulScalar(rate)), tensors{m, state[1]}
		},
		"keeping": func(step int, rate float64, value, gradient *tensor.Tensor, state tensors) (*tensor.Tensor, tensors) {
			if step > 1 {
				gradient = gradient.Add(kept)
			}
			kept = gradient.MulScalar(0.5).Detach()
			return value.Sub(gradient.MulScalar(rate)), state
		},
		"repeating a result": func(_ int, rate float64, value, gradient *tensor.Tensor, _ tensors) (*tensor.Tensor, tensors) {
			next := value.Sub(gradient.MulScalar(rate))
			return next, tensors{next, next}
		},
	} {
		var ends [2][]float32
		for i, rows := range []int{1, 6000} {
			w := nn.NewParameter(tensor.FromSlice([]float32{0.5, -1, 2}).Expand(rows, 3))
			opt := optim.New("own", []*nn.Parameter{w}, 0.1, 2, rule)
			for step := range 7 {
				opt.SetRate(0.1 / float64(1+step))
				_, err := opt.Step(func(p *nn.Pass) *tensor.Tensor { return p.Use(w).Sin().Sum() })
				require.NoError(t, err, name)
			}
			state := opt.State()
			ends[i] = tensor.Values[float32](tensor.Concat(1, w.Value(), state["0.own.0"], state["0.own.1"]).Select(0, -1))
		}
		assert.Equal(t, ends[0], ends[1], name)
	}
	require.ErrorContains(t, tensor.Try(func() { stale.Sum() }), "call Detach")
}

func BenchmarkLionBesideAdam(b *testing.B) {
	for _, sizes := range [][]int{{128, 784, 256, 128, 10}, {64, 512, 1024, 1024, 10}, {16, 8, 32, 32, 2}} {
		b.Run(fmt.Sprint(sizes), func(b *testing.B) {
			x, y := tensor.Randn(sizes[0], sizes[1]), tensor.RandInt(0, 2, sizes[0])
			var turns [2]func()
			var spent [2]time.Duration
			for i, name := range []string{"adamw", "lion"} {
				model := nn.Sequential{nn.NewLinear(sizes[1], sizes[2]), nn.ReLU{}, nn.NewLinear(sizes[2], sizes[3]), nn.ReLU{}, nn.NewLinear(sizes[3], sizes[4])}
				opt := optimizersOfTables()[name](nn.Parameters(model))
				opt.SetRate(1e-6)
				turns[i] = func() {
					start := time.Now()
					for range 10 {
						_, err := opt.Step(func(p *nn.Pass) *tensor.Tensor { return nn.CrossEntropy(model.Forward(p, x), y) })
						require.NoError(b, err)
					}
					spent[i] += time.Since(start)
				}
			}
			for b.Loop() {
				turns[0]()
				turns[1]()
			}
			b.ReportMetric(spent[1].Seconds()/spent[0].Seconds(), "lion/adam")
		})
	}
}
