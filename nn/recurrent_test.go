package nn_test

import (
	"math"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff/gradcheck"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

func evaluated(t *testing.T, f func(p *nn.Pass) *tensor.Tensor) *tensor.Tensor {
	t.Helper()
	y, err := nn.Evaluate(f)
	require.NoError(t, err)
	return y
}

// inTraining returns a model's output in training mode.
func inTraining(t *testing.T, m nn.Module, x *tensor.Tensor) (y []float64) {
	t.Helper()
	_, _, err := nn.Gradients(nn.Parameters(m), func(p *nn.Pass) *tensor.Tensor {
		out := m.Forward(p, x)
		y = tensor.Values[float64](out)
		return out.Sum()
	})
	require.NoError(t, err)
	return y
}

func inEvaluation(t *testing.T, m nn.Module, x *tensor.Tensor) []float64 {
	t.Helper()
	return tensor.Values[float64](evaluated(t, func(p *nn.Pass) *tensor.Tensor { return m.Forward(p, x) }))
}

func sequenceModels() map[string]nn.Module {
	return map[string]nn.Module{
		"rnn": nn.NewRNN(8, 8), "gru": nn.NewGRU(8, 4, nn.Bidirectional()), "lstm": nn.NewLSTM(8, 8, nn.Layers(2), nn.DropoutRate(0.1)),
		"rms": nn.NewRMSNorm(8), "encoder": nn.NewTransformerEncoderLayer(8, 2, 16, nn.Causal(), nn.DropoutRate(0.1)),
	}
}

func TestLSTMGoesOnFromItsState(t *testing.T) {
	lstm, x := nn.NewLSTM(3, 5, nn.Layers(2)), tensor.Randn(2, 7, 3)
	var state, memory *tensor.Tensor
	var parts tensorList
	for _, part := range []*tensor.Tensor{x.Narrow(1, 0, 3), x.Narrow(1, 3, 4)} {
		parts = append(parts, evaluated(t, func(p *nn.Pass) *tensor.Tensor {
			y, lastState, lastMemory := lstm.Run(p, part, state, memory)
			state, memory = lastState.Detach(), lastMemory.Detach()
			return y
		}))
	}
	assert.InDeltaSlice(t, inEvaluation(t, lstm, x), tensor.Values[float64](tensor.Concat(1, parts...)), 1e-6)
}

func TestLSTMLearnsFromItsLastMemoryAlone(t *testing.T) {
	double := tensor.Spec{DType: tensor.Float64}
	lstm, x := nn.NewLSTM(2, 2, nn.Bidirectional(), nn.WithSpec(double)), double.Randn(2, 3, 2)
	gradcheck.AssertModel(t, lstm, func(p *nn.Pass) *tensor.Tensor {
		_, _, memory := lstm.Run(p, x, nil, nil)
		return memory.Square().Sum()
	})
}

func TestRecurrentDropoutActsBetweenLayersInTraining(t *testing.T) {
	x := tensor.Randn(2, 4, 3)
	single := nn.NewGRU(3, 3, nn.DropoutRate(1))
	assert.Equal(t, inEvaluation(t, single, x), inTraining(t, single, x))

	stacked := nn.NewGRU(3, 3, nn.Layers(2), nn.DropoutRate(1), nn.NoBias())
	assert.Equal(t, make([]float64, 24), inTraining(t, stacked, x))
	assert.NotContains(t, inEvaluation(t, stacked, x), 0.0)
}

func TestSaturatedGatesStayFinite(t *testing.T) {
	x := tensor.FromSlice([]float32{1e30, -1e30, 200, -200}, 1, 4, 1)
	for _, m := range []nn.Module{nn.NewRNN(1, 3), nn.NewGRU(1, 3), nn.NewLSTM(1, 3)} {
		for _, y := range inTraining(t, m, x) {
			assert.LessOrEqual(t, math.Abs(y), 1.0)
		}
	}
}

func TestSequenceLayersPassNaNOn(t *testing.T) {
	x := tensor.Concat(2, tensor.Full(math.NaN(), 1, 1, 1), tensor.Ones(1, 1, 7))
	for name, m := range sequenceModels() {
		assert.True(t, math.IsNaN(inEvaluation(t, m, x)[1]), name)
	}
}

func TestSequenceLayersTakeEmptyBatchesAndHalfFloats(t *testing.T) {
	x := tensor.Randn(2, 3, 8)
	for name, m := range sequenceModels() {
		assert.Empty(t, inTraining(t, m, tensor.Zeros(0, 3, 8)), name)
		want := inEvaluation(t, m, x)
		require.NoError(t, nn.To(m, tensor.Spec{DType: tensor.Float16}))
		y, err := nn.Predict(m, x.Cast(tensor.Float16))
		require.NoError(t, err, name)
		assert.Equal(t, tensor.Float16, y.DType(), name)
		assert.InDeltaSlice(t, want, tensor.Values[float64](y), 0.02, name)
		assert.Len(t, inTraining(t, m, x.Cast(tensor.Float16)), len(want), name)
	}
}

func TestWarmSequenceStepsTakeNoStorageAndNoFallback(t *testing.T) {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("under the race detector a sync.Pool drops what it is given")
	}
	const batch, steps = 256, 32
	tokens, backend := tensor.RandInt(0, 5, batch, steps), tensor.Zeros().Spec().Backend
	for name, m := range sequenceModels() {
		model := nn.Sequential{nn.NewEmbedding(5, 8, nn.PaddingIndex(0)), m}
		opt, fallbacks := optim.NewAdam(nn.Parameters(model), 1e-3), backend.Fallbacks()
		least := uint64(math.MaxUint64) // the collector may empty a sync.Pool during any one step
		for i := 0; i < 50 && least >= batch*steps*8*4/2; i++ {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := opt.Step(func(p *nn.Pass) *tensor.Tensor { return model.Forward(p, tokens).Square().Mean() })
			runtime.ReadMemStats(&after)
			require.NoError(t, err)
			least = min(least, after.TotalAlloc-before.TotalAlloc)
		}
		assert.Less(t, least, uint64(batch*steps*8*4/2), "%s allocates half an activation or more", name)
		assert.Equal(t, fallbacks, backend.Fallbacks(), name)
	}
}

