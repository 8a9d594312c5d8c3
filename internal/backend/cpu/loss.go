package cpu

import (
	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/vec"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/pool"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

func init() {
	registerFloatKernel(meanSquaredError[float32], meanSquaredError[float64])
	registerFloatKernel(meanSquaredErrorGrad[float32], meanSquaredErrorGrad[float64])
}

// gapBlock is how many differences are held at a time, so that they stay in the first cache.
const gapBlock = 2048

func meanSquaredError[F float32 | float64](_ kernel.MeanSquaredError, a kernel.Args) {
	out, x, y := raw.Data[F](a.Out[0]), raw.Data[F](a.In[0]), raw.Data[F](a.In[1])
	if len(x) <= gapBlock {
		out[0] = F(squaredGaps(x, y) / float64(len(x)))
		return
	}
	sums := pool.Slice[float64](countPieces(len(x), gapBlock))
	defer pool.Release(sums)
	parallel.For(len(sums), vectorGrain/gapBlock, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			sums[i] = squaredGaps(x[i*gapBlock:min((i+1)*gapBlock, len(x))], y[i*gapBlock:])
		}
	})
	out[0] = F(vec.Sum(sums) / float64(len(x)))
}

func squaredGaps[F float32 | float64](x, y []F) float64 {
	gaps := pool.Slice[F](len(x))
	defer pool.Release(gaps)
	vec.Sub(gaps, x, y)
	return vec.Dot(gaps, gaps)
}

func meanSquaredErrorGrad[F float32 | float64](_ kernel.MeanSquaredErrorGrad, a kernel.Args) {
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
