package nn_test

import (
	"maps"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/autodiff/gradcheck"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

// ownNet is a model as users write them.
type ownNet struct {
	Stem   *nn.Linear
	Blocks []*ownBlock
	Body   nn.Sequential
	Head   nn.Linear
}

type ownBlock struct{ Gain *nn.Parameter }

func (b *ownBlock) Forward(p *nn.Pass, x *tensor.Tensor) *tensor.Tensor {
	return x.Mul(p.Use(b.Gain)).Tanh()
}

func (m *ownNet) Forward(p *nn.Pass, x *tensor.Tensor) *tensor.Tensor {
	x = m.Stem.Forward(p, x)
	for _, b := range m.Blocks {
		x = b.Forward(p, x)
	}
	return m.Head.Forward(p, m.Body.Forward(p, x))
}

func doubles(seed uint64) tensor.Spec {
	return tensor.Spec{DType: tensor.Float64, Generator: tensor.NewGenerator(seed)}
}

func newOwnNet(seed uint64, outputs int) *ownNet {
	spec := doubles(seed)
	with := nn.WithSpec(spec)
	return &ownNet{
		Stem: nn.NewLinear(3, 4, with), Blocks: []*ownBlock{{nn.NewParameter(spec.Randn(4))}},
		Body: nn.Sequential{nn.NewLinear(4, 4, with), nn.Tanh{}, nn.NewBatchNorm(4, with), nn.NewDropout(0.3)},
		Head: *nn.NewLinear(4, outputs, with),
	}
}

func stateValues(model any) map[string][]float64 {
	all := map[string][]float64{}
	for name, t := range nn.State(model) {
		all[name] = values(t)
	}
	return all
}

func assertSameState(t *testing.T, want, got any) {
	t.Helper()
	have := stateValues(got)
	require.Len(t, have, len(nn.State(want)))
	for name, v := range stateValues(want) {
		assert.InDeltaSlice(t, v, have[name], 1e-12, name)
	}
}

func predicted(t *testing.T, m nn.Module, x *tensor.Tensor) []float64 {
	t.Helper()
	y, err := nn.Predict(m, x)
	require.NoError(t, err)
	return values(y)
}

func given(parameters []*nn.Parameter, weights []*tensor.Tensor) map[*nn.Parameter]*tensor.Tensor {
	all := map[*nn.Parameter]*tensor.Tensor{}
	for i, p := range parameters {
		all[p] = weights[i]
	}
	return all
}

func TestNamesOfParametersAndModules(t *testing.T) {
	m := newOwnNet(1, 2)
	m.Blocks = append(m.Blocks, m.Blocks[0])
	var names []string
	for name, p := range nn.NamedParameters(m) {
		assert.Same(t, nn.Parameters(m)[len(names)], p)
		names = append(names, name)
	}
	assert.Equal(t, []string{"stem.weight", "stem.bias", "blocks.0.gain", "body.0.weight", "body.0.bias", "body.2.weight", "body.2.bias", "head.weight", "head.bias"}, names)

	names = nil
	for name := range nn.NamedModules(m) {
		names = append(names, name)
	}
	assert.Equal(t, []string{"", "stem", "blocks.0", "body", "body.0", "body.1", "body.2", "body.3", "head"}, names)
	byName := maps.Collect(nn.NamedModules(nn.Compile(m)))
	assert.Same(t, m, byName[""])
	assert.Same(t, &m.Head, byName["head"])
	assert.Equal(t, nn.Tanh{}, byName["body.1"])
	assert.Empty(t, maps.Collect(nn.NamedModules(nil)))
}

func TestLoadPartial(t *testing.T) {
	source, m := newOwnNet(1, 2), newOwnNet(2, 5)
	state, head := nn.State(source), stateValues(m.Head)
	state["extra"] = tensor.Ones(1)
	delete(state, "stem.bias")
	missing, unexpected, err := nn.LoadPartial(m, state)
	require.NoError(t, err)
	assert.Equal(t, []string{"head.bias", "head.weight", "stem.bias"}, missing)
	assert.Equal(t, []string{"extra", "head.bias", "head.weight"}, unexpected)
	assertSameState(t, source.Body, m.Body)
	assert.Equal(t, head, stateValues(m.Head))

	tied := []*nn.Parameter{m.Stem.Bias, m.Stem.Bias}
	missing, _, err = nn.LoadPartial(tied, map[string]*tensor.Tensor{"1": tensor.Ones(4)})
	require.NoError(t, err)
	assert.Empty(t, missing)
	_, _, err = nn.LoadPartial(tied, map[string]*tensor.Tensor{"0": tensor.Zeros(4), "1": tensor.Ones(4)})
	require.ErrorContains(t, err, "differ in the state")
	assert.Equal(t, []float64{1, 1, 1, 1}, values(m.Stem.Bias.Value()))
}

func TestWithStandsInForParameters(t *testing.T) {
	m, other, x := newOwnNet(1, 2), newOwnNet(2, 2), doubles(3).Randn(5, 3)
	var weights []*tensor.Tensor
	for _, p := range nn.Parameters(other) {
		weights = append(weights, p.Value())
	}
	all, before := nn.Parameters(m), predicted(t, m, x)
	for _, module := range []nn.Module{m, nn.Compile(m), nn.Recompute{Module: m}} {
		for range 4 {
			y, err := nn.Evaluate(func(p *nn.Pass) *tensor.Tensor {
				return module.Forward(p.With(given(all[:4], weights)).With(given(all[4:], weights[4:])), x)
			})
			require.NoError(t, err)
			assert.InDeltaSlice(t, predicted(t, other, x), values(y), 1e-12)
			assert.InDeltaSlice(t, before, predicted(t, module, x), 1e-12)
		}
	}
	for _, bad := range []*tensor.Tensor{nil, tensor.Ones(3), tensor.RandInt(0, 2, 4)} {
		_, err := nn.Evaluate(func(p *nn.Pass) *tensor.Tensor {
			return m.Forward(p.With(map[*nn.Parameter]*tensor.Tensor{m.Stem.Bias: bad}), x)
		})
		require.ErrorContains(t, err, `"stem.bias" must be a float of shape [4]`)
	}
}

// metaLoss is MAML's: the loss on y after two steps of descent on x.
func metaLoss(p *nn.Pass, m nn.Module, x, y *tensor.Tensor) *tensor.Tensor {
	parameters := nn.Parameters(m)
	var weights []*tensor.Tensor
	for _, parameter := range parameters {
		weights = append(weights, p.Use(parameter))
	}
	for range 2 {
		_, gradients := autodiff.ValueAndGrad(func(ws ...*tensor.Tensor) *tensor.Tensor {
			return m.Forward(p.With(given(parameters, ws)), x).Square().Mean()
		}, weights...)
		for i, g := range gradients {
			weights[i] = weights[i].Sub(g.MulScalar(0.3))
		}
	}
	return m.Forward(p.With(given(parameters, weights)), y).Sin().Mean()
}

func TestSecondOrderThroughWith(t *testing.T) {
	m, x, y := newOwnNet(1, 2), doubles(2).Randn(5, 3), doubles(3).Randn(6, 3)
	gradcheck.AssertModel(t, m, func(p *nn.Pass) *tensor.Tensor { return metaLoss(p, m, x, y) })
}

// assertCompiles trains one model with plain steps and another with compiled ones, and compares them.
func assertCompiles(t *testing.T, replays bool, build func() (model any, loss func(p *nn.Pass, batch ...*tensor.Tensor) *tensor.Tensor)) {
	t.Helper()
	const steps = 6
	var models []any
	for _, compile := range []bool{false, true} {
		tensor.Seed(5)
		model, loss := build()
		opt, runs, batches := optim.NewSGD(nn.Parameters(model), 0.1), 0, doubles(4)
		compiled := optim.Compile(opt, func(p *nn.Pass, batch ...*tensor.Tensor) *tensor.Tensor {
			runs++
			return loss(p, batch...)
		})
		for range steps {
			x, y := batches.Randn(5, 3), batches.Randn(5, 3)
			var err error
			if compile {
				_, err = compiled(x, y)
			} else {
				_, err = opt.Step(func(p *nn.Pass) *tensor.Tensor { return loss(p, x, y) })
			}
			require.NoError(t, err)
		}
		if compile {
			assert.Equal(t, replays, runs < steps, "the Go code ran %d times", runs)
		}
		models = append(models, model)
	}
	assertSameState(t, models[0], models[1])
}

func TestDerivedPassesCompile(t *testing.T) {
	type loss = func(p *nn.Pass, m nn.Module, g *tensor.Generator, x, y *tensor.Tensor) *tensor.Tensor
	noise := func(p *nn.Pass) *tensor.Tensor {
		return tensor.Spec{DType: tensor.Float64, Generator: p.Generator()}.Randn(5, 2)
	}
	for name, c := range map[string]struct {
		replays bool
		loss    loss
	}{
		"inner loop": {true, func(p *nn.Pass, m nn.Module, _ *tensor.Generator, x, y *tensor.Tensor) *tensor.Tensor {
			return metaLoss(p, m, x, y)
		}},
		"own teacher": {true, func(p *nn.Pass, m nn.Module, _ *tensor.Generator, x, y *tensor.Tensor) *tensor.Tensor {
			return nn.MSE(m.Forward(p, x), m.Forward(p.Evaluating(), y))
		}},
		"noise": {true, func(p *nn.Pass, m nn.Module, _ *tensor.Generator, x, _ *tensor.Tensor) *tensor.Tensor {
			return nn.MSE(m.Forward(p, x), noise(p).Exp().Add(noise(p)))
		}},
		"own generator": {true, func(p *nn.Pass, m nn.Module, g *tensor.Generator, x, _ *tensor.Tensor) *tensor.Tensor {
			return nn.MSE(m.Forward(p.WithGenerator(g), x), noise(p).Add(noise(p.WithGenerator(g))))
		}},
		"choices": {true, func(p *nn.Pass, m nn.Module, _ *tensor.Generator, x, _ *tensor.Tensor) *tensor.Tensor {
			y := m.Forward(p, x).Softmax(1)
			return y.Gather(1, tensor.Multinomial(p.Generator(), y, 1, false)).Mul(tensor.Bernoulli(p.Generator(), y)).Mean()
		}},
		"choices from elsewhere": {false, func(p *nn.Pass, m nn.Module, g *tensor.Generator, x, _ *tensor.Tensor) *tensor.Tensor {
			y := m.Forward(p, x).Sigmoid()
			return y.Mul(tensor.Bernoulli(g, y)).Mean()
		}},
		"a Go number": {false, func(p *nn.Pass, m nn.Module, _ *tensor.Generator, x, _ *tensor.Tensor) *tensor.Tensor {
			return m.Forward(p, x).MulScalar(p.Generator().Float64()).Square().Mean()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			assertCompiles(t, c.replays, func() (any, func(*nn.Pass, ...*tensor.Tensor) *tensor.Tensor) {
				m, g := newOwnNet(1, 2), tensor.NewGenerator(9)
				return m, func(p *nn.Pass, batch ...*tensor.Tensor) *tensor.Tensor { return c.loss(p, m, g, batch[0], batch[1]) }
			})
		})
	}
}

// callCounter stages in either mode.
type callCounter struct{ Calls *nn.Buffer }

func (c callCounter) Forward(p *nn.Pass, x *tensor.Tensor) *tensor.Tensor {
	p.Stage(c.Calls, p.Read(c.Calls).AddScalar(1))
	return x
}

func TestEvaluatingIsRecordedAndChangesNothing(t *testing.T) {
	net, x := newOwnNet(1, 2), doubles(2).Randn(5, 3)
	teacher := nn.Sequential{net, callCounter{nn.NewBuffer(tensor.Zeros())}}
	before := stateValues(teacher)
	wantByInput := autodiff.Grad(func(x *tensor.Tensor) *tensor.Tensor {
		y, err := nn.Predict(teacher, x)
		require.NoError(t, err)
		return y.Sum()
	})(x)
	gradcheck.AssertModel(t, net, func(p *nn.Pass) *tensor.Tensor { return net.Forward(p.Evaluating(), x).Sum() })

	input := nn.NewParameter(x)
	for _, m := range []nn.Module{teacher, nn.Compile(teacher)} {
		for _, asked := range []*nn.Parameter{input, net.Head.Bias, nn.NewParameter(x), net.Head.Bias} {
			for range 4 {
				_, grads, err := nn.Gradients([]*nn.Parameter{asked}, func(p *nn.Pass) *tensor.Tensor {
					y := m.Forward(p.Evaluating(), p.Use(input))
					assert.True(t, p.Training())
					assert.InDeltaSlice(t, predicted(t, teacher, x), values(y), 1e-12)
					return y.Sum().Add(p.Use(asked).Sum().MulScalar(0))
				})
				require.NoError(t, err)
				switch asked {
				case input:
					assert.InDeltaSlice(t, values(wantByInput), values(grads.Of(input)), 1e-12)
				case net.Head.Bias:
					assert.Equal(t, []float64{5, 5}, values(grads.Of(asked)))
				}
			}
		}
	}
	assert.Equal(t, before, stateValues(teacher))
}

func TestOwnGeneratorsLeaveTheSharedStream(t *testing.T) {
	run := func(seed uint64) []float64 {
		m, g := newOwnNet(seed, 2), tensor.NewGenerator(seed)
		nn.Initializer{Generator: g}.KaimingNormal(m.Stem.Weight, 1, nn.FanIn)
		nn.Initializer{Generator: g}.Orthogonal(m.Head.Weight, 1)
		_, grads, err := nn.Gradients(nn.Parameters(m), func(p *nn.Pass) *tensor.Tensor {
			return m.Forward(p.WithGenerator(g), doubles(0).Randn(8, 3)).Square().Mean()
		})
		assert.NoError(t, err)
		return values(grads.Of(m.Stem.Weight))
	}
	tensor.Seed(1)
	var together [4][]float64
	var wg sync.WaitGroup
	for i := range together {
		wg.Go(func() { together[i] = run(uint64(i)) })
	}
	wg.Wait()
	for i, got := range together {
		assert.Equal(t, run(uint64(i)), got)
	}
	assert.NotEqual(t, together[0], together[1])
	assert.Equal(t, values(tensor.Spec{Generator: tensor.NewGenerator(1)}.Rand(3)), values(tensor.Rand(3)))
}

type noisy struct{}

func (noisy) Forward(p *nn.Pass, x *tensor.Tensor) *tensor.Tensor {
	return x.Mul(tensor.Spec{Generator: p.Generator()}.Randn(x.Shape()...))
}

func TestRecomputeRepeatsThePassesNoise(t *testing.T) {
	x := doubles(1).Randn(4)
	y, byInput, _, err := trainOnce(nn.Recompute{Module: noisy{}}, x, nil)
	require.NoError(t, err)
	assert.InDeltaSlice(t, values(y), values(byInput.Mul(x)), 1e-12)
}

func TestInnerLoopsOfTasksAtOnce(t *testing.T) {
	spec := doubles(1)
	m := nn.Sequential{nn.NewEmbedding(5, 3, nn.WithSpec(spec), nn.SparseGradient()), nn.NewLayerNorm(3, nn.WithSpec(spec)), nn.NewLinear(3, 2, nn.WithSpec(spec))}
	tasks := tensor.FromSlice([]int{0, 1, 1, 4, 2, 0}, 2, 3)
	together := func(p *nn.Pass) *tensor.Tensor {
		return autodiff.Vmap(func(xs ...*tensor.Tensor) []*tensor.Tensor {
			return []*tensor.Tensor{metaLoss(p, m, xs[0], xs[0].Flip(0))}
		})(tasks)[0].Sum()
	}
	gradcheck.AssertModel(t, m, together)
	_, got, err := nn.Gradients(nn.Parameters(m), together)
	require.NoError(t, err)
	_, want, err := nn.Gradients(nn.Parameters(m), func(p *nn.Pass) *tensor.Tensor {
		first, second := tasks.Select(0, 0), tasks.Select(0, 1)
		return metaLoss(p, m, first, first.Flip(0)).Add(metaLoss(p, m, second, second.Flip(0)))
	})
	require.NoError(t, err)
	for name, parameter := range nn.NamedParameters(m) {
		assert.InDeltaSlice(t, values(want.Of(parameter)), values(got.Of(parameter)), 1e-12, name)
	}
}
