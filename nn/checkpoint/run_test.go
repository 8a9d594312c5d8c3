package checkpoint_test

import (
	"context"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/backend/registry"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/checkpoint"
	"github.com/adjoint-go/adjoint/nn/data"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

// run is a training run with one of everything that a checkpoint holds.
type run struct {
	model    nn.Sequential
	opt      optim.Optimizer
	schedule *optim.Schedule
	plateau  *optim.Plateau
	loader   *data.Loader
	steps    *counter
}

func newRun(tb testing.TB, seed uint64) *run {
	tb.Helper()
	values := make([]float32, 22)
	for i := range values {
		values[i] = float32(i*7%11-5) / 4
	}
	samples, err := data.FromTensors(tensor.FromSlice(values, 11, 2))
	require.NoError(tb, err)
	tensor.Seed(seed)
	r := &run{model: nn.Sequential{nn.NewLinear(2, 4), nn.NewBatchNorm(4), nn.NewDropout(0.25), nn.NewLinear(4, 2)}, steps: new(counter)}
	r.opt = optim.NewAdamW(nn.Parameters(r.model), 0.1, optim.Accumulate(2))
	r.schedule, r.plateau = optim.NewCosine(r.opt, 20), optim.NewPlateau(r.opt, optim.Patience(1), optim.Factor(0.5))
	r.loader, err = data.NewLoader(samples, 3, data.Shuffle(seed))
	require.NoError(tb, err)
	return r
}

func (r *run) rest() []checkpoint.Stateful {
	return []checkpoint.Stateful{r.opt, r.schedule, r.plateau, r.loader, r.steps}
}

func (r *run) trainUntil(tb testing.TB, steps int) *run {
	tb.Helper()
	for r.steps.n < steps {
		for batch, err := range r.loader.Batches(context.Background()) {
			require.NoError(tb, err)
			x := batch.Tensors[0]
			noisy := x.Add(tensor.Randn(x.Shape()...).MulScalar(0.1))
			_, err = r.opt.Step(func(p *nn.Pass) *tensor.Tensor { return nn.MSE(r.model.Forward(p, noisy), x) })
			require.NoError(tb, err)
			r.schedule.Step()
			r.plateau.Step(float64(r.steps.n % 3))
			if r.steps.n++; r.steps.n == steps {
				break
			}
		}
	}
	return r
}

// snapshot returns the bits of everything in a run, found without the package under test.
func (r *run) snapshot() map[string][]uint64 {
	seed, drawn := registry.Default().Random.Position()
	all := map[string][]uint64{"random": {seed, drawn}, "rate": {math.Float64bits(r.opt.Rate())}}
	add := func(prefix string, state map[string]*tensor.Tensor) {
		for name, t := range state {
			for _, v := range tensor.Values[float64](t) {
				all[prefix+name] = append(all[prefix+name], math.Float64bits(v))
			}
		}
	}
	add("model.", nn.State(r.model))
	for i, part := range r.rest() {
		add(string(rune('a'+i)), part.State())
	}
	return all
}

// counter is a user's own Stateful. A careless one changes before it fails.
type counter struct {
	n     int
	check func(n int) error
}

func (c *counter) State() map[string]*tensor.Tensor {
	return map[string]*tensor.Tensor{"n": tensor.Scalar(c.n)}
}

func (c *counter) LoadState(state map[string]*tensor.Tensor) error {
	if c.n = int(state["n"].Item()); c.check != nil {
		return c.check(c.n)
	}
	return nil
}
