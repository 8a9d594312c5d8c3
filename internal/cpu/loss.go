package cpu

import (
	"github.com/adjoint-go/adjoint/internal/kernel"
	"github.com/adjoint-go/adjoint/internal/parallel"
	"github.com/adjoint-go/adjoint/internal/pool"
	"github.com/adjoint-go/adjoint/internal/raw"
	"github.com/adjoint-go/adjoint/internal/vec"
)

func init() {
	kernel.Register(Backend, func(_ kernel.MeanSquaredError, a kernel.Args) bool {
		if a.Out[0].DType() == raw.Float32 {
			raw.Data[float32](a.Out[0])[0] = meanSquaredError(raw.Data[float32](a.In[0]), raw.Data[float32](a.In[1]))
		} else {
			raw.Data[float64](a.Out[0])[0] = meanSquaredError(raw.Data[float64](a.In[0]), raw.Data[float64](a.In[1]))
		}
		return true
	})
	kernel.Register(Backend, func(_ kernel.MeanSquaredErrorGrad, a kernel.Args) bool {
		if a.Out[0].DType() == raw.Float32 {
			meanSquaredErrorGrad[float32](&a)
		} else {
			meanSquaredErrorGrad[float64](&a)
		}
		return true
	})
}

// gapBlock is how many differences are held at a time, so that they stay in the first cache.
const gapBlock = 2048

func meanSquaredError[F float32 | float64](x, y []F) F {
	if len(x) <= gapBlock {
		return F(squaredGaps(x, y) / float64(len(x)))
	}
	sums := pool.Slice[float64]((len(x) + gapBlock - 1) / gapBlock)
	defer pool.Release(sums)
	parallel.For(len(sums), vectorGrain/gapBlock, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			sums[i] = squaredGaps(x[i*gapBlock:min((i+1)*gapBlock, len(x))], y[i*gapBlock:])
		}
	})
	return F(vec.Sum(sums) / float64(len(x)))
}

func squaredGaps[F float32 | float64](x, y []F) float64 {
	gaps := pool.Slice[F](len(x))
	defer pool.Release(gaps)
	vec.Sub(gaps, x, y)
	return vec.Dot(gaps, gaps)
}

func meanSquaredErrorGrad[F float32 | float64](a *kernel.Args) {
	out, x, y := raw.Data[F](a.Out[0]), raw.Data[F](a.In[0]), raw.Data[F](a.In[1])
	factor := 2 * float64(raw.Data[F](a.In[2])[0]) / float64(len(out))
	switch {
	case factor == 0:
		clear(out)
	case len(out) <= gapBlock:
		scaledGaps(out, x, y, factor)
	default:
		parallel.For(len(out), vectorGrain, func(lo, hi int) { scaledGaps(out[lo:hi], x[lo:], y[lo:], factor) })
	}
}

func scaledGaps[F float32 | float64](out, x, y []F, factor float64) {
	vec.Sub(out, x, y)
	vec.Scale(out, out, factor)
}
