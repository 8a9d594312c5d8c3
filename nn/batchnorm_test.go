package nn_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

func TestStatisticsOfALongBatch(t *testing.T) {
	n := 1 << 22
	if testing.Short() {
		n = 1 << 17
	}
	for _, shape := range [][]int{{n, 2}, {1, 2, n / 4}} {
		norm := nn.NewBatchNorm(2, nn.Momentum(1))
		y, _, _, err := trainOnce(norm, tensor.Full(0.1, shape...), nil)
		require.NoError(t, err)
		assert.LessOrEqual(t, y.Abs().Max().Item(), 1e-4)
		assert.Equal(t, []float32{0.1, 0.1}, tensor.Values[float32](norm.RunningMean.Value()))
	}
	y, err := nn.Predict(nn.NewGroupNorm(1, 2), tensor.Full(0.1, 1, 2, n/4))
	require.NoError(t, err)
	assert.LessOrEqual(t, y.Abs().Max().Item(), 1e-4)
}

func TestALargeMeanDoesNotSwampTheVariance(t *testing.T) {
	inEachSpec(t, func(t *testing.T, spec tensor.Spec) {
		x := f64([]float64{-1, 1, -1, 1}, 1, 1, 4).AddScalar(map[tensor.DType]float64{tensor.Float32: 1e6, tensor.Float64: 1e14}[spec.DType])
		for _, m := range []nn.Module{nn.NewBatchNorm(1, nn.Epsilon(0), nn.WithSpec(spec)), nn.NewGroupNorm(1, 1, nn.Epsilon(0), nn.WithSpec(spec))} {
			y, _, _, err := trainOnce(m, x.To(spec), nil)
			require.NoError(t, err)
			assert.Equal(t, []float64{-1, 1, -1, 1}, values(y), "%T", m)
		}
	})
}

func TestBatchNormOfOneValuePerChannel(t *testing.T) {
	inEachSpec(t, func(t *testing.T, spec tensor.Spec) {
		norm := nn.NewBatchNorm(1, nn.WithSpec(spec))
		for _, shape := range [][]int{{1, 1}, {1, 1, 1}, {1, 1, 1, 1}} {
			_, _, _, err := trainOnce(norm, spec.Full(5, shape...), nil)
			require.ErrorContains(t, err, "more than one value")
		}
		y, err := nn.Predict(norm, spec.Full(5, 1, 1))
		require.NoError(t, err)
		assert.InDelta(t, 5/math.Sqrt(1+1e-5), y.Item(), 1e-6)

		y, _, _, err = trainOnce(norm, f64([]float64{1, 3}, 1, 1, 2).To(spec), nil)
		require.NoError(t, err)
		assert.InDeltaSlice(t, []float64{-0.999995, 0.999995}, values(y), 1e-7)
		assert.InDelta(t, 0.2, norm.RunningMean.Value().Item(), 1e-7)
		assert.InDelta(t, 1.1, norm.RunningVar.Value().Item(), 1e-7)
		assert.Equal(t, tensor.Int64, norm.NumBatchesTracked.Value().DType())
		assert.Equal(t, 1.0, norm.NumBatchesTracked.Value().Item())
	})
}

func TestBatchNormOfNothingKeepsItsStatistics(t *testing.T) {
	for _, shape := range [][]int{{0, 1, 2}, {0, 1}, {2, 1, 0}} {
		norm := nn.NewBatchNorm(1)
		y, _, _, err := trainOnce(norm, tensor.Zeros(shape...), nil)
		require.NoError(t, err)
		assert.Equal(t, shape, y.Shape())
		assert.Equal(t, []float64{0, 1, 0}, []float64{norm.RunningMean.Value().Item(), norm.RunningVar.Value().Item(), norm.NumBatchesTracked.Value().Item()})
	}
}

func TestAFailedStepLeavesTheStatistics(t *testing.T) {
	norm := nn.NewBatchNorm(1)
	_, err := optim.NewSGD(nn.Parameters(norm), 1).Step(func(p *nn.Pass) *tensor.Tensor {
		return norm.Forward(p, tensor.FromSlice([]float32{1, float32(math.NaN())}, 2, 1)).ReLU().Sum()
	})
	require.Error(t, err)
	assert.Equal(t, []float64{0, 1, 0}, []float64{norm.RunningMean.Value().Item(), norm.RunningVar.Value().Item(), norm.NumBatchesTracked.Value().Item()})
}

func TestBatchNormUsedTwiceInAPassCountsTwice(t *testing.T) {
	norm := nn.NewBatchNorm(1, nn.Momentum(0.5))
	_, _, _, err := trainOnce(nn.Sequential{norm, norm}, tensor.FromSlice([]float32{7, 9}, 2, 1), nil)
	require.NoError(t, err)
	assert.InDelta(t, 2, norm.RunningMean.Value().Item(), 1e-6)
	assert.Equal(t, 2.0, norm.NumBatchesTracked.Value().Item())
}

func TestChannelNormsComputeHalfFloatsInFloat32(t *testing.T) {
	for _, dtype := range []tensor.DType{tensor.Float16, tensor.BFloat16} {
		with := nn.WithSpec(tensor.Spec{DType: dtype})
		for _, m := range []nn.Module{nn.NewBatchNorm(1, with, nn.Momentum(0.01)), nn.NewGroupNorm(1, 1, with)} {
			y, _, _, err := trainOnce(m, f64([]float64{-512, 512}, 1, 1, 2).Cast(dtype), nil) // the squares overflow float16
			require.NoError(t, err)
			assert.Equal(t, dtype, y.DType())
			assert.Equal(t, []float64{-1, 1}, values(y), "%T", m)
		}
	}
}

func TestFreezing(t *testing.T) {
	tensor.Seed(2)
	linear, norm := nn.NewLinear(2, 2), nn.NewBatchNorm(2)
	model := nn.Sequential{linear, norm}
	sgd := optim.NewSGD(nn.Parameters(model), 0.1, optim.WeightDecay(0.1))
	changed := func() (names []string) {
		before := nn.State(model)
		_, err := sgd.Step(func(p *nn.Pass) *tensor.Tensor {
			return nn.MSE(model.Forward(p, tensor.Randn(4, 2)), tensor.Randn(4, 2))
		})
		require.NoError(t, err)
		for name, after := range nn.State(model) {
			if !assert.ObjectsAreEqual(values(before[name]), values(after)) {
				names = append(names, name)
			}
		}
		return names
	}
	nn.Freeze(linear)
	nn.Freeze(norm.Bias)
	assert.True(t, linear.Weight.Frozen())
	assert.ElementsMatch(t, []string{"1.weight", "1.running_mean", "1.running_var", "1.num_batches_tracked"}, changed())
	nn.FreezeStatistics(model)
	assert.Equal(t, []string{"1.weight"}, changed())
	nn.Unfreeze(model)
	assert.Len(t, changed(), 7)
}
