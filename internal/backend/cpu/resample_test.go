package cpu

import (
	"slices"
	"testing"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/resample"
)

// table returns one that picks, pads, or mixes with weights that leave nothing to round.
func (r stridedTrial) table(inputs int) resample.Table {
	outputs := 1 + r.IntN(min(3*inputs, inputs+40))
	switch r.IntN(4) {
	case 0:
		return resample.Pick(inputs, outputs, func(int) int { return r.IntN(inputs) })
	case 1:
		return resample.Pick(inputs, inputs+3, func(i int) int { return (i + 2*inputs - 2) % inputs })
	case 2:
		padding := resample.Pick(outputs, inputs, func(i int) int { return min(max(i-1, 0), outputs-1) })
		if inputs-outputs < 9 { // more would pile up on the last output
			return padding.Transposed()
		}
	}
	return resample.New(inputs, outputs, func(output int, add func(int, float64)) {
		for tap := range r.IntN(9) {
			add(min(output*inputs/outputs+tap, inputs-1), float64(1+r.IntN(4))/2)
		}
	})
}

func TestResampleMatchesReference(t *testing.T) {
	stridedTrials(t, func(r stridedTrial, shape []int) {
		for range 4 {
			var k kernel.Resample
			resampled := slices.Clone(shape)
			for _, axis := range r.Perm(len(shape))[:min(1+r.IntN(2), len(shape))] {
				table := r.table(shape[axis])
				k.Along, resampled[axis] = append(k.Along, kernel.Resampling{Axis: axis, Table: table}), table.Outputs()
			}
			dtype := r.oneOf(floatDTypes)
			r.compare(k, kernel.In{r.input(dtype, shape)}, kernel.Out{r.anyLayout(dtype, resampled)}, 0, 0)
		}
	})
}
