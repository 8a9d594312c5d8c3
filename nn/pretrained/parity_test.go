package pretrained_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/pretrained"
	"github.com/adjoint-go/adjoint/tensor"
)

func TestFamiliesMatchTransformers(t *testing.T) { eachFolder(t, "testdata", matchTransformers) }

// One run of Python serves both directions, since most of its time goes on imports.
func TestFoldersPassToAndFromTransformers(t *testing.T) {
	t.Parallel()
	ours, theirs := t.TempDir(), t.TempDir()
	saved := saveTunedModels(t, ours)
	t.Run("with Python", func(t *testing.T) {
		assert.Len(t, strings.Fields(runScript(t, "check", ours, "options", theirs)), saved)
		eachFolder(t, theirs, matchTransformers)
	})
}

// The truth was computed in float64, and we compute in float32.
const outputTolerance, gradientTolerance = 1e-5, 1e-4

var inFloat32 = pretrained.WithSpec(tensor.Spec{DType: tensor.Float32})

func matchTransformers(t *testing.T, dir string) {
	want := tensorsOf(t, dir, "expected")
	var batch pretrained.Batch
	forward := func(m model, p *nn.Pass) *tensor.Tensor {
		switch m := m.(type) {
		case *pretrained.TextEncoder:
			return m.States(p, batch)
		case *pretrained.TextClassifier:
			return m.Logits(p, batch)
		}
		return m.Forward(p, inputOf(t, dir))
	}

	stored := load[model](t, dir)
	var err error
	switch m := stored.(type) {
	case *pretrained.LanguageModel:
		prompt := tensor.Values[int](want["input_ids"])[:5]
		assert.Equal(t, tensor.Values[int](want["greedy"]), collect(t, m.Generate(t.Context(), prompt, pretrained.MaxTokens(20))))
	case *pretrained.TextEncoder:
		present := want["attention_mask"].Unsqueeze(2)
		vectors, err := m.Embed(t.Context(), texts)
		require.NoError(t, err)
		assertClose(t, want["output"].Mul(present).Sum(1).Div(present.Sum(1)), vectors, outputTolerance, "Embed")
		batch, err = m.Tokenize(texts)
		require.NoError(t, err)
	case *pretrained.TextClassifier:
		seconds := slices.Clone(texts)
		slices.Reverse(seconds)
		seconds[1] = "a" // transformers takes an empty second text for none
		logits, err := m.ClassifyPairs(t.Context(), texts, seconds)
		require.NoError(t, err)
		assertClose(t, want["output"], logits, outputTolerance, "ClassifyPairs")
		assert.Len(t, m.Labels(), logits.Dim(1))
		batch, err = m.TokenizePairs(texts, seconds)
		require.NoError(t, err)
	case *pretrained.ImageClassifier:
		pixels, err := m.Preprocess(want["image"])
		require.NoError(t, err)
		assertClose(t, want["pixel_values"], pixels, 1e-6, "Preprocess")
		logits, err := m.Classify(t.Context(), slices.Repeat([]*tensor.Tensor{want["image"]}, 9)...)
		require.NoError(t, err)
		assertClose(t, want["output"].Expand(9, 3), logits, outputTolerance, "Classify")
		assert.Equal(t, []string{"no", "perhaps", "yes"}, m.Labels())
	}
	output, err := nn.Evaluate(func(p *nn.Pass) *tensor.Tensor { return forward(stored, p) })
	require.NoError(t, err)
	assertClose(t, want["output"], output, outputTolerance, "the output")

	m := load[model](t, dir, inFloat32)
	_, gradients, err := nn.Gradients(nn.Parameters(m), func(p *nn.Pass) *tensor.Tensor {
		return forward(m, p.Evaluating()).Mul(want["upstream"]).Sum()
	})
	require.NoError(t, err)
	state := nn.State(m)
	for name, parameter := range nn.NamedParameters(m) {
		truth := want["gradient/"+name]
		require.NotNil(t, truth, name)
		if truth.Abs().Max().Item() < 1e-6 { // a softmax ignores the keys' bias, so only rounding is left
			assert.Less(t, gradients.Of(parameter).Abs().Max().Item(), 1e-4, name)
		} else {
			assertClose(t, truth, gradients.Of(parameter), gradientTolerance, name)
		}
	}
	for name := range want {
		if name, isGradient := strings.CutPrefix(name, "gradient/"); isGradient {
			assert.Contains(t, state, name)
		}
	}
}
