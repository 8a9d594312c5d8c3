package cpu

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/gemm"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/vec"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/pool"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

func init() {
	registerFloatKernel(rowNorm[float32], rowNorm[float64])
	registerFloatKernel(rowNormGrad[float32], rowNormGrad[float64])
}

const (
	rowNormGrain = 1 << 13 // elements in a task
	// rowNormGroup is how many rows add to one partial gradient of the weight and the bias.
	rowNormGroup = 32
)

// inTwoParts returns x rounded to T, and what that leaves out.
func inTwoParts[T vec.Float](x float64) (rounded, rest float64) {
	return float64(T(x)), x - float64(T(x))
}

func rowNorm[T vec.Float](k kernel.RowNorm, a kernel.Args) {
	rows, n := a.In[0].Shape()[0], a.In[0].Shape()[1]
	x, weight, bias := raw.Data[T](a.In[0]), raw.Data[T](a.In[1]), raw.Data[T](a.In[2])
	y, statistics := raw.Data[T](a.Out[0]), raw.Data[float64](a.Out[1])
	parallel.For(rows, rowNormGrain/n, func(lo, hi int) {
		// Each loop leaves rows independent, so that the processor overlaps their long latencies.
		for i := lo; i < hi; i++ {
			if statistics[2*i] = 0; k.Center {
				statistics[2*i] = vec.Sum(x[i*n:][:n]) / float64(n)
			}
		}
		for i := lo; i < hi; i++ {
			statistics[2*i+1] = 1 / math.Sqrt(vec.RowSpread(x[i*n:][:n], statistics[2*i])/float64(n)+k.Epsilon)
		}
		for i := lo; i < hi; i++ {
			mean, rest := inTwoParts[T](statistics[2*i])
			vec.RowNorm(y[i*n:][:n], x[i*n:], weight, bias, mean, rest, statistics[2*i+1])
		}
	})
}

func rowNormGrad[T vec.Float](k kernel.RowNormGrad, a kernel.Args) {
	rows, n := a.In[0].Shape()[0], a.In[0].Shape()[1]
	grad, x, weight, statistics := raw.Data[T](a.In[0]), raw.Data[T](a.In[1]), raw.Data[T](a.In[2]), raw.Data[float64](a.In[3])
	ofX, groups := raw.Data[T](a.Out[0]), (rows+rowNormGroup-1)/rowNormGroup
	ofWeight, ofBias := pool.Slice[T](groups*n), pool.Slice[T](groups*n)
	parallel.For(groups, rowNormGrain/rowNormGroup/n, func(lo, hi int) {
		clear(ofWeight[lo*n : hi*n])
		clear(ofBias[lo*n : hi*n])
		for i := lo * rowNormGroup; i < min(hi*rowNormGroup, rows); i++ {
			if !(statistics[2*i+1] > 0) && allZero(grad[i*n:][:n]) { // an unused row that is not finite
				clear(ofX[i*n:][:n])
				continue
			}
			mean, rest := inTwoParts[T](statistics[2*i])
			scale, partial := statistics[2*i+1], i/rowNormGroup*n
			sum, dot := vec.RowNormSums(ofWeight[partial:][:n], ofBias[partial:], x[i*n:], grad[i*n:], weight, mean, rest, scale)
			if !k.Center {
				sum = 0
			}
			vec.RowNormSlope(ofX[i*n:][:n], x[i*n:], grad[i*n:], weight, mean, rest, scale, sum/float64(n), dot/float64(n))
		}
	})
	gemm.SumRows(raw.Data[T](a.Out[1]), ofWeight, groups)
	gemm.SumRows(raw.Data[T](a.Out[2]), ofBias, groups)
	pool.Release(ofWeight)
	pool.Release(ofBias)
}
