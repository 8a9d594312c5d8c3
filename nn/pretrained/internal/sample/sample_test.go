package sample

import (
	"math"
	"math/rand"
	"slices"
	"testing"
	"testing/quick"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/tensor"
)

func TestTokensComeWithTheirProbabilities(t *testing.T) {
	probabilities := []float64{0.1, 0.4, 0, 0.2, 0.3}
	for name, c := range map[string]struct {
		Settings
		want []float64
	}{
		"plain":       {Settings{1, 1, 0, 1, 0, nil}, probabilities},
		"greedy":      {Settings{1, 0, 0, 1, 0, nil}, []float64{0, 1, 0, 0, 0}},
		"temperature": {Settings{1, 0.5, 0, 1, 0, nil}, []float64{1. / 30, 16. / 30, 0, 4. / 30, 9. / 30}},
		"top k":       {Settings{1, 1, 2, 1, 0, nil}, []float64{0, 4. / 7, 0, 0, 3. / 7}},
		"top p":       {Settings{1, 1, 0, 0.71, 0, nil}, []float64{0, 4. / 9, 0, 2. / 9, 3. / 9}},
		"top p of 0":  {Settings{1, 1, 0, 0, 0, nil}, []float64{0, 1, 0, 0, 0}},
		"k, then p":   {Settings{1, 1, 3, 0.71, 0, nil}, []float64{0, 4. / 7, 0, 0, 3. / 7}},
		"min p":       {Settings{1, 1, 0, 1, 0.6, nil}, []float64{0, 4. / 7, 0, 0, 3. / 7}},
		"penalty":     {Settings{2, 1, 0, 1, 0, nil}, []float64{10. / 76, 16. / 76, 0, 20. / 76, 30. / 76}},
	} {
		const draws = 10000
		s, shares := Sampler{Settings: c.Settings}, make([]float64, len(probabilities))
		s.Generator = tensor.NewGenerator(1)
		s.See(1, 1)
		for range draws {
			var logits []float32
			for _, p := range probabilities {
				logits = append(logits, float32(math.Log(p)))
			}
			id, err := s.Next(logits)
			require.NoError(t, err)
			require.NotZero(t, c.want[id], name)
			shares[id] += 1.0 / draws
		}
		assert.InDeltaSlice(t, c.want, shares, 0.02, name)
	}
}

func TestTopKKeepsWhatASortKeeps(t *testing.T) {
	property := func(values [40]int8, k uint8) bool {
		var logits []float32
		for _, v := range values {
			logits = append(logits, float32(v/8)) // with ties
		}
		s := Sampler{Settings: Settings{TopK: int(k)%len(logits) + 1}}
		floor := slices.Sorted(slices.Values(logits))[len(logits)-s.TopK]
		kept := s.likeliest(logits)
		for id, logit := range logits {
			if slices.Contains(kept, candidate{id, float64(logit)}) != (logit >= floor) {
				return false
			}
		}
		return true
	}
	assert.NoError(t, quick.Check(property, &quick.Config{Rand: rand.New(rand.NewSource(1))}))
}

func TestTheNucleusIsWhatASortGives(t *testing.T) {
	property := func(values [300]uint16, share uint8) bool {
		all, p := []candidate{{-1, 1}}, float64(share)/256
		for id, v := range values {
			all = append(all, candidate{id, math.Exp(-float64(v) / 20000)})
		}
		sorted, count := slices.SortedFunc(slices.Values(all), heaviestFirst), 1
		for total(sorted[:count]) < p*total(sorted) {
			count++
		}
		return slices.Equal(sorted[:count], slices.SortedFunc(slices.Values(nucleus(all, p)), heaviestFirst))
	}
	assert.NoError(t, quick.Check(property, &quick.Config{MaxCount: 30, Rand: rand.New(rand.NewSource(1))}))
}