func TestSequenceLayersStartAsInPyTorch(t *testing.T) {
	tensor.Seed(1)
	const width = 64
	state := nn.State(map[string]any{
		"lstm": nn.NewLSTM(100, width), "layer": nn.NewTransformerEncoderLayer(width, 2, 256),
		"split": nn.NewMultiHeadAttention(width, 2, nn.KeyValueWidths(32, width)), "table": nn.NewEmbedding(100, width, nn.PaddingIndex(-2)),
	})
	for name, bound := range map[string]float64{
		"lstm.weight_ih_l0": 0.125, "lstm.weight_hh_l0": 0.125, "lstm.bias_hh_l0": 0.125,
		"layer.self_attn.in_proj_weight": math.Sqrt(6.0 / 256), "layer.self_attn.in_proj_bias": 0,
		"layer.self_attn.out_proj.weight": 0.125, "layer.self_attn.out_proj.bias": 0,
		"layer.linear1.bias": 0.125, "layer.linear2.weight": 0.0625, "layer.norm1.bias": 0, "split.k_proj_weight": 0.25,
	} {
		assert.InDelta(t, bound, state[name].Max().Item(), 0.05*bound, name)
		assert.InDelta(t, -bound, state[name].Min().Item(), 0.05*bound, name)
	}
	assert.InDelta(t, 1, state["table.weight"].Std().Item(), 0.05)
	assert.Equal(t, make([]float64, width), tensor.Values[float64](state["table.weight"].Select(0, 98)))
}

func TestLayerNormKeepsASmallSpreadAndAHugeOne(t *testing.T) {
	x := tensor.FromSlice([]float32{1 << 23, 1<<23 + 1, 3e30, -3e30}, 2, 2)
	assert.InDeltaSlice(t, []float64{-1, 1, 1, -1}, inEvaluation(t, nn.NewLayerNorm(2, nn.Epsilon(0)), x), 1e-6)
}

