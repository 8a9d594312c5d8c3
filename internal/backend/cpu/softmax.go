package cpu

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/vec"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// shortLane is the length up to which a vector holds one element from each of several lanes.
const shortLane = 24

// softmaxForms holds one kernel for long and for short lanes, in float32 and in float64.
type softmaxForms struct {
	long  [2]laneFunc
	short [2]acrossFunc
}

// These hold the plain kernel, then the logarithmic one.
var (
	softmaxes = [2]softmaxForms{
		{[2]laneFunc{softmaxLane[float32], softmaxLane[float64]}, [2]acrossFunc{softmaxAcross[float32], softmaxAcross[float64]}},
		{[2]laneFunc{logSoftmaxLane[float32], logSoftmaxLane[float64]}, [2]acrossFunc{logSoftmaxAcross[float32], logSoftmaxAcross[float64]}},
	}
	softmaxGrads = [2]softmaxForms{
		{[2]laneFunc{softmaxGradLane[float32], softmaxGradLane[float64]}, [2]acrossFunc{softmaxGradAcross[float32], softmaxGradAcross[float64]}},
		{[2]laneFunc{logSoftmaxGradLane[float32], logSoftmaxGradLane[float64]}, [2]acrossFunc{logSoftmaxGradAcross[float32], logSoftmaxGradAcross[float64]}},
	}
)

func init() {
	kernel.Register(Backend, func(k kernel.Softmax, a kernel.Args) bool {
		return softmaxes[indexOf(k.Log)].run(k.Dim, a.Out[0], a.In[0])
	})
	kernel.Register(Backend, func(k kernel.SoftmaxGrad, a kernel.Args) bool {
		return softmaxGrads[indexOf(k.Log)].run(k.Dim, a.Out[0], a.In[0], a.In[1])
	})
}

func (f *softmaxForms) run(dim int, operands ...*raw.Tensor) bool {
	switch dtype := computeType(operands[0].DType()); {
	case !dtype.IsFloat():
		return false
	case operands[0].Shape()[dim] <= shortLane:
		runAcrossLanes(f.short[dtype-raw.Float32], dim, vectorGrain, operands...)
	default:
		runLanes(f.long[dtype-raw.Float32], dim, vectorGrain, operands...)
	}
	return true
}

// peakOf returns the greatest number in x, but never −Inf, so that a lane of −Inf stays −Inf
// when the peak is subtracted.
func peakOf[F vec.Float](x []F) float64 {
	peak, _ := vec.Max(x)
	if math.IsInf(peak, -1) {
		return 0
	}
	return peak
}

func softmaxLane[F vec.Float](out, in, _ []byte) {
	dst, x := view[F](out), view[F](in)
	peak := peakOf(x)
	sum := sumByHalves(0, len(x), func(lo, hi int) float64 { return vec.ExpBelow(dst[lo:hi], x[lo:], peak) })
	vec.Scale(dst, dst, 1/max(sum, 1)) // the sum is below 1 only for a lane of −Inf
}

func logSoftmaxLane[F vec.Float](out, in, _ []byte) {
	dst, x := view[F](out), view[F](in)
	// The peak's own term, 1, stays out of the sum, where it would swamp the others.
	peak, peaks := peakOf(x), 0.0
	others := sumByHalves(0, len(x), func(lo, hi int) float64 {
		sum, ties := vec.SumExpBelow(x[lo:hi], peak)
		peaks += ties
		return sum
	})
	vec.SubTwice(dst, x, peak, math.Log1p(others+max(peaks-1, 0)))
}

func softmaxGradLane[F vec.Float](out, cotangent, output []byte) {
	grad, y := view[F](cotangent), view[F](output)
	dot := sumByHalves(0, len(y), func(lo, hi int) float64 { return vec.Dot(grad[lo:hi], y[lo:]) })
	vec.SoftmaxSlope(view[F](out), grad, y, dot)
	clearUnused(view[F](out), grad, 1)
}

func logSoftmaxGradLane[F vec.Float](out, cotangent, output []byte) {
	grad := view[F](cotangent)
	sum := sumByHalves(0, len(grad), func(lo, hi int) float64 { return vec.Sum(grad[lo:hi]) })
	vec.LogSoftmaxSlope(view[F](out), grad, view[F](output), sum)
	clearUnused(view[F](out), grad, 1)
}

// clearUnused zeroes the gradient of each lane of NaN whose cotangent is zero. The count lanes are
// interleaved, and a softmax is NaN throughout or nowhere.
func clearUnused[F vec.Float](dst, grad []F, count int) {
	if !vec.AnyNonFinite(dst[:count]) {
		return
	}
	for lane := range count {
		used := false
		for at := lane; at < len(grad) && !used; at += count {
			used = grad[at] != 0
		}
		for at := lane; at < len(dst) && !used; at += count {
			dst[at] = 0
		}
	}
}

// peaksAcross sets each of peaks to the greatest element of its lane.
func peaksAcross[F vec.Float](peaks, x []F) []F {
	copy(peaks, x)
	for at := len(peaks); at < len(x); at += len(peaks) {
		vec.Maximum(peaks, peaks, x[at:])
	}
	return peaks
}

func softmaxAcross[F vec.Float](out, in, _ []byte, count int) {
	var room [acrossGroup]F
	var sums [acrossGroup]float64
	dst, x := view[F](out), view[F](in)
	peaks := peaksAcross(room[:count], x)
	for at := 0; at < len(x); at += count {
		vec.ExpBelowEach(dst[at:at+count], sums[:], x[at:], peaks)
	}
	for at := 0; at < len(x); at += count {
		vec.NormaliseEach(dst[at:at+count], sums[:])
	}
}

func logSoftmaxAcross[F vec.Float](out, in, _ []byte, count int) {
	var room, ties [acrossGroup]F
	var sums [acrossGroup]float64
	dst, x := view[F](out), view[F](in)
	peaks, logs := peaksAcross(room[:count], x), ties[:count]
	for at := 0; at < len(x); at += count {
		vec.SumExpBelowEach(dst[at:at+count], sums[:], ties[:], x[at:], peaks)
	}
	vec.LogOfSumEach(logs, sums[:])
	for at := 0; at < len(x); at += count {
		vec.Sub(dst[at:at+count], dst[at:], logs)
	}
}

func softmaxGradAcross[F vec.Float](out, cotangent, output []byte, count int) {
	var dots [acrossGroup]float64
	dst, grad, y := view[F](out), view[F](cotangent), view[F](output)
	for at := 0; at < len(y); at += count {
		vec.AddProductEach(dots[:count], grad[at:], y[at:])
	}
	for at := 0; at < len(y); at += count {
		vec.SoftmaxSlopeEach(dst[at:at+count], grad[at:], y[at:], dots[:])
	}
	clearUnused(dst, grad, count)
}

func logSoftmaxGradAcross[F vec.Float](out, cotangent, output []byte, count int) {
	var sums [acrossGroup]float64
	dst, grad, y := view[F](out), view[F](cotangent), view[F](output)
	addRows(sums[:count], grad, count)
	for at := 0; at < len(y); at += count {
		vec.LogSoftmaxSlopeEach(dst[at:at+count], grad[at:], y[at:], sums[:])
	}
	clearUnused(dst, grad, count)
}
