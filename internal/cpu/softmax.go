package cpu

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/kernel"
	"github.com/adjoint-go/adjoint/internal/raw"
	"github.com/adjoint-go/adjoint/internal/vec"
)

func init() {
	kernel.Register(Backend, func(k kernel.Softmax, a kernel.Args) bool {
		if k.Log {
			return runFloatLanes(logSoftmaxLane[float32], logSoftmaxLane[float64], k.Dim, a.Out[0], a.In[0])
		}
		return runFloatLanes(softmaxLane[float32], softmaxLane[float64], k.Dim, a.Out[0], a.In[0])
	})
	kernel.Register(Backend, func(k kernel.SoftmaxGrad, a kernel.Args) bool {
		if k.Log {
			return runFloatLanes(logSoftmaxGradLane[float32], logSoftmaxGradLane[float64], k.Dim, a.Out[0], a.In[0], a.In[1])
		}
		return runFloatLanes(softmaxGradLane[float32], softmaxGradLane[float64], k.Dim, a.Out[0], a.In[0], a.In[1])
	})
}

func runFloatLanes(single, double laneFunc, dim int, operands ...*raw.Tensor) bool {
	switch operands[0].DType() {
	case raw.Float32:
		runLanes(single, dim, vectorGrain, operands...)
	case raw.Float64:
		runLanes(double, dim, vectorGrain, operands...)
	default:
		return false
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

// sumByHalves adds the sums of the pieces of [lo, hi) pairwise, which keeps a long lane accurate.
func sumByHalves(lo, hi int, sum func(lo, hi int) float64) float64 {
	if hi-lo <= runPiece {
		return sum(lo, hi)
	}
	middle := lo + countPieces(hi-lo, 2*runPiece)*runPiece
	return sumByHalves(lo, middle, sum) + sumByHalves(middle, hi, sum)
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
}

func logSoftmaxGradLane[F vec.Float](out, cotangent, output []byte) {
	grad := view[F](cotangent)
	sum := sumByHalves(0, len(grad), func(lo, hi int) float64 { return vec.Sum(grad[lo:hi]) })
	vec.LogSoftmaxSlope(view[F](out), grad, view[F](output), sum)
}
