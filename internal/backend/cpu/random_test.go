package cpu

import (
	"flag"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/vec"
	"github.com/adjoint-go/adjoint/internal/core/random"
)

var normalDraws = flag.Int("draws", 1<<17, "how many normal draws are compared at each level")

// Seeds must keep their numbers, so the vector code may not differ from NormalPair in any bit.
func TestVectorNormalDrawsAreTheScalarOnes(t *testing.T) {
	atEachLevel(t, func(t *testing.T) {
		got := make([]float32, 10_006)
		for first := 0; first < *normalDraws; first += len(got) {
			drawNormalPairs(got, 7, uint64(first))
			for i := 0; i < len(got); i += 2 {
				even, odd := random.Key(7).NormalPair(uint64(first+i) / 2)
				if float32(even) != got[i] || float32(odd) != got[i+1] {
					t.Fatalf("draws %d and on are %v, not %v and %v", first+i, got[i:i+2], even, odd)
				}
			}
		}
		// At a zero the scalar formula's own rounding decides, so the vector code must decline.
		even, odd := make([]float32, 3), make([]float32, 3)
		unfinished := func(word uint64) float64 { return math.Float64frombits(word ^ word>>31 ^ word>>62) }
		half, quarter := unfinished(1<<63), unfinished(1<<62)
		vec.BoxMuller(even, odd, []float64{0, half, half}, []float64{half, quarter, half})
		assert.True(t, math.IsNaN(float64(even[0])) && math.IsNaN(float64(even[1])) && math.IsNaN(float64(odd[2])))
	})
}
