package optim_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

var halves = []tensor.DType{tensor.BFloat16, tensor.Float16}

func descend(t *testing.T, opt optim.Optimizer, steps int) {
	t.Helper()
	for range steps {
		_, err := opt.Step(func(p *nn.Pass) *tensor.Tensor { return p.Use(opt.Parameters()[0]).Sum() })
		require.NoError(t, err)
	}
}

func TestHalfParametersKeepUpdatesBelowTheirResolution(t *testing.T) {
	plain := func(_ int, rate float64, value, gradient *tensor.Tensor, _ []*tensor.Tensor) (*tensor.Tensor, []*tensor.Tensor) {
		return value.Sub(gradient.MulScalar(rate)), nil
	}
	for name, build := range map[string]func([]*nn.Parameter) optim.Optimizer{
		"Adam": func(p []*nn.Parameter) optim.Optimizer { return optim.NewAdam(p, 1.0/8192) },
		"SGD":  func(p []*nn.Parameter) optim.Optimizer { return optim.NewSGD(p, 1.0/8192) },
		"own":  func(p []*nn.Parameter) optim.Optimizer { return optim.New("plain", p, 1.0/8192, 0, plain) },
	} {
		for _, dtype := range halves {
			w := nn.NewParameter(tensor.Spec{DType: dtype}.Ones(5))
			opt := build([]*nn.Parameter{w})
			descend(t, opt, 509)
			resumed := build([]*nn.Parameter{w})
			require.NoError(t, resumed.LoadState(opt.State()))
			w.Set(w.Value()) // as a checkpoint's model would
			descend(t, resumed, 515)
			assert.Equal(t, dtype, w.Value().DType())
			assert.Equal(t, 0.875, w.Value().Max().Item(), name, dtype)
			assert.InDelta(t, 0.875, resumed.State()["0.master"].Max().Item(), 1e-5, name, dtype)
		}
	}
}

func TestAHalfParameterThatIsSetOverridesItsMaster(t *testing.T) {
	spec := tensor.Spec{DType: tensor.BFloat16}
	w := nn.NewParameter(spec.Ones(2))
	opt := optim.NewSGD([]*nn.Parameter{w}, 1.0/8192)
	descend(t, opt, 2)
	w.Set(tensor.FromSlice([]float32{1, 5}).To(spec))
	descend(t, opt, 1)
	assert.Equal(t, []float32{1 - 3.0/8192, 5 - 1.0/8192}, tensor.Values[float32](opt.State()["0.master"]))

	released := opt.State()
	delete(released, "0.master")
	require.NoError(t, opt.LoadState(released))
	descend(t, opt, 1)
	assert.Equal(t, []float32{1 - 1.0/8192, 5 - 1.0/8192}, tensor.Values[float32](opt.State()["0.master"]))

	require.NoError(t, nn.To(w, tensor.Spec{DType: tensor.Float32}))
	descend(t, opt, 1)
	assert.NotContains(t, opt.State(), "0.master")
}

func TestSparseStepsOfAHalfTableKeepSmallUpdates(t *testing.T) {
	table := nn.NewEmbedding(40, 3, nn.WithSpec(tensor.Spec{DType: tensor.BFloat16}), nn.SparseGradient())
	table.Weight.Set(tensor.Ones(40, 3))
	opt := optim.NewAdam(nn.Parameters(table), 1.0/2048)
	for range 256 {
		_, err := opt.Step(func(p *nn.Pass) *tensor.Tensor { return table.Forward(p, tensor.FromSlice([]int64{7})).Sum() })
		require.NoError(t, err)
	}
	rows := tensor.Values[float32](table.Weight.Value())
	assert.Equal(t, []float32{1, 0.875, 0.875, 0.875, 1}, rows[20:25])
}

func TestGradientsOfHalfValuesAreSummedInFloat32(t *testing.T) {
	const uses = 3072 // a bfloat16 sum of ones stops at 256, and a float16 one at 2,048
	for name, use := range map[string]func(*tensor.Tensor) *tensor.Tensor{
		"whole": func(x *tensor.Tensor) *tensor.Tensor { return x.Sum() },
		"part":  func(x *tensor.Tensor) *tensor.Tensor { return x.Narrow(0, 0, 1).Sum() },
	} {
		loss := func(xs ...*tensor.Tensor) *tensor.Tensor {
			x, sum := xs[0].Abs(), tensor.Zeros()
			for range uses {
				sum = sum.Add(use(x).Cast(tensor.Float32))
			}
			return sum
		}
		for _, dtype := range halves {
			_, gradients := autodiff.ValueAndGrad(loss, tensor.Spec{DType: dtype}.Ones(2))
			assert.Equal(t, dtype, gradients[0].DType())
			assert.Equal(t, float32(uses), tensor.Values[float32](gradients[0])[0], name, dtype)
		}
	}
}

func TestRunningStatisticsOfAHalfModelStayFloat32(t *testing.T) {
	spec := tensor.Spec{DType: tensor.BFloat16}
	converted := nn.NewBatchNorm(1, nn.Momentum(0.01))
	require.NoError(t, nn.To(converted, spec))
	for _, layer := range []*nn.BatchNorm{converted, nn.NewBatchNorm(1, nn.Momentum(0.01), nn.WithSpec(spec))} {
		x := tensor.FromSlice([]float32{99, 101}, 2, 1).To(spec)
		for range 1200 {
			_, _, err := nn.Gradients(nn.Parameters(layer), func(p *nn.Pass) *tensor.Tensor { return layer.Forward(p, x).Sum() })
			require.NoError(t, err)
		}
		for name, value := range nn.State(layer) {
			assert.Equal(t, strings.HasPrefix(name, "running"), value.DType() == tensor.Float32, name)
		}
		assert.InDelta(t, 100, nn.State(layer)["running_mean"].Item(), 0.01)
		y, err := nn.Predict(layer, x)
		require.NoError(t, err)
		assert.Equal(t, tensor.BFloat16, y.DType())
	}
}
