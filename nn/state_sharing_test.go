package nn_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

func TestTrainingLeavesALoadedStateAlone(t *testing.T) {
	for name, loaded := range map[string]*tensor.Tensor{
		"whole":      tensor.FromSlice([]float32{1, 2, 3, 4}, 2, 2),
		"transposed": tensor.FromSlice([]float32{1, 3, 2, 4}, 2, 2).T(),
		"a part":     tensor.FromSlice([]float32{0, 0, 1, 2, 3, 4}, 3, 2).Narrow(0, 1, 2),
	} {
		model := []*nn.Parameter{nn.NewParameter(tensor.Zeros(2, 2)), nn.NewParameter(tensor.Zeros(2, 2))}
		require.NoError(t, nn.LoadState(model, map[string]*tensor.Tensor{"0": loaded, "1": loaded}))
		opt := optim.NewSGD(model[:1], 1)
		for range 2 {
			_, err := opt.Step(func(p *nn.Pass) *tensor.Tensor { return p.Use(model[0]).Sum() })
			require.NoError(t, err)
		}
		assert.Equal(t, []float32{-1, 0, 1, 2}, tensor.Values[float32](model[0].Value()), name)
		assert.Equal(t, []float32{1, 2, 3, 4}, tensor.Values[float32](model[1].Value()), name)
		assert.Equal(t, []float32{1, 2, 3, 4}, tensor.Values[float32](loaded), name)
	}
}

func TestAStateLoadedInsideAPassOutlivesIt(t *testing.T) {
	const size = 1024
	source := nn.NewParameter(tensor.Ones(size))
	model := []*nn.Parameter{nn.NewParameter(tensor.Zeros(size)), nn.NewParameter(tensor.Zeros(size))}
	_, err := optim.NewSGD(nn.Parameters(source), 1).Step(func(p *nn.Pass) *tensor.Tensor {
		w := p.Use(source)
		require.NoError(t, nn.LoadState(model, map[string]*tensor.Tensor{"0": w, "1": w.MulScalar(2)}))
		return w.Sum()
	})
	require.NoError(t, err)
	assert.Zero(t, source.Value().Sum().Item())
	assert.EqualValues(t, size, model[0].Value().Sum().Item())
	assert.EqualValues(t, 2*size, model[1].Value().Sum().Item())
}
