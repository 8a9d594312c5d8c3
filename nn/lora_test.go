package nn_test

import (
	"bytes"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff/gradcheck"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/checkpoint"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

func trainedNames(model any) (names []string) {
	for name, p := range nn.NamedParameters(model) {
		if !p.Frozen() {
			names = append(names, name)
		}
	}
	return names
}

// tune fits a model's output to ones.
func tune(t *testing.T, m nn.Module, x *tensor.Tensor) {
	t.Helper()
	step := optim.Compile(optim.NewAdam(nn.Parameters(m), 0.02), func(p *nn.Pass, batch ...*tensor.Tensor) *tensor.Tensor {
		return m.Forward(p.Evaluating(), batch[0]).SubScalar(1).Square().Mean()
	})
	var losses []float64
	for range 40 {
		loss, err := step(x)
		require.NoError(t, err)
		losses = append(losses, loss.Item())
	}
	assert.Less(t, losses[39], losses[0]/2)
}

func TestLoRATrainsAdaptersAloneAndMerges(t *testing.T) {
	m, x := newOwnNet(1, 2), doubles(2).Randn(6, 3)
	nn.Freeze(m)
	fast, before, untuned := nn.Compile(m), stateValues(m), predicted(t, m, x)
	for range 3 {
		predicted(t, fast, x) // the adapters must not go unnoticed by this trace
	}
	require.NoError(t, nn.AddLoRA(m, 2, "body.0"))
	require.NoError(t, nn.AddLoRA(m, 3, "head"))
	assert.Equal(t, []string{"body.0.lora_A.weight", "body.0.lora_B.weight", "head.lora_A.weight", "head.lora_B.weight"}, trainedNames(m))
	assert.Equal(t, untuned, predicted(t, m, x))

	tune(t, m, x)
	assert.Subset(t, stateValues(m), before)
	gradcheck.AssertModel(t, m, func(p *nn.Pass) *tensor.Tensor { return nn.Recompute{Module: m}.Forward(p, x).Sin().Sum() })
	tuned, state := predicted(t, m, x), nn.State(m)
	assert.InDeltaSlice(t, tuned, predicted(t, fast, x), 1e-12)

	var file bytes.Buffer
	require.NoError(t, checkpoint.Write(&file, m))
	restored := newOwnNet(7, 2)
	require.NoError(t, nn.AddLoRA(restored, 2, "body.0"))
	require.NoError(t, nn.AddLoRA(restored, 3, "head"))
	require.NoError(t, checkpoint.ReadWeights(file.Bytes(), restored))
	assert.Equal(t, tuned, predicted(t, restored, x))

	require.NoError(t, nn.MergeLoRA(m))
	require.NoError(t, nn.MergeLoRA(m))
	assert.ElementsMatch(t, slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(nn.State(m))))
	want := state["head.weight"].Add(state["head.lora_B.weight"].MatMul(state["head.lora_A.weight"]))
	assert.InDeltaSlice(t, values(want), values(m.Head.Weight.Value()), 1e-15)
	assert.InDeltaSlice(t, tuned, predicted(t, m, x), 1e-12)
	assert.InDeltaSlice(t, tuned, predicted(t, fast, x), 1e-12)
}

func TestLoRAOverHalfWeights(t *testing.T) {
	half := tensor.Spec{DType: tensor.BFloat16, Generator: tensor.NewGenerator(1)}
	l, x := nn.NewLinear(8, 4, nn.WithSpec(half)), half.Randn(4, 8)
	require.NoError(t, nn.AddLoRA(l, 2, ""))
	assert.Equal(t, tensor.Float32, nn.State(l)["lora_B.weight"].DType())
	tune(t, l, x)
	y, err := nn.Predict(l, x)
	require.NoError(t, err)
	require.NoError(t, nn.MergeLoRA(l))
	assert.Equal(t, tensor.BFloat16, y.DType())
	assert.Equal(t, tensor.BFloat16, l.Weight.Value().DType())
	assert.InDeltaSlice(t, values(y), predicted(t, l, x), 0x1p-5)
}

func TestLoRARefusalsChangeNothing(t *testing.T) {
	embedding := nn.NewEmbedding(5, 4)
	m := struct {
		Embed         *nn.Embedding
		QProj, LMHead *nn.Linear
	}{embedding, nn.NewLinear(4, 4), &nn.Linear{Weight: embedding.Weight}}
	before := trainedNames(m)
	require.ErrorContains(t, nn.AddLoRA(m, 0, "q_proj"), "rank must be positive")
	require.ErrorContains(t, nn.AddLoRA(m, 2), `end in ["lm_head" "q_proj"]`)
	require.ErrorContains(t, nn.AddLoRA(m, 2, "q_proj", "v_proj"), `ends in "v_proj"`)
	require.ErrorContains(t, nn.AddLoRA(m, 2, "q_proj", "lm_head"), `is also "embed.weight"`)
	require.ErrorContains(t, nn.AddLoRA(nil, 2, "q_proj"), "no Linear")
	assert.Equal(t, before, trainedNames(m))
	require.NoError(t, nn.AddLoRA(m, 2, "proj"))
	require.ErrorContains(t, nn.AddLoRA(m, 2, "q_proj"), "has an adapter already")
}
