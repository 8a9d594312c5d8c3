package nn_test

import (
	"math"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/backends"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

func TestAFullyMaskedRowGivesZeros(t *testing.T) {
	hidden := math.Inf(-1)
	for _, name := range []string{"cpu", "reference"} {
		backend, err := backends.Get(name)
		require.NoError(t, err)
		place, spec := tensor.Spec{Backend: backend}, tensor.Spec{Backend: backend, DType: tensor.Float64}
		for _, mask := range []nn.Mask{
			{Visible: tensor.FromSlice([]bool{true, false, false, false}, 2, 2).To(place)},
			{Bias: tensor.FromSlice([]float64{0, hidden, hidden, hidden}, 2, 2).To(place)},
			{Causal: true, Visible: tensor.FromSlice([]bool{true, false}, 2, 1).To(place)},
		} {
			m := nn.NewMultiHeadAttention(1, 1, nn.NoBias(), nn.WithSpec(spec))
			m.InProjWeight.Set(spec.Ones(3, 1))
			m.OutProj.Weight.Set(spec.Ones(1, 1))
			x := tensor.FromSlice([]float64{1, 2}, 2, 1).To(spec)
			_, grads, err := nn.Gradients(nn.Parameters(m), func(p *nn.Pass) *tensor.Tensor {
				y := m.Attend(p, x, x, x, mask)
				assert.Equal(t, []float64{1, 0}, tensor.Values[float64](y))
				assert.Equal(t, []float64{1, 0, 0, 0}, tensor.Values[float64](m.AttentionWeights(p, x, x, mask)))
				return y.Select(0, 0).Sum()
			})
			require.NoError(t, err)
			assert.Equal(t, []float64{0, 0, 1}, tensor.Values[float64](grads.Of(m.InProjWeight)))
		}
	}
}

func TestASequenceOfPaddingPassesNoGradientOfAnyOrder(t *testing.T) {
	mask := nn.Mask{Padding: tensor.FromSlice([]bool{false, true, true, true}, 2, 2)}
	energy := func(x *tensor.Tensor) *tensor.Tensor {
		return nn.ScaledDotProductAttention(x, x, x, mask).Square().Sum()
	}
	// Both queries of the first sequence copy its first value, so the energy is twice that squared.
	x := tensor.FromSlice([]float32{3, 4, 5, 6}, 2, 2, 1)
	gradient, curvature := autodiff.JVP(autodiff.Grad(energy), x, tensor.Ones(2, 2, 1))
	assert.Equal(t, []float32{12, 0, 0, 0}, tensor.Values[float32](autodiff.Grad(energy)(x)))
	assert.Equal(t, []float32{12, 0, 0, 0}, tensor.Values[float32](gradient))
	assert.Equal(t, []float32{4, 0, 0, 0}, tensor.Values[float32](curvature))
}

func TestAttentionToNoKeysGivesZeros(t *testing.T) {
	y := nn.ScaledDotProductAttention(tensor.Ones(2, 3), tensor.Ones(0, 3), tensor.Ones(0, 1), nn.Mask{Causal: true})
	assert.Equal(t, []float32{0, 0}, tensor.Values[float32](y))
}

func TestAttentionNeverHoldsAllItsScores(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes a million scores to tell")
	}
	const positions = 2048
	x := tensor.Randn(positions, 2)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	autodiff.Grad(func(x *tensor.Tensor) *tensor.Tensor {
		return nn.ScaledDotProductAttention(x, x, x, nn.Mask{Causal: true, Padding: x.Select(1, 0).GtScalar(1)}).Sum()
	})(x)
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(positions*positions*4/2))
}

func TestAttentionDropoutKeepsTheMean(t *testing.T) {
	tensor.Seed(1)
	m, x := nn.NewMultiHeadAttention(1, 1, nn.NoBias(), nn.DropoutRate(0.25)), tensor.Ones(4000, 1, 1)
	m.InProjWeight.Set(tensor.Ones(3, 1))
	m.OutProj.Weight.Set(tensor.Full(3, 1, 1))
	y := tensor.FromSlice(inTraining(t, m, x))
	assert.InDelta(t, 4, y.Max().Item(), 1e-6)
	assert.InDelta(t, 0.25, y.EqScalar(0).Mean().Item(), 0.03)
	assert.NotContains(t, inEvaluation(t, m, x), 0.0)
}

func TestTransformerDropsOutOnlyIfAsked(t *testing.T) {
	x := tensor.Randn(2, 3, 4)
	plain := nn.NewTransformerEncoderLayer(4, 2, 8)
	assert.Equal(t, inEvaluation(t, plain, x), inTraining(t, plain, x))

	dropsAll := nn.NewTransformerEncoderLayer(4, 2, 8, nn.NormFirst(), nn.DropoutRate(1))
	assert.Equal(t, tensor.Values[float64](x), inTraining(t, dropsAll, x))
	assert.NotEqual(t, tensor.Values[float64](x), inEvaluation(t, dropsAll, x))
}

func TestAnActivationMayKeepItsInput(t *testing.T) {
	var kept *tensor.Tensor
	keep := nn.Func(func(x *tensor.Tensor) *tensor.Tensor { kept = x; return x.ReLU() })
	model := nn.Sequential{nn.NewTransformerEncoderLayer(4, 2, 8, nn.Activation(keep)), nn.NewLayerNorm(4), nn.NewLinear(4, 8)}
	y := evaluated(t, func(p *nn.Pass) *tensor.Tensor { return model.Forward(p, tensor.Randn(3, 4)).Add(kept).Sum() })
	assert.False(t, math.IsNaN(y.Item()))
}
