package cpu

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/isa"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// A convCase holds the shapes of one convolution.
type convCase struct {
	kernel.Geometry
	x, w, y []int
}

func newConvCase(g kernel.Geometry, batch, in, out int, image, size [2]int) convCase {
	c := convCase{g, []int{batch, in * g.Groups}, []int{out * g.Groups, in}, []int{batch, out * g.Groups}}
	for dim := range 2 {
		extent := (size[dim]-1)*g.Dilation[dim] + 1
		inputs := max(image[dim], extent-2*g.Padding[dim])
		c.x, c.w = append(c.x, inputs), append(c.w, size[dim])
		c.y = append(c.y, (inputs+2*g.Padding[dim]-extent)/g.Stride[dim]+1)
	}
	return c
}

func squareGeometry(stride, padding, groups int) kernel.Geometry {
	return kernel.Geometry{Stride: [2]int{stride, stride}, Padding: [2]int{padding, padding}, Dilation: [2]int{1, 1}, Groups: groups}
}

func (l linearTrial) pair(n int) [2]int { return [2]int{l.upTo(n), l.upTo(n)} }

func (l linearTrial) geometry(groups int) kernel.Geometry {
	return kernel.Geometry{
		Stride: l.pair(l.upTo(4)), Dilation: l.pair(l.upTo(3)), Padding: [2]int{l.IntN(l.upTo(5)), l.IntN(l.upTo(5))}, Groups: groups,
	}
}

func (l linearTrial) checkConv(c convCase) {
	l.Helper()
	x, w, dy := l.whole(c.x...), l.whole(c.w...), l.whole(c.y...)
	forward := kernel.Conv{Geometry: c.Geometry, ReLU: l.IntN(2) == 0}
	l.check(forward, kernel.In{x, w, l.maybeBias(c.w[0])}, kernel.Out{l.blank(l.dtype, c.y...)}, 0)
	l.check(kernel.ConvInputGrad{Geometry: c.Geometry}, kernel.In{dy, w}, kernel.Out{l.blank(l.dtype, c.x...)}, 0)
	l.check(kernel.ConvWeightGrad{Geometry: c.Geometry}, kernel.In{x, dy}, kernel.Out{l.blank(l.dtype, c.w...)}, 0)
}

func TestConvMatchesReference(t *testing.T) {
	linearTrials(t, func(l linearTrial) {
		for range 100 {
			l.checkConv(newConvCase(l.geometry(l.upTo(l.upTo(3))), l.upTo(2), l.upTo(l.upTo(10)), l.upTo(l.upTo(19)), l.pair(9), l.pair(4)))
		}
	})
}

func TestDepthwiseConvMatchesReference(t *testing.T) {
	linearTrials(t, func(l linearTrial) {
		for range 40 {
			l.checkConv(newConvCase(l.geometry(l.upTo(l.upTo(70))), l.upTo(2), 1, 1, l.pair(9), l.pair(4)))
		}
	})
}

func TestEnormousSteps(t *testing.T) {
	const huge = math.MaxInt / 4
	linearTrials(t, func(l linearTrial) {
		for _, groups := range []int{1, 9} {
			g := kernel.Geometry{Stride: [2]int{huge, huge + 1}, Dilation: [2]int{1, huge}, Groups: groups}
			l.checkConv(newConvCase(g, 2, 1, 1, [2]int{5, 4}, [2]int{3, 1}))
		}
		k := kernel.AvgPool{Window: kernel.Window{Size: [2]int{2, 2}, Stride: [2]int{huge + 1, huge + 1}, Dilation: [2]int{1, 1}}}
		l.check(kernel.AvgPoolGrad(k), kernel.In{l.whole(1, 9, 1, 1)}, kernel.Out{l.blank(l.dtype, 1, 9, 3, 3)}, 0)
	})
}

func TestEnormousPaddingIsLeftToTheReference(t *testing.T) {
	l := linearTrial{t, rand.New(rand.NewPCG(1, 1)), raw.Float32}
	c := newConvCase(squareGeometry(1<<20, 1<<20, 1), 1, 1, 1, [2]int{1, 1}, [2]int{1, 1})
	args := kernel.Args{In: kernel.In{l.whole(c.x...), l.whole(c.w...)}, Out: kernel.Out{l.blank(l.dtype, c.y...)}}
	assert.False(t, convForward[float32](kernel.Conv{Geometry: c.Geometry}, args))
}

// largeConvCases are cut into pieces: by images, by rows, in groups with a stride, and depthwise.
var largeConvCases = []convCase{
	newConvCase(squareGeometry(1, 1, 1), 35, 16, 9, [2]int{7, 8}, [2]int{3, 3}),
	newConvCase(squareGeometry(1, 0, 1), 1, 11, 13, [2]int{50, 37}, [2]int{3, 3}),
	newConvCase(squareGeometry(2, 1, 2), 3, 9, 9, [2]int{65, 64}, [2]int{3, 3}),
	newConvCase(squareGeometry(1, 1, 41), 2, 1, 1, [2]int{31, 29}, [2]int{3, 3}),
	newConvCase(squareGeometry(1, 1, 1), 1, 128, 5, [2]int{4, 5}, [2]int{3, 3}),
}

func TestLargeConvMatchesReference(t *testing.T) {
	if testing.Short() {
		t.Skip("the reference is slow at these sizes")
	}
	next, share := 0, 1+len(largeConvCases)/(2*len(isa.Supported()))
	linearTrials(t, func(l linearTrial) {
		for range share { // the cutting is the same at every level, so they share the cases
			l.checkConv(largeConvCases[next%len(largeConvCases)])
			next++
		}
	})
}

func TestConvIgnoresThreads(t *testing.T) {
	best := isa.Active
	linearTrials(t, func(l linearTrial) {
		if isa.Active != best { // the cutting is the same at every level
			return
		}
		for _, c := range largeConvCases {
			x, w, dy := l.filled(l.NormFloat64, c.x...), l.filled(l.NormFloat64, c.w...), l.filled(l.NormFloat64, c.y...)
			l.checkThreads(kernel.Conv{Geometry: c.Geometry}, kernel.In{x, w}, l.blank(l.dtype, c.y...))
			l.checkThreads(kernel.ConvInputGrad{Geometry: c.Geometry}, kernel.In{dy, w}, l.blank(l.dtype, c.x...))
			l.checkThreads(kernel.ConvWeightGrad{Geometry: c.Geometry}, kernel.In{x, dy}, l.blank(l.dtype, c.w...))
		}
	})
}
