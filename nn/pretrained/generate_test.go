package pretrained_test

import (
	"context"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/check/testenv"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/pretrained"
	"github.com/adjoint-go/adjoint/tensor"
)

func stories(t *testing.T, opts ...pretrained.Option) *pretrained.LanguageModel {
	m, err := pretrained.LoadLanguageModel(t.Context(), testenv.Shared(t, "data/models/stories260K"), opts...)
	require.NoError(t, err)
	return m
}

func seeded(seed uint64) pretrained.GenerateOption {
	return pretrained.WithGenerator(tensor.NewGenerator(seed))
}

func TestATrainedModelGivesTheTextOfTransformers(t *testing.T) {
	m := stories(t)
	var cases []struct {
		Prompt, Text string
		Penalty      float64
		IDs          []int
	}
	content, err := os.ReadFile("testdata/stories.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(content, &cases))
	for _, c := range cases {
		if testing.Short() {
			c.IDs = c.IDs[:10]
		}
		prompt, opts := m.Tokenizer().Encode(c.Prompt), []pretrained.GenerateOption{pretrained.MaxTokens(len(c.IDs)), pretrained.RepetitionPenalty(c.Penalty)}
		assert.Equal(t, c.IDs, collect(t, m.Generate(t.Context(), prompt, opts...)))
		if !testing.Short() {
			assert.Equal(t, c.Text, c.Prompt+strings.Join(collect(t, m.GenerateText(t.Context(), prompt, opts...)), ""))
		}
	}
}

func TestQuantisingRaisesTheCrossEntropyLittle(t *testing.T) {
	if testing.Short() {
		t.Skip("generates thousands of tokens")
	}
	t.Parallel()
	const samples, length = 24, 200
	m := stories(t)
	var all []int
	for seed := range uint64(samples) {
		opts := []pretrained.GenerateOption{pretrained.Temperature(1), pretrained.MaxTokens(length), pretrained.EndTokens(), seeded(seed)}
		all = append(append(all, 1), collect(t, m.Generate(t.Context(), []int{1}, opts...))...)
	}
	ids := tensor.FromSlice(all, samples, length+1)
	entropy := func(m *pretrained.LanguageModel) float64 {
		return nn.CrossEntropy(predict(t, m, ids.Narrow(1, 0, length)).Flatten(0, 1), ids.Narrow(1, 1, length).Flatten(0, 1)).Item()
	}
	exact := entropy(m)
	for bits, limit := range map[int]float64{8: 0.01, 4: 0.15} {
		rise := entropy(stories(t, pretrained.Quantized(bits)))/exact - 1
		t.Logf("%d bits: %.2f%%", bits, 100*rise)
		assert.Less(t, rise, limit)
		assert.NotZero(t, rise)
	}
}

func TestAStopStringEndsTheTextWhereverTokensFall(t *testing.T) {
	m := stories(t)
	prompt, limit := m.Tokenizer().Encode("Once upon a time"), pretrained.MaxTokens(12)
	text := func(opts ...pretrained.GenerateOption) string {
		return strings.Join(collect(t, m.GenerateText(t.Context(), prompt, append(opts, limit)...)), "")
	}
	whole := text()
	for at := 0; at+5 < len(whole); at += 4 {
		stop := whole[at : at+5]
		before, _, _ := strings.Cut(whole, stop)
		assert.Equal(t, before, text(pretrained.StopAt("upon", stop)))
		ids := slices.Concat(prompt, collect(t, m.Generate(t.Context(), prompt, limit, pretrained.StopAt(stop))))
		assert.Contains(t, m.Tokenizer().Decode(ids), before+stop)
		assert.NotContains(t, m.Tokenizer().Decode(ids[:len(ids)-1]), before+stop)
	}
	assert.Equal(t, whole, text(pretrained.StopAt(whole[len(whole)-3:]+"never")), "what was held back comes out at the end")
}

func TestTheCacheGivesWhatReadingAllAgainGives(t *testing.T) {
	for fixture, config := range map[string]fields{
		"language/llama": {},
		"language/qwen3": {"use_sliding_window": true, "sliding_window": 70, "layer_types": []string{"sliding_attention", "sliding_attention"}},
	} {
		dir := copyOf(t, fixture)
		config["max_position_embeddings"] = 1000
		edit(t, dir, "config.json", config)
		m := load[*pretrained.LanguageModel](t, dir)
		prompt := tensor.Values[int](tensor.Spec{Generator: tensor.NewGenerator(1)}.RandInt(0, 16, 530)) // more than one pass reads
		got := collect(t, m.Generate(t.Context(), prompt, pretrained.MaxTokens(8), pretrained.EndTokens()))
		logits := predict(t, m, tensor.FromSlice(slices.Concat(prompt, got), 1, 538))
		assert.Equal(t, tensor.Values[int](logits.ArgMax(2))[529:537], got)
	}
}

func TestACacheChangesNoText(t *testing.T) {
	m, other := load[*pretrained.LanguageModel](t, "testdata/language/qwen2"), load[*pretrained.LanguageModel](t, "testdata/language/qwen3")
	var cache pretrained.Cache
	check := func(m *pretrained.LanguageModel, prompt ...int) []int {
		generate := func(c *pretrained.Cache) []int {
			return collect(t, m.Generate(t.Context(), prompt, pretrained.WithCache(c), pretrained.MaxTokens(12), pretrained.Temperature(1), pretrained.RepetitionPenalty(2), seeded(1)))
		}
		got := generate(&cache)
		assert.Equal(t, generate(nil), got)
		return append(prompt, got...)
	}
	text := check(m, 1, 2, 3, 4, 5, 6)
	check(m, append(text, 7, 8)...)
	check(m, 1, 2, 3, 4, 5, 6)
	check(m, 1, 2, 3, 9, 5, 6)
	check(other, text...)
	check(m, text...)
	for _, p := range nn.Parameters(m) {
		p.Set(p.Value().Flip(0))
	}
	check(m, text...)
}

func TestGoroutinesShareAModel(t *testing.T) {
	m := load[*pretrained.LanguageModel](t, "testdata/language/qwen2")
	shared := new(pretrained.Cache)
	sample := func(seed int) []int {
		ids, err := drain(m.Generate(t.Context(), []int{1, seed}, pretrained.Temperature(1), pretrained.MaxTokens(12), seeded(uint64(seed)), pretrained.WithCache(shared)))
		assert.NoError(t, err)
		return ids
	}
	together := make([][]int, 8)
	var group sync.WaitGroup
	for seed := range together {
		group.Go(func() { together[seed] = sample(seed) })
	}
	group.Wait()
	for seed := range together {
		assert.Equal(t, sample(seed), together[seed])
	}
	assert.NotEqual(t, together[0], together[1])
}

func TestGenerationEnds(t *testing.T) {
	m, endless := load[*pretrained.LanguageModel](t, "testdata/language/gpt2"), pretrained.EndTokens()
	all := collect(t, m.Generate(t.Context(), []int{1, 5}, endless))
	assert.Len(t, all, 30, "when the positions run out")
	got, err := drain(m.Generate(t.Context(), []int{1, 5}, endless, pretrained.MaxTokens(31)))
	assert.Equal(t, all, got)
	assert.ErrorIs(t, err, pretrained.ErrTooLong)
	assert.Equal(t, all[:1], collect(t, m.Generate(t.Context(), []int{1, 5}, pretrained.EndTokens(99, all[0]))))
	assert.Len(t, collect(t, m.Generate(t.Context(), make([]int, 32), pretrained.MaxTokens(1))), 1)
	assert.Empty(t, collect(t, m.Generate(t.Context(), []int{1}, pretrained.MaxTokens(0))))
	for range m.Generate(t.Context(), []int{1}, endless, pretrained.MaxTokens(99)) {
		break // the runtime panics if more follows
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var errs []error
	for _, err := range m.Generate(ctx, []int{1}, endless) {
		errs = append(errs, err)
		cancel()
	}
	require.Len(t, errs, 2)
	assert.ErrorIs(t, errs[1], context.Canceled)
}

func TestTheFolderSetsTheDefaults(t *testing.T) {
	dir := copyOf(t, "language/qwen2")
	generate := func(opts ...pretrained.GenerateOption) ([]int, error) {
		return drain(load[*pretrained.LanguageModel](t, dir).Generate(t.Context(), []int{1}, append(opts, seeded(1))...))
	}
	want, err := generate(pretrained.Temperature(2), pretrained.TopK(5), pretrained.TopP(0.9), pretrained.RepetitionPenalty(1.5), pretrained.MaxTokens(20))
	require.NoError(t, err)
	greedy, err := generate(pretrained.MaxTokens(20))
	require.NoError(t, err)
	require.NotEqual(t, greedy, want)

	edit(t, dir, "generation_config.json", fields{"do_sample": true, "temperature": 2, "top_k": 5, "top_p": 0.9, "repetition_penalty": 1.5, "max_new_tokens": 20})
	got, _ := generate()
	assert.Equal(t, want, got)
	got, _ = generate(pretrained.Greedy(), pretrained.RepetitionPenalty(1))
	assert.Equal(t, greedy, got)

	edit(t, dir, "generation_config.json", fields{"num_beams": 4})
	_, err = generate()
	assert.ErrorContains(t, err, "num_beams")
	got, _ = generate(pretrained.NoModelDefaults(), pretrained.MaxTokens(20))
	assert.Equal(t, greedy, got)
}

func TestBadRequestsAreRefused(t *testing.T) {
	m := load[*pretrained.LanguageModel](t, "testdata/language/llama")
	for cause, opt := range map[string]pretrained.GenerateOption{
		"MaxTokens": pretrained.MaxTokens(-1), "Temperature": pretrained.Temperature(math.NaN()), "TopK": pretrained.TopK(-1), "TopP": pretrained.TopP(1.5),
		"RepetitionPenalty": pretrained.RepetitionPenalty(0), "StopAt": pretrained.StopAt(""), "tokenizer.json": pretrained.StopAt("."),
	} {
		_, err := drain(m.Generate(t.Context(), []int{1}, opt))
		assert.ErrorContains(t, err, cause)
	}
	for cause, prompt := range map[string][]int{"no tokens": nil, "vocabulary": {1, 16}, "too long": make([]int, 65)} {
		_, err := drain(m.Generate(t.Context(), prompt))
		assert.ErrorContains(t, err, cause)
	}
	nn.InitConstant(nn.Parameters(m)[0], math.NaN())
	_, err := drain(m.Generate(t.Context(), []int{1}))
	assert.ErrorContains(t, err, "not finite")
}

func TestChatsFollowTheTemplate(t *testing.T) {
	dir, messages := copyOf(t, "language/qwen2"), []pretrained.Message{{Role: "user", Content: "a cat"}}
	words, err := os.ReadFile("testdata/encoder/bert/tokenizer.json")
	require.NoError(t, err)
	write(t, dir, "tokenizer.json", string(words))
	_, err = drain(load[*pretrained.LanguageModel](t, dir).Chat(t.Context(), messages))
	assert.ErrorIs(t, err, pretrained.ErrNoChatTemplate)

	write(t, dir, "chat_template.jinja", "{% for m in messages %}{{ m.content }} on {% endfor %}{% if add_generation_prompt %}the {{ animal }}{% endif %}")
	saved := filepath.Join(t.TempDir(), "language", "saved")
	require.NoError(t, load[model](t, dir).Save(saved))
	m := load[*pretrained.LanguageModel](t, saved)
	animal := pretrained.TemplateVariables(fields{"animal": "dog"})
	prompt, err := m.EncodeChat(messages, animal)
	require.NoError(t, err)
	assert.Equal(t, []int{6, 7, 11, 5, 8}, prompt)
	limit := pretrained.MaxTokens(5)
	assert.Equal(t, collect(t, m.GenerateText(t.Context(), prompt, limit)), collect(t, m.Chat(t.Context(), messages, limit, animal)))
}
