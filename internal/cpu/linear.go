package cpu

import (
	"github.com/adjoint-go/adjoint/internal/gemm"
	"github.com/adjoint-go/adjoint/internal/kernel"
	"github.com/adjoint-go/adjoint/internal/raw"
)

func init() { registerFloatKernel(linearGrad[float32], linearGrad[float64]) }

func linearGrad[F float32 | float64](_ kernel.LinearGrad, a kernel.Args) {
	g, m, n, k := raw.Data[F](a.In[0]), a.In[0].Shape()[0], a.In[2].Shape()[0], a.In[2].Shape()[1]
	var p gemm.Product[F]
	p.N, p.CStride, p.B.RowStride, p.B.ColStride, p.A.Data = k, k, k, 1, g
	if inX := a.Out[2]; inX != nil {
		p.M, p.K, p.A.RowStride, p.A.ColStride, p.B.Data, p.C = m, n, n, 1, raw.Data[F](a.In[2]), raw.Data[F](inX)
		p.Run()
	}
	p.M, p.K, p.A.RowStride, p.A.ColStride, p.B.Data, p.C = n, m, 1, n, raw.Data[F](a.In[1]), raw.Data[F](a.Out[0])
	p.Run()
	switch inBias := a.Out[1]; {
	case inBias == nil:
	case m <= rowPiece && n <= narrowRow:
		sumFewRows(raw.Data[F](inBias), g)
	default:
		lens := raw.TakeLens()
		defer lens.Return()
		reduce(kernel.Reduce{Fold: kernel.Sum}, kernel.Args{In: kernel.In{a.In[0]}, Out: kernel.Out{lens.View(inBias, []int{1, n}, nil, 0)}})
	}
}

// sumFewRows adds up one piece of narrow rows, which takes less than planning a reduction would.
func sumFewRows[F float32 | float64](dst, x []F) {
	if len(dst) < shortRun/2 {
		for column := range dst {
			sum := 0.0
			for i := column; i < len(x); i += len(dst) {
				sum += float64(x[i])
			}
			dst[column] = F(sum)
		}
		return
	}
	var room [narrowRow]float64
	addRows(room[:len(dst)], x, len(dst))
	finishFloatSum(dst, room[:len(dst)], 0)
}
