package pretrained_test

import (
	"context"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/pretrained"
	"github.com/adjoint-go/adjoint/tensor"
)

const modules = `[{"idx": 0, "path": "", "type": "sentence_transformers.models.Transformer"},
	{"idx": 1, "path": "1_Pooling", "type": "sentence_transformers.models.Pooling"},
	{"idx": 2, "path": "2_Normalize", "type": "sentence_transformers.models.Normalize"}]`

func sentenceFolder(t *testing.T, pooling fields) string {
	dir := copyOf(t, "encoder/bert")
	write(t, dir, "modules.json", modules)
	edit(t, dir, "1_Pooling/config.json", pooling)
	return dir
}

func embed(t *testing.T, m *pretrained.TextEncoder, texts []string) *tensor.Tensor {
	vectors, err := m.Embed(t.Context(), texts)
	require.NoError(t, err)
	return vectors
}

func TestPoolingFollowsTheFolder(t *testing.T) {
	truth := tensorsOf(t, "testdata/encoder/bert", "expected")
	type pool = func(states *tensor.Tensor, n int) *tensor.Tensor
	for name, c := range map[string]struct {
		config fields
		pool   pool
	}{
		"mean": {fields{"pooling_mode_mean_tokens": true, "pooling_mode_cls_token": false}, func(s *tensor.Tensor, _ int) *tensor.Tensor { return s.Mean(0) }},
		"last": {fields{"pooling_mode": "lasttoken"}, func(s *tensor.Tensor, n int) *tensor.Tensor { return s.Select(0, n-1) }},
		"weighted": {fields{"pooling_mode_weightedmean_tokens": true}, func(s *tensor.Tensor, n int) *tensor.Tensor {
			return s.Mul(tensor.Arange(1, float64(n+1), 1).Unsqueeze(1)).Sum(0)
		}},
		"several": {fields{"pooling_mode_mean_sqrt_len_tokens": true, "pooling_mode_max_tokens": true, "pooling_mode_cls_token": true}, func(s *tensor.Tensor, n int) *tensor.Tensor {
			return tensor.Concat(0, s.Select(0, 0), s.Max(0), s.Sum(0).DivScalar(math.Sqrt(float64(n))))
		}},
	} {
		var rows []*tensor.Tensor
		for i, n := range tensor.Values[int](truth["attention_mask"].Sum(1)) {
			row := c.pool(truth["output"].Select(0, i).Narrow(0, 0, n), n)
			rows = append(rows, row.Div(row.Norm()))
		}
		m := load[*pretrained.TextEncoder](t, sentenceFolder(t, c.config))
		assertClose(t, tensor.Stack(0, rows...), embed(t, m, texts), outputTolerance, name)
		batch, err := m.Tokenize(texts)
		require.NoError(t, err)
		padded, err := nn.Evaluate(func(p *nn.Pass) *tensor.Tensor { return m.Vectors(p, batch) })
		require.NoError(t, err)
		assertClose(t, tensor.Stack(0, rows...), padded, outputTolerance, name)
	}
}

func TestTextsAreCutLoweredAndPromptedAsTheFolderSays(t *testing.T) {
	dir := sentenceFolder(t, fields{"pooling_mode_mean_tokens": true})
	want := embed(t, load[*pretrained.TextEncoder](t, dir), []string{"the cat sat"})
	edit(t, dir, "sentence_bert_config.json", fields{"max_seq_length": 5, "do_lower_case": true})
	edit(t, dir, "config_sentence_transformers.json", fields{"default_prompt_name": "query", "prompts": fields{"query": "the "}})
	assert.True(t, want.Equal(embed(t, load[*pretrained.TextEncoder](t, dir), []string{"CAT sat on the mat"})))

	edit(t, dir, "sentence_bert_config.json", fields{"max_seq_length": 512})
	assert.Equal(t, 14, load[*pretrained.TextEncoder](t, dir).MaxLength(), "the positions are a limit too")
}

func TestAVectorDoesNotDependOnTheOtherTexts(t *testing.T) {
	m, err := pretrained.LoadTextEncoder(t.Context(), "testdata/classifier/roberta")
	require.NoError(t, err)
	const copies = 180 // more than the passes that run at once read
	assertClose(t, embed(t, m, texts).Repeat(copies, 1), embed(t, m, slices.Repeat(texts, copies)), 1e-5, "the vectors")
	assert.Equal(t, []int{0, 8}, embed(t, m, nil).Shape())

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = m.Embed(ctx, texts)
	assert.ErrorIs(t, err, context.Canceled)
}

func TestUnsupportedPoolingIsRefused(t *testing.T) {
	for cause, change := range map[string]func(dir string){
		"Dense":                 func(dir string) { write(t, dir, "modules.json", strings.Replace(modules, "s.Normalize", "s.Dense", 1)) },
		"not a file in":         func(dir string) { write(t, dir, "modules.json", strings.Replace(modules, "1_Pooling", "../bert", 1)) },
		"elsewhere/config.json": func(dir string) { write(t, dir, "modules.json", strings.Replace(modules, "1_Pooling", "elsewhere", 1)) },
		"pooling_mode is":       func(dir string) { edit(t, dir, "1_Pooling/config.json", fields{"pooling_mode": "median"}) },
		"no other mode":         func(dir string) { write(t, dir, "1_Pooling/config.json", "{}") },
	} {
		dir := sentenceFolder(t, fields{"pooling_mode_mean_tokens": true})
		change(dir)
		_, err := tryLoad(t.Context(), dir)
		assert.ErrorContains(t, err, cause)
	}
}
