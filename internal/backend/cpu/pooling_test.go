package cpu

import (
	"math"
	"testing"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// poolingCase returns a window with the shapes before and after it, in floor or ceil mode.
func (l linearTrial) poolingCase(dilated bool, batch, channels int, image, size [2]int) (w kernel.Window, x, y []int) {
	w = kernel.Window{Size: size, Stride: l.pair(3), Dilation: [2]int{1, 1}}
	x, y = []int{batch, channels}, []int{batch, channels}
	for dim := range 2 {
		if dilated {
			w.Dilation[dim] = l.upTo(2)
		}
		w.Padding[dim] = l.IntN(size[dim]/2 + 1)
		extent, stride := (size[dim]-1)*w.Dilation[dim]+1, w.Stride[dim]
		inputs := max(image[dim], extent-2*w.Padding[dim], w.Dilation[dim])
		outputs := (inputs+2*w.Padding[dim]-extent+l.IntN(2)*(stride-1))/stride + 1
		if (outputs-1)*stride >= inputs+w.Padding[dim] {
			outputs--
		}
		x, y = append(x, inputs), append(y, outputs)
	}
	return w, x, y
}

// eachPoolingCase ends with a large image, which is cut into tasks, and a large window.
func (l linearTrial) eachPoolingCase(dilated bool, test func(w kernel.Window, x, y []int)) {
	for range 40 {
		test(l.poolingCase(dilated, l.upTo(2), l.upTo(l.upTo(70)), l.pair(9), l.pair(4)))
	}
	test(l.poolingCase(dilated, 2, 19, [2]int{53, 40}, [2]int{3, 2}))
	test(l.poolingCase(dilated, 1, 9, [2]int{9, 10}, [2]int{8, 9}))
}

func TestMaxPoolMatchesReference(t *testing.T) {
	linearTrials(t, func(l linearTrial) {
		awkward := []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Inf(-1), -2, -1, -1, 0, 0, 1, 2, 3}
		l.eachPoolingCase(true, func(w kernel.Window, x, y []int) {
			value := func() float64 { return awkward[l.IntN(len(awkward))] }
			in, places := kernel.In{l.filled(value, x...)}, l.blank(raw.Int32, y...)
			l.check(kernel.MaxPool{Window: w}, in, kernel.Out{l.blank(l.dtype, y...)}, 0)
			l.check(kernel.MaxPool{Window: w}, in, kernel.Out{l.blank(l.dtype, y...), places}, 0)
			l.check(kernel.MaxPoolGrad{Window: w}, kernel.In{l.filled(value, y...), places}, kernel.Out{l.blank(l.dtype, x...)}, 0)
		})
	})
}

func TestAvgPoolMatchesReference(t *testing.T) {
	linearTrials(t, func(l linearTrial) {
		// Values are at most 4 and the weights of a sum add up to about 1, so this is a few roundings.
		tolerance := map[raw.DType]float64{raw.Float32: 16 * 0x1p-23, raw.Float64: 16 * 0x1p-52}[l.dtype]
		l.eachPoolingCase(false, func(w kernel.Window, x, y []int) {
			k := kernel.AvgPool{Window: w, CountPadding: l.IntN(2) == 0}
			l.check(k, kernel.In{l.whole(x...)}, kernel.Out{l.blank(l.dtype, y...)}, tolerance)
			l.check(kernel.AvgPoolGrad(k), kernel.In{l.whole(y...)}, kernel.Out{l.blank(l.dtype, x...)}, tolerance)
		})
	})
}
