// Package sample chooses a language model's next token from its logits.
package sample

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/vec"
	"github.com/adjoint-go/adjoint/tensor"
)

// Settings apply in the order of their fields, as in transformers.
type Settings struct {
	RepetitionPenalty float64 // 1 for none
	Temperature       float64 // 0 takes the likeliest token
	TopK              int     // 0 for all
	TopP              float64 // 1 for all
	MinP              float64 // 0 for all
	Generator         *tensor.Generator
}

// Sampler chooses the tokens of one text.
type Sampler struct {
	Settings
	seen       map[int]bool
	candidates []candidate
	weights    []float64
}

type candidate struct {
	id     int
	weight float64 // first a logit, and then in proportion to a probability
}

// See notes tokens of the text, for the repetition penalty.
func (s *Sampler) See(ids ...int) {
	if s.seen == nil {
		s.seen = map[int]bool{}
	}
	for _, id := range ids {
		s.seen[id] = true
	}
}

// Next returns a token. It overwrites the logits.
func (s *Sampler) Next(logits []float32) (int, error) {
	if penalty := float32(s.RepetitionPenalty); penalty != 1 {
		for id := range s.seen {
			if logits[id] < 0 {
				logits[id] *= penalty
			} else {
				logits[id] /= penalty
			}
		}
	}
	best, peak := 0, logits[0]
	for id, logit := range logits {
		if !(logit <= peak) {
			if best, peak = id, logit; math.IsNaN(float64(logit)) {
				break
			}
		}
	}
	if math.IsNaN(float64(peak)) || math.IsInf(float64(peak), 0) {
		return 0, errors.New("the model's logits are not finite")
	}
	if s.Temperature == 0 {
		return best, nil
	}
	kept := s.likeliest(logits)
	s.weights = s.weights[:0]
	for _, c := range kept {
		s.weights = append(s.weights, (c.weight-float64(peak))/s.Temperature)
	}
	vec.Exp(s.weights, s.weights)
	for i, weight := range s.weights {
		kept[i].weight = weight
	}
	if s.TopP < 1 {
		kept = nucleus(kept, s.TopP)
	}
	kept = slices.DeleteFunc(kept, func(c candidate) bool { return c.weight == 0 || c.weight < s.MinP })
	left := s.Generator.Float64() * total(kept)
	for _, c := range kept {
		if left -= c.weight; left < 0 {
			return c.id, nil
		}
	}
	return best, nil // rounding has left a little over
}

func heaviestFirst(a, b candidate) int {
	return cmp.Or(cmp.Compare(b.weight, a.weight), cmp.Compare(a.id, b.id))
}

// likeliest returns the TopK tokens, and any that tie with the last. It sorts only the few that can still be among them.
func (s *Sampler) likeliest(logits []float32) []candidate {
	kept, floor := s.candidates[:0], math.Inf(-1)
	prune := func() {
		slices.SortFunc(kept, heaviestFirst)
		floor = kept[s.TopK-1].weight
		kept = slices.DeleteFunc(kept, func(c candidate) bool { return c.weight < floor })
	}
	limited, due := 0 < s.TopK && s.TopK < len(logits), 2*s.TopK
	for id, logit := range logits {
		if float64(logit) < floor {
			continue
		}
		if kept = append(kept, candidate{id, float64(logit)}); limited && len(kept) == due {
			prune()
			due = 2 * len(kept)
		}
	}
	if limited {
		prune()
	}
	s.candidates = kept
	return kept
}

// nucleus returns the fewest candidates that have the share p of the weight, in which the heaviest has 1.
// A histogram finds the band of weights where the cut falls, so only that band is sorted.
func nucleus(all []candidate, p float64) []candidate {
	var bands [1024]float64
	bandOf := func(c candidate) int { // 32 to each halving
		return int(min((math.Float64bits(1)-math.Float64bits(min(c.weight, 1)))>>47, uint64(len(bands)-1)))
	}
	for _, c := range all {
		bands[bandOf(c)] += c.weight
	}
	cut, left := 0, p*total(all)
	for ; cut < len(bands)-1 && bands[cut] < left; cut++ {
		left -= bands[cut]
	}
	var edge []candidate
	kept := all[:0]
	for _, c := range all {
		if band := bandOf(c); band < cut {
			kept = append(kept, c)
		} else if band == cut {
			edge = append(edge, c)
		}
	}
	slices.SortFunc(edge, heaviestFirst)
	for _, c := range edge {
		kept = append(kept, c)
		if left -= c.weight; left <= 0 {
			break
		}
	}
	return kept
}

func total(candidates []candidate) (sum float64) {
	for _, c := range candidates {
		sum += c.weight
	}
	return sum
}
