package checkpoint_test

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/checkpoint"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
	"github.com/adjoint-go/adjoint/tensor/tensorio"
)

// assertOneCopy checks that load allocates little more than the size of a file.
func assertOneCopy(t *testing.T, path string, load func() error) {
	t.Helper()
	info, err := os.Stat(path)
	require.NoError(t, err)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	require.NoError(t, load())
	runtime.ReadMemStats(&after)
	assert.Less(t, float64(after.TotalAlloc-before.TotalAlloc)/float64(info.Size()), 1.1)
}

func stepOnce(t *testing.T, model *nn.Linear, step func(func(*nn.Pass) *tensor.Tensor) (*tensor.Tensor, error)) {
	t.Helper()
	_, err := step(func(p *nn.Pass) *tensor.Tensor { return p.Use(model.Weight).Square().Sum() })
	require.NoError(t, err)
}

func TestLoadingAllocatesTheFileOnce(t *testing.T) {
	model, path := nn.NewLinear(1024, 1024), filepath.Join(t.TempDir(), "run.safetensors")
	params := nn.Parameters(model)
	warm, lbfgs := optim.NewAdam(params, 0.1), optim.NewLBFGS(params, optim.MaxIterations(1))
	stepOnce(t, model, warm.Step)
	stepOnce(t, model, lbfgs.Step)
	for name, c := range map[string]struct{ saved, loaded []checkpoint.Stateful }{
		"the model alone":   {},
		"a fresh optimizer": {[]checkpoint.Stateful{warm}, []checkpoint.Stateful{optim.NewAdam(params, 0.1)}},
		"a warm optimizer":  {[]checkpoint.Stateful{warm}, []checkpoint.Stateful{warm}},
		"L-BFGS":            {[]checkpoint.Stateful{lbfgs}, []checkpoint.Stateful{lbfgs}},
	} {
		t.Run(name, func(t *testing.T) {
			file := encode(t, model, c.saved...)
			require.NoError(t, os.WriteFile(path, file, 0o600))
			assertOneCopy(t, path, func() error { return checkpoint.Load(path, model, c.loaded...) })
			assertOneCopy(t, path, func() error { return checkpoint.Read(file, model, c.loaded...) })
		})
	}
}

func TestPlainWeightsAreAllocatedOnce(t *testing.T) {
	model := nn.NewLinear(1024, 1024)
	for _, name := range []string{"weights.safetensors", "weights.npz"} {
		path := filepath.Join(t.TempDir(), name)
		require.NoError(t, tensorio.Write(path, nn.State(model)))
		assertOneCopy(t, path, func() error {
			state, err := tensorio.Read(path)
			require.NoError(t, err)
			return nn.LoadState(model, state)
		})
	}
}

// watched is a user's optimizer, whose own LoadState must be called.
type watched struct {
	*optim.Adam
	loads int
}

func (w *watched) LoadState(state map[string]*tensor.Tensor) error {
	w.loads++
	return w.Adam.LoadState(state)
}

func TestAnEmbeddedOptimizerIsLoadedThroughItsWrapper(t *testing.T) {
	opt := &watched{Adam: optim.NewAdam(nn.Parameters(nn.NewLinear(1, 1)), 0.1)}
	require.NoError(t, checkpoint.Read(encode(t, nil, opt), nil, opt))
	assert.Equal(t, 1, opt.loads)
}
