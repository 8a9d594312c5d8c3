package raw

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestHalfFloatsRoundOnceToNearestEven(t *testing.T) {
	for dtype, infinity := range map[DType]uint16{Float16: 0x7c00, BFloat16: 0x7f80} {
		for bits := range infinity - 1 {
			low, high := float64(HalfToFloat(dtype, bits)), float64(HalfToFloat(dtype, bits+1))
			tie := (low + high) / 2
			got := [4]uint16{FloatToHalf(dtype, low), FloatToHalf(dtype, math.Nextafter(tie, 0)), FloatToHalf(dtype, tie), FloatToHalf(dtype, math.Nextafter(tie, high))}
			if want := [4]uint16{bits, bits, bits + bits%2, bits + 1}; got != want {
				require.Equal(t, want, got, "%s near %v", dtype, low)
			}
		}
		require.Equal(t, infinity, FloatToHalf(dtype, 1e300))
		require.True(t, math.IsNaN(float64(HalfToFloat(dtype, FloatToHalf(dtype, math.NaN())))))
	}
}
