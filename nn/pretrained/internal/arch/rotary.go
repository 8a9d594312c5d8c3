package arch

import (
	"math"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/pretrained/internal/folder"
	"github.com/adjoint-go/adjoint/tensor"
)

// rotary is a model's rotary positions, perhaps stretched to longer texts than it was first trained on.
type rotary struct {
	angles    *nn.Rotary
	scale     float64 // of the queries and the keys
	positions int
}

func newRotary(config *folder.Settings, features, positions int) rotary {
	if features%2 != 0 {
		config.Fail("head_dim", "rotary positions need an even number of features in a head, not %d", features)
		return rotary{}
	}
	rope := config.Object("rope_scaling") // the name before transformers 5
	if len(rope.Fields) == 0 {
		rope = config.Object("rope_parameters")
	}
	config.Require("partial_rotary_factor", 1)
	rope.Require("partial_rotary_factor", 1)
	rope.Refuse("full_attention", "sliding_attention", "mrope_section")
	base := rope.Positive("rope_theta", config.Positive("rope_theta", 10000))
	r := rotary{angles: nn.NewRotary(features, base), scale: 1, positions: positions}

	field := "rope_type"
	if !rope.Has(field) {
		field = "type"
	}
	original := float64(config.Int("original_max_position_embeddings", rope.Int("original_max_position_embeddings", positions, 1), 1))
	required := func(field string) float64 {
		if !rope.Has(field) {
			rope.Fail(field, "this rope_type needs it")
		}
		return rope.Positive(field, 1)
	}
	switch rope.OneOf(field, "default", "linear", "llama3", "yarn") {
	case "linear":
		r.stretch(required("factor"), float64(positions), func(int, float64) float64 { return 1 })
	case "llama3":
		low, high := required("low_freq_factor"), required("high_freq_factor")
		if high < low {
			rope.Fail("high_freq_factor", "it must not be below low_freq_factor")
		}
		r.stretch(required("factor"), 0, func(_ int, frequency float64) float64 {
			return 1 - ramp(original*frequency/(2*math.Pi), low, high)
		})
	case "yarn":
		r.yarn(rope, base, original)
	}
	return r
}

// stretch slows each pair down by a factor, to the extent from 0 to 1 that share gives. The model then
// reads at least that many times its original positions.
func (r *rotary) stretch(factor, original float64, share func(pair int, frequency float64) float64) {
	for i, frequency := range r.angles.Frequencies {
		s := share(i, frequency)
		r.angles.Frequencies[i] = frequency * (s/factor + 1 - s)
	}
	r.positions = max(r.positions, int(min(factor*original, math.MaxInt32)))
}

// ramp rises from 0 at low to 1 at high.
func ramp(x, low, high float64) float64 {
	if x <= low {
		return 0
	}
	return min((x-low)/(high-low), 1)
}

// yarn follows Peng and others (2023): pairs that turn often within the original context stay as they are.
func (r *rotary) yarn(rope *folder.Settings, base, original float64) {
	factor, features := rope.Positive("factor", float64(r.positions)/original), float64(2*len(r.angles.Frequencies))
	pairThatTurns := func(times float64) float64 {
		return features * math.Log(original/(times*2*math.Pi)) / (2 * math.Log(base))
	}
	low, high := pairThatTurns(rope.Positive("beta_fast", 32)), pairThatTurns(rope.Positive("beta_slow", 1))
	if rope.Bool("truncate", true) {
		low, high = math.Floor(low), math.Ceil(high)
	}
	if low, high = max(low, 0), min(high, features-1); !(low <= high) {
		rope.Fail("beta_fast", "with beta_slow and original_max_position_embeddings, it leaves no pairs to stretch")
	}
	r.stretch(factor, original, func(pair int, _ float64) float64 { return ramp(float64(pair), low, high) })

	gain := func(weight float64) float64 { return 1 + 0.1*weight*math.Log(max(factor, 1)) }
	r.scale = gain(1)
	if some, all := rope.Float("mscale", 0, 0, math.MaxFloat32), rope.Float("mscale_all_dim", 0, 0, math.MaxFloat32); some != 0 && all != 0 {
		r.scale = gain(some) / gain(all)
	}
	r.scale = rope.Positive("attention_factor", r.scale)
}

// turns returns [1, steps, 1, features], which suits what heads.split gives.
func (r rotary) turns(spec tensor.Spec, first, steps int) *tensor.Tensor {
	turns := r.angles.Turns(spec, first, steps).Reshape(1, steps, 1, -1)
	if r.scale != 1 {
		return turns.MulScalar(r.scale)
	}
	return turns
}
