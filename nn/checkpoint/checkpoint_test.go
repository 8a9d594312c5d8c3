package checkpoint_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/backends"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/checkpoint"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
	"github.com/adjoint-go/adjoint/tensor/tensorio"
)

func encode(tb testing.TB, model any, rest ...checkpoint.Stateful) []byte {
	tb.Helper()
	var file bytes.Buffer
	require.NoError(tb, checkpoint.Write(&file, model, rest...))
	return file.Bytes()
}

func (r *run) encode(tb testing.TB) []byte { return encode(tb, r.model, r.rest()...) }

func TestResumesExactlyFromEveryStepInAnyOrder(t *testing.T) {
	want := newRun(t, 1).trainUntil(t, 10).snapshot()
	for stop := range 10 {
		file := newRun(t, 1).trainUntil(t, stop).encode(t)
		resumed := newRun(t, 2)
		rest := resumed.rest()
		if stop%2 == 0 {
			slices.Reverse(rest)
		}
		require.NoError(t, checkpoint.Read(file, resumed.model, rest...))
		assert.Equal(t, file, resumed.encode(t), "equal runs give equal files")
		assert.Equal(t, want, resumed.trainUntil(t, 10).snapshot(), "stopped at %d", stop)
	}
}

func TestEveryBackendsRandomStateIsRestored(t *testing.T) {
	draw := func() (values []float32) {
		for _, name := range backends.Names() {
			backend, err := backends.Get(name)
			require.NoError(t, err)
			values = append(values, tensor.Values[float32](tensor.Spec{Backend: backend}.Rand(2))...)
		}
		return values
	}
	tensor.Seed(1<<63 + 5)
	draw()
	file, want := encode(t, nil), draw()
	tensor.Seed(3)
	require.NoError(t, checkpoint.Read(file, nil))
	assert.Equal(t, want, draw())
}

func TestKindsThatAreNotPassedAreSkipped(t *testing.T) {
	source := newRun(t, 1).trainUntil(t, 5)
	file, target := source.encode(t), newRun(t, 2)
	require.NoError(t, checkpoint.Read(file, nil, target.schedule, target.plateau))
	assert.Equal(t, source.opt.Rate(), target.opt.Rate())
	assert.NotEqual(t, source.snapshot()["model.0.weight"], target.snapshot()["model.0.weight"])
	require.NoError(t, checkpoint.Read(file, target.model))
	assert.Equal(t, source.snapshot()["model.0.weight"], target.snapshot()["model.0.weight"])
	assert.Zero(t, target.steps.n)
}

func TestSharedWeightsStayTied(t *testing.T) {
	first, second := nn.NewLinear(1, 1, nn.NoBias()), nn.NewLinear(1, 1, nn.NoBias())
	untied := encode(t, nn.Sequential{first, second}, &counter{n: 7})
	first.Weight.Set(tensor.Ones(1, 1))
	second.Weight = first.Weight
	model := nn.Sequential{first, second}
	opt := optim.NewAdam(nn.Parameters(model), 0.125)

	steps := new(counter)
	require.ErrorContains(t, checkpoint.Read(untied, model, steps), "one tensor in the model")
	assert.Zero(t, steps.n)

	require.NoError(t, checkpoint.Read(encode(t, model, opt), model, opt))
	_, err := opt.Step(func(p *nn.Pass) *tensor.Tensor { return model.Forward(p, tensor.Ones(1, 1)).Sum() })
	require.NoError(t, err)
	assert.Len(t, nn.Parameters(model), 1)
	assert.InDelta(t, 0.875, second.Weight.Value().Item(), 1e-7)
}

