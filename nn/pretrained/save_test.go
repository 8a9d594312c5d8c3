package pretrained_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/pretrained"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
	"github.com/adjoint-go/adjoint/tensor/tensorio"
)

// tune takes some steps towards outputs of three.
func tune(t *testing.T, m model, input *tensor.Tensor) {
	before := predict(t, m, input).SubScalar(3).Square().Mean().Item()
	opt := optim.NewAdam(nn.Parameters(m), 0.01)
	for range 3 {
		_, err := opt.Step(func(p *nn.Pass) *tensor.Tensor { return m.Forward(p.Evaluating(), input).SubScalar(3).Square().Mean() })
		require.NoError(t, err)
	}
	assert.Less(t, predict(t, m, input).SubScalar(3).Square().Mean().Item(), before)
}

// saveTunedModels tunes models in each way, checks that what they save loads again, and returns their number.
func saveTunedModels(t *testing.T, root string) int {
	halves := pretrained.WithSpec(tensor.Spec{DType: tensor.BFloat16})
	cases := []struct {
		fixture, as string
		opts        []pretrained.Option
		adapters    []string
	}{
		{"language/llama", "language/whole", nil, nil},
		{"language/llama", "language/halves", []pretrained.Option{halves}, nil},
		{"language/qwen2", "language/lora", []pretrained.Option{halves}, []string{"q_proj", "down_proj"}},
		{"language/qwen3", "language/qlora", []pretrained.Option{pretrained.Quantized(4)}, []string{"v_proj", "lm_head"}},
		{"language/gpt2", "language/gpt2-whole", nil, nil},
		{"language/gpt2", "language/gpt2-lora", nil, []string{"c_attn", "c_proj"}},
		{"language/gpt2", "language/gpt2-qlora", []pretrained.Option{pretrained.Quantized(8)}, []string{"c_attn", "c_proj"}},
		{"encoder/bert", "encoder/bert", nil, nil},
		{"encoder/bert", "classifier/bert", []pretrained.Option{pretrained.NewHead("a", "b", "c", "d")}, nil},
		{"classifier/roberta", "classifier/roberta", []pretrained.Option{pretrained.NewHead("a", "b"), pretrained.Quantized(8)}, nil},
		{"classifier/distilbert", "classifier/distilbert", nil, []string{"q_lin"}},
		{"image/vit", "image/vit", []pretrained.Option{pretrained.NewHead("a", "b")}, nil},
		{"image/resnet", "image/resnet", nil, nil},
	}
	for _, c := range cases {
		t.Run(c.as, func(t *testing.T) {
			// The model is saved over the very files that it has mapped.
			dir, source := filepath.Join(root, c.as), filepath.Join("testdata", c.fixture)
			require.NoError(t, os.CopyFS(dir, os.DirFS(source)))
			m, input := load[model](t, dir, c.opts...), inputOf(t, source)
			if c.adapters != nil {
				require.NoError(t, nn.AddLoRA(m, 2, c.adapters...))
			}
			tune(t, m, input)
			output := predict(t, m, input)
			require.NoError(t, m.Save(dir))
			assert.True(t, output.Equal(predict(t, m, input)), "saving changes nothing")
			require.NoError(t, nn.To(m, tensor.Spec{DType: tensor.Float64})) // a quantised layer then leaves its input unrounded
			output = predict(t, m, input)
			assertClose(t, output, predict(t, load[model](t, dir), input), 1e-4, "the saved model's output")
			require.NoError(t, tensorio.Write(filepath.Join(dir, "expected.safetensors"), map[string]*tensor.Tensor{"input": input, "output": output}))
		})
	}
	return len(cases)
}

func TestASavedFolderIsWholeWithoutItsSource(t *testing.T) {
	source := sentenceFolder(t, fields{"pooling_mode_cls_token": true})
	m := load[*pretrained.TextEncoder](t, source, pretrained.WithSpec(tensor.Spec{DType: tensor.BFloat16}))
	require.NoError(t, os.RemoveAll(source))
	dir := filepath.Join(t.TempDir(), "new", "encoder", "saved")
	require.NoError(t, m.Save(dir))
	assert.True(t, embed(t, m, texts).Equal(embed(t, load[*pretrained.TextEncoder](t, dir), texts)))
	assert.Equal(t, tensor.BFloat16, tensorsOf(t, dir, "model")["pooler.dense.weight"].DType())
	config, err := os.ReadFile(filepath.Join(dir, "config.json"))
	require.NoError(t, err)
	assert.Contains(t, string(config), `"dtype": "bfloat16"`)
	assert.ErrorContains(t, m.Save(filepath.Join(dir, "config.json")), "Save")
}
