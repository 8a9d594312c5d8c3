package cpu

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTopPositionsBeginAStableSort(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	edges := []float64{math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1), 1, -1}
	patterns := []func(i int) float64{
		func(int) float64 { return r.NormFloat64() }, func(int) float64 { return float64(r.IntN(5)) },
		func(i int) float64 { return float64(i) }, func(i int) float64 { return float64(-i) },
		func(int) float64 { return edges[r.IntN(len(edges))] }, func(int) float64 { return math.Log(r.Float64() - 0.01) },
	}
	for trial := range 300 {
		x := make([]float32, 1+r.IntN(1<<(1+r.IntN(11))))
		want := make([]int64, len(x))
		for i := range x {
			x[i], want[i] = float32(patterns[trial%len(patterns)](i)), int64(i)
		}
		slices.SortStableFunc(want, func(p, q int64) int { return cmp.Compare(-x[p], -x[q]) }) // which puts NaN first
		for _, k := range []int{1, 5, fewLeaders, fewLeaders + 1, 1 + r.IntN(len(x)), len(x)} {
			got := make([]int64, min(k, len(x)))
			topPositions(got, x)
			require.Equal(t, want[:len(got)], got, "trial %d", trial)
		}
	}
}