func TestFailedLoadChangesNothing(t *testing.T) {
	file := newRun(t, 1).trainUntil(t, 5).encode(t)
	refuseFive := func(n int) error {
		if n == 5 {
			return errors.New("not five")
		}
		return nil
	}
	for message, load := range map[string]func(r *run) error{
		`model: missing: "4.weight"; unexpected: "3.bias"; misshapen: "3.weight" is [2 4], not [3 4]`: func(r *run) error {
			other := append(r.model[:3:3], nn.NewLinear(4, 3, nn.NoBias()), nn.NewLinear(3, 1, nn.NoBias()))
			return checkpoint.Read(file, other, r.rest()...)
		},
		"state.0: not five": func(r *run) error {
			r.steps.check = refuseFive
			return checkpoint.Read(file, r.model, r.rest()...)
		},
		`missing: "0.square_avg"`: func(r *run) error {
			return checkpoint.Read(file, r.model, append(r.rest()[1:], optim.NewRMSProp(nn.Parameters(r.model), 1))...)
		},
		"state.1 is missing; the file has loader.0, model, optimizer.0": func(r *run) error {
			return checkpoint.Read(file, r.model, append(r.rest(), new(counter))...)
		},
		"state.1 is unexpected": func(r *run) error {
			return checkpoint.Read(encode(t, nil, &counter{n: 8}, &counter{n: 9}), nil, r.steps)
		},
		"value 2 after the model is nil": func(r *run) error { return checkpoint.Read(file, r.model, r.opt, (*optim.Schedule)(nil)) },
		"has no parameters or buffers":   func(r *run) error { return checkpoint.Read(file, r.opt, r.schedule) },
	} {
		r := newRun(t, 2).trainUntil(t, 2)
		before := r.snapshot()
		assert.ErrorContains(t, load(r), message)
		after := r.snapshot()
		assert.Equal(t, before["random"][0], after["random"][0], message)
		before["random"] = after["random"] // new layers draw their weights
		assert.Equal(t, before, after, message)
	}

	r := newRun(t, 2)
	before := r.snapshot()
	r.steps.check = func(n int) error {
		if n == 5 {
			panic("a user's bug")
		}
		return nil
	}
	assert.Panics(t, func() { _ = checkpoint.Read(file, r.model, r.rest()...) })
	assert.Equal(t, before, r.snapshot())
}

type misnamed struct{ counter }

func (*misnamed) StateName() string { return "my.state" }

func TestFailedSaveKeepsTheOldFile(t *testing.T) {
	dir, model := t.TempDir(), nn.NewLinear(1, 1)
	path := filepath.Join(dir, "run.safetensors")
	require.NoError(t, checkpoint.Save(path, model))
	old, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.ErrorContains(t, checkpoint.Save(path, struct{ hidden *nn.Linear }{model}), "exported fields")
	assert.ErrorContains(t, checkpoint.Save(path, model, nil), "is nil")
	assert.ErrorContains(t, checkpoint.Save(path, model, new(misnamed)), `"my.state"`)
	assert.ErrorContains(t, checkpoint.Save(filepath.Join(dir, "absent", "run"), model), "absent")
	now, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, old, now)
}

func TestOtherFilesAreRefusedByName(t *testing.T) {
	model, path := nn.NewLinear(1, 1), filepath.Join(t.TempDir(), "weights.safetensors")
	assert.ErrorIs(t, checkpoint.Load(path, model), fs.ErrNotExist)
	require.NoError(t, tensorio.Write(path, nn.State(model)))
	assert.ErrorContains(t, checkpoint.Load(path, model), "weights.safetensors: it is a safetensors file but not a checkpoint")
	newer := bytes.Replace(encode(t, model), []byte(`"adjoint.checkpoint":"1"`), []byte(`"adjoint.checkpoint":"2"`), 1)
	assert.ErrorContains(t, checkpoint.Read(newer, model), `version "2"`)
}

func TestLoadingWeightsLeavesTheRandomStateAlone(t *testing.T) {
	source, path := newRun(t, 1).trainUntil(t, 3), filepath.Join(t.TempDir(), "run.safetensors")
	require.NoError(t, checkpoint.Save(path, source.model, source.rest()...))
	file := source.encode(t)
	for _, load := range []func(model any) error{
		func(model any) error { return checkpoint.LoadWeights(path, model) },
		func(model any) error { return checkpoint.ReadWeights(file, model) },
	} {
		target := newRun(t, 2)
		before := target.snapshot()["random"]
		require.NoError(t, load(target.model))
		assert.Equal(t, before, target.snapshot()["random"])
		assert.Equal(t, source.snapshot()["model.0.weight"], target.snapshot()["model.0.weight"])
		assert.ErrorContains(t, load(nil), "the model is nil")
	}
}

func TestATiedWeightNeedsOneName(t *testing.T) {
	type model struct{ Embedding, Head *nn.Parameter }
	saved := nn.NewParameter(tensor.FromSlice([]float32{3, 4}))
	for _, source := range []model{{Embedding: saved}, {Head: saved}} {
		for _, load := range []func(model) error{
			func(m model) error { return nn.LoadState(m, nn.State(source)) },
			func(m model) error { return checkpoint.Read(encode(t, source), m) },
		} {
			tied := nn.NewParameter(tensor.Zeros(2))
			require.NoError(t, load(model{tied, tied}))
			assert.Equal(t, []float32{3, 4}, tensor.Values[float32](tied.Value()))
			assert.ErrorContains(t, load(model{tied, nn.NewParameter(tensor.Zeros(2))}), "missing")
		}
	}
}
