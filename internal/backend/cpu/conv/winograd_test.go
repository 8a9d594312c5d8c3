//go:build amd64 && !purego

package conv

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/isa"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/check/guard"
)

// The tests of package cpu compare the direct method with the reference. These compare Winograd's with it.

type problem struct{ batch, height, width, in, out, padding int }

func atVectorLevels(t *testing.T, test func(*testing.T)) {
	defer func(was isa.Level) { isa.Active = was }(isa.Active)
	for _, isa.Active = range isa.Supported()[1:] {
		t.Run(isa.Active.String(), test)
	}
}

func (p problem) geometry() kernel.Geometry {
	return kernel.Geometry{Stride: [2]int{1, 1}, Padding: [2]int{p.padding, p.padding}, Dilation: [2]int{1, 1}, Groups: 1}
}

// operands draws an image, a cotangent and weights, each beside a guard page.
func (p problem) operands(t *testing.T, draw func() float64) (x, y Image[float32], w Weights[float32]) {
	values := func(n int) []float32 {
		data := guard.Make[float32](t, guard.After, n)
		for i := range data {
			data[i] = float32(draw())
		}
		return data
	}
	height, width := p.height+2*p.padding-2, p.width+2*p.padding-2
	return Dense(values(p.batch*p.height*p.width*p.in), p.batch, p.height, p.width, p.in),
		Dense(values(p.batch*height*width*p.out), p.batch, height, width, p.out),
		Weights[float32]{values(9 * p.in * p.out), [2]int{3, 3}}
}

func widen(values []float32) []float64 {
	wide := make([]float64, len(values))
	for i, v := range values {
		wide[i] = float64(v)
	}
	return wide
}

func widenImage(m Image[float32]) Image[float64] {
	return Dense(widen(m.Data), m.Batch, m.Height, m.Width, m.Channels)
}

// direct returns the convolution in float64, which never takes Winograd's way.
func direct(k kernel.Conv, y, x Image[float32], w Weights[float32], bias []float64) []float64 {
	wide := widenImage(y)
	Forward(k, wide, widenImage(x), Weights[float64]{widen(w.Data), w.Size}, bias)
	return wide.Data
}

func takesWinograd(g kernel.Geometry, y, x Image[float32], w Weights[float32]) bool {
	c := correlation[float32]{patches: patchesOf(g, x, w.Size), out: y}
	c.filters.Data, c.filters.RowStride, c.filters.ColStride = w.Data, 1, c.depth()
	return runWinograd(&c, nil)
}

var problems = []problem{{1, 12, 12, 32, 32, 1}, {3, 9, 11, 48, 80, 0}, {1, 43, 40, 32, 48, 1}, {2, 7, 10, 32, 64, 2}}

func TestWinogradIsExactOnWholeNumbers(t *testing.T) {
	atVectorLevels(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 1))
		for i, p := range problems {
			x, y, w := p.operands(t, func() float64 { return float64(random.IntN(9) - 4) })
			k, bias := kernel.Conv{Geometry: p.geometry(), ReLU: i%2 == 1}, w.Data[len(w.Data)-p.out:]
			require.True(t, takesWinograd(k.Geometry, y, x, w), "%+v", p)
			Forward(k, y, x, w, bias)
			require.True(t, slices.Equal(direct(k, y, x, w, widen(bias)), widen(y.Data)), "%+v", p)

			for j := range y.Data {
				y.Data[j] = float32(random.IntN(9) - 4)
			}
			want := widenImage(x)
			InputGrad(k.Geometry, want, widenImage(y), Weights[float64]{widen(w.Data), w.Size})
			InputGrad(k.Geometry, x, y, w)
			require.True(t, slices.Equal(want.Data, widen(x.Data)), "gradient of %+v", p)
		}
	})
}

func TestWinogradIsAccurate(t *testing.T) {
	atVectorLevels(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(2, 2))
		p := problem{1, 14, 14, 128, 32, 1}
		k := kernel.Conv{Geometry: p.geometry()}
		x, y, w := p.operands(t, random.NormFloat64)
		want := direct(k, y, x, w, nil)
		squaredError := func() (sum float64) {
			Forward(k, y, x, w, nil)
			for i, v := range want {
				sum += math.Pow(v-float64(y.Data[i]), 2)
			}
			return sum
		}
		transformed := squaredError()
		isa.Active = isa.Portable
		ratio := math.Sqrt(transformed / squaredError())
		t.Logf("the error is %.2f times that of the direct sum", ratio)
		assert.Less(t, ratio, 1.5)
	})
}

func TestInfinityIsNotTurnedIntoNaN(t *testing.T) {
	atVectorLevels(t, func(t *testing.T) {
		p := problems[0]
		k := kernel.Conv{Geometry: p.geometry(), ReLU: true}
		x, y, w := p.operands(t, func() float64 { return 1 })
		x.Data[5*x.RowStride+5*x.ColStride] = float32(math.Inf(1))
		Forward(k, y, x, w, nil)
		assert.True(t, slices.Equal(direct(k, y, x, w, nil), widen(y.Data)))
	})
}

func TestWinogradIgnoresThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	defer parallel.SetLimit(parallel.SetLimit(0))
	atVectorLevels(t, func(t *testing.T) {
		for _, p := range problems {
			x, y, w := p.operands(t, rand.New(rand.NewPCG(3, 3)).NormFloat64)
			var want []float32
			for _, threads := range []int{1, 2, 8} {
				parallel.SetLimit(threads)
				clear(y.Data)
				Forward(kernel.Conv{Geometry: p.geometry()}, y, x, w, nil)
				if threads == 1 {
					want = slices.Clone(y.Data)
				}
				require.True(t, slices.Equal(want, y.Data), "%+v on %d threads", p, threads)
			}
		}
	})
}
