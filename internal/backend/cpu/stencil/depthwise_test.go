package stencil

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/isa"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
)

// Small whole numbers make every sum exact, so the vector kernels must give just what plain Go does.
func TestDepthwiseBlocksOfEveryShape(t *testing.T) {
	source := rand.New(rand.NewPCG(1, 2))
	numbers := func(n int) []float32 {
		values := make([]float32, n)
		for i := range values {
			values[i] = float32(source.IntN(9) - 4)
		}
		return values
	}
	best := isa.Active
	defer func() { isa.Active = best }()
	for channels := 3; channels <= 140; channels += 5 {
		for width := 1; width <= 12; width++ {
			stride, relu := 1+source.IntN(2), source.IntN(2) == 0
			window := kernel.Window{Size: [2]int{3, 3}, Stride: [2]int{1, stride}, Padding: [2]int{1, 1}, Dilation: [2]int{1, 1}}
			x, weights, bias := Image[float32]{numbers(3 * width * channels), 1, 3, width, channels}, numbers(9*channels), numbers(channels)
			x.Data[source.IntN(len(x.Data))] = float32(math.NaN())
			if source.IntN(2) == 0 {
				bias = nil
			}
			at := func(level isa.Level) []float32 {
				isa.Active = level
				across := (width-1)/stride + 1
				y := Image[float32]{numbers(3 * across * channels), 1, 3, across, channels}
				Depthwise(window, y, x, weights, bias, relu)
				return y.Data
			}
			levels, want := []isa.Level{best}, at(isa.Portable)
			if best == isa.AVX512 {
				levels = append(levels, isa.AVX2)
			}
			for _, level := range levels {
				same := slices.EqualFunc(want, at(level), func(a, b float32) bool { return a == b || isNaN(a) && isNaN(b) })
				require.True(t, same, "%v, %d channels, width %d", level, channels, width)
			}
		}
	}
}