func TestSequenceLayersRefuseMisuse(t *testing.T) {
	x := tensor.Zeros(2, 3, 4)
	forward := func(m nn.Module, x *tensor.Tensor) func(*nn.Pass) { return func(p *nn.Pass) { m.Forward(p, x) } }
	masked := func(mask nn.Mask) func(*nn.Pass) {
		return func(p *nn.Pass) { nn.NewMultiHeadAttention(4, 2).Attend(p, x, x, x, mask) }
	}
	incomplete := nn.NewGRU(4, 4)
	delete(incomplete.Weights, "bias_hh_l0")
	for want, misuse := range map[string]func(*nn.Pass){
		"index 5, at position 1, is out of range [0, 5)": forward(nn.NewEmbedding(5, 2), tensor.FromSlice([]int{0, 5})),
		"the indices are float32, not integers":          forward(nn.NewEmbedding(5, 2), x),
		"PaddingIndex 5 is out of range":                 func(*nn.Pass) { nn.NewEmbedding(5, 2, nn.PaddingIndex(5)) },
		"last dims must be [2 4]":                        forward(nn.NewLayerNorm(4, nn.LeadingDims(2)), x),
		"must be [batch, steps, 5]":                      forward(nn.NewLSTM(5, 2), x),
		"at least one step":                              forward(nn.NewLSTM(4, 2), tensor.Zeros(2, 0, 4)),
		"the memory must have the shape [1 2 5]":         func(p *nn.Pass) { nn.NewLSTM(4, 5).Run(p, x, nil, tensor.Zeros(2, 1, 5)) },
		`Weights must hold "bias_hh_l0"`:                 forward(incomplete, x),
		"must come from NewRNN":                          forward(&nn.LSTM{}, x),
		"Layers must be positive":                        func(*nn.Pass) { nn.NewGRU(1, 1, nn.Layers(0)) },
		"must be Tanh or ReLU":                           func(*nn.Pass) { nn.NewRNN(1, 1, nn.Activation(nn.GELU{})) },
		"DropoutRate must be in [0, 1]":                  func(*nn.Pass) { nn.NewLSTM(1, 1, nn.DropoutRate(2)) },
		"3 heads do not divide the width 4":              func(*nn.Pass) { nn.NewTransformerEncoderLayer(4, 3, 8) },
		"queries must be [batch, positions, 6]":          forward(nn.NewTransformerEncoderLayer(6, 3, 8), x),
		"differ in their batch":                          func(p *nn.Pass) { nn.NewMultiHeadAttention(4, 1).Attend(p, x.Narrow(0, 0, 1), x, x, nn.Mask{}) },
		"there are 3 keys and 2 values":                  func(*nn.Pass) { nn.ScaledDotProductAttention(x, x, x.Narrow(1, 0, 2), nn.Mask{}) },
		"have 4 features and the keys 3":                 func(*nn.Pass) { nn.ScaledDotProductAttention(x, x.Narrow(2, 0, 3), x, nn.Mask{}) },
		"Padding is float32, not bool":                   masked(nn.Mask{Padding: tensor.Zeros(2, 3)}),
		"Padding must be [batch, keys]":                  masked(nn.Mask{Padding: tensor.Zeros(3, 2).EqScalar(1)}),
		"Bias is bool, not a float":                      masked(nn.Mask{Bias: tensor.Zeros(3, 3).EqScalar(1)}),
		"Visible does not fit the scores [2 2 3 3]":      masked(nn.Mask{Visible: tensor.Zeros(3, 4).EqScalar(1)}),
		"would be ambiguous":                             masked(nn.Mask{Bias: tensor.Zeros(2, 3, 3)}),
	} {
		_, err := nn.Evaluate(func(p *nn.Pass) *tensor.Tensor { misuse(p); return x })
		assert.ErrorContains(t, err, want)
	}
}
