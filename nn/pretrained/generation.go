package pretrained

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/adjoint-go/adjoint/nn/pretrained/internal/folder"
	"github.com/adjoint-go/adjoint/nn/pretrained/internal/sample"
	"github.com/adjoint-go/adjoint/tensor"
)

// GenerateOption changes how tokens are generated. The defaults are those of the model's
// generation_config.json, and a later option overrides an earlier one.
type GenerateOption func(*generation)

type generation struct {
	sample.Settings
	sampling  bool
	maxTokens *int
	endTokens []int
	stops     []string
	variables map[string]any
	cache     *Cache

	// What the folder asks for and is not supported: in any case, and when sampling.
	unsupported, unsupportedSampling error
}

// MaxTokens ends the text after n new tokens at the latest.
func MaxTokens(n int) GenerateOption { return func(g *generation) { g.maxTokens = &n } }

// Greedy takes the likeliest token at each step.
func Greedy() GenerateOption { return func(g *generation) { g.sampling = false } }

// Temperature samples, with the logits divided by t. Below 1 that favours likely tokens, and 0 is Greedy.
func Temperature(t float64) GenerateOption {
	return func(g *generation) { g.sampling, g.Temperature = true, t }
}

// TopK samples among the k likeliest tokens, or among all if k is 0.
func TopK(k int) GenerateOption { return func(g *generation) { g.sampling, g.TopK = true, k } }

// TopP samples among the fewest tokens that together have the probability p.
func TopP(p float64) GenerateOption { return func(g *generation) { g.sampling, g.TopP = true, p } }

// RepetitionPenalty makes each token of the prompt and of the text so far less likely, if it is above 1:
// a positive logit is divided by it, and a negative one multiplied.
func RepetitionPenalty(penalty float64) GenerateOption {
	return func(g *generation) { g.RepetitionPenalty = penalty }
}

// WithGenerator draws from g and not from the shared stream, so that a text repeats whatever else is running.
func WithGenerator(g *tensor.Generator) GenerateOption {
	return func(s *generation) { s.Generator = g }
}

// StopAt ends the text when what has been generated contains one of these strings.
func StopAt(texts ...string) GenerateOption { return func(g *generation) { g.stops = texts } }

// EndTokens replaces the tokens that end a text. With none, only the other limits end it.
func EndTokens(ids ...int) GenerateOption { return func(g *generation) { g.endTokens = ids } }

// TemplateVariables gives a chat template further values, as JSON has them, such as false for Qwen3's "enable_thinking".
func TemplateVariables(values map[string]any) GenerateOption {
	return func(g *generation) { g.variables = values }
}

// NoModelDefaults drops the settings of the model's folder, apart from its end tokens. Give it first.
// Generation is then greedy, unless a later option asks for sampling.
func NoModelDefaults() GenerateOption {
	return func(g *generation) { *g = generation{Settings: plainSampling, endTokens: g.endTokens} }
}

var plainSampling = sample.Settings{RepetitionPenalty: 1, Temperature: 1, TopP: 1}

func readGeneration(f *folder.Folder, config *folder.Settings) (generation, error) {
	s, err := f.Settings("generation_config.json")
	if err != nil {
		return generation{}, err
	}
	var family []int
	if !config.IsNull("eos_token_id") {
		family = map[string][]int{"llama": {2}, "gpt2": {50256}}[config.String("model_type", "")]
	}
	g := generation{sampling: s.Bool("do_sample", false), Settings: plainSampling, stops: s.Strings("stop_strings")}
	g.endTokens = s.Ints("eos_token_id", -1, config.Ints("eos_token_id", -1, family...)...)
	g.RepetitionPenalty = s.Positive("repetition_penalty", 1)
	g.Temperature, g.TopP, g.MinP = s.Float("temperature", 1, 0, math.MaxFloat32), s.Float("top_p", 1, 0, 1), s.Float("min_p", 0, 0, 1)
	if g.sampling {
		g.TopK = 50 // transformers' default, on which the folder may rely
	}
	g.TopK = max(s.Int("top_k", g.TopK, -1), 0)
	if s.Has("max_new_tokens") {
		g.maxTokens = new(s.Int("max_new_tokens", 0, 0))
	}
	if err := errors.Join(s.Err(), config.Err()); err != nil {
		return g, err
	}

	// These faults matter only to Generate.
	s = s.Clone()
	s.Require("num_beams", 1)
	s.Refuse("no_repeat_ngram_size", "bad_words_ids", "suppress_tokens", "begin_suppress_tokens", "sequence_bias", "min_length", "min_new_tokens",
		"forced_bos_token_id", "forced_eos_token_id", "penalty_alpha", "exponential_decay_length_penalty", "watermarking_config")
	g.unsupported = s.Err()
	s = s.Clone()
	s.Require("typical_p", 1)
	s.Refuse("epsilon_cutoff", "eta_cutoff", "top_h")
	g.unsupportedSampling = s.Err()
	return g, nil
}

// with returns the settings under some options.
func (g generation) with(opts []GenerateOption) (generation, error) {
	for _, opt := range opts {
		opt(&g)
	}
	if g.sampling && g.Temperature > 0 {
		g.unsupported = errors.Join(g.unsupported, g.unsupportedSampling)
	}
	switch {
	case g.unsupported != nil:
		return g, fmt.Errorf("%w; the option NoModelDefaults does without it", g.unsupported)
	case g.maxTokens != nil && *g.maxTokens < 0:
		return g, fmt.Errorf("MaxTokens must not be negative, and is %d", *g.maxTokens)
	case !(g.Temperature >= 0) || math.IsInf(g.Temperature, 1):
		return g, fmt.Errorf("the Temperature must be finite and not negative, and is %v", g.Temperature)
	case g.TopK < 0:
		return g, fmt.Errorf("TopK must not be negative, and is %d", g.TopK)
	case !(g.TopP >= 0 && g.TopP <= 1):
		return g, fmt.Errorf("TopP must be from 0 to 1, and is %v", g.TopP)
	case !(g.RepetitionPenalty > 0) || math.IsInf(g.RepetitionPenalty, 1):
		return g, fmt.Errorf("RepetitionPenalty must be finite and positive, and is %v", g.RepetitionPenalty)
	case slices.Contains(g.stops, ""):
		return g, errors.New("a string of StopAt is empty")
	case !g.sampling:
		g.Temperature = 0
	}
	return g, nil
}
