package cpu

import (
	"cmp"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/gemm"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/pool"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

func init() {
	registerFloatKernel(dense[float32], dense[float64])
	registerFloatKernel(denseGrad[float32], denseGrad[float64])
}

func dense[F float32 | float64](spec kernel.Dense, a kernel.Args) {
	m, n, k := a.In[0].Shape()[0], a.In[1].Shape()[0], a.In[1].Shape()[1]
	var p gemm.Product[F]
	p.M, p.N, p.K, p.ReLU = m, n, k, spec.Func == scalar.ReLU
	p.A.Data, p.A.RowStride, p.A.ColStride = raw.Data[F](a.In[0]), k, 1
	p.B.Data, p.B.RowStride, p.B.ColStride = raw.Data[F](a.In[1]), 1, k
	p.C, p.CStride = raw.Data[F](cmp.Or(a.Out[1], a.Out[0])), n
	if bias := a.In[2]; bias != nil {
		p.Bias = raw.Data[F](bias)
	}
	if p.Run(); a.Out[1] != nil {
		runOnSlices(spec.Func, scalar.Order{}, raw.Data[F](a.Out[0]), p.C, nil)
	}
}

func denseGrad[F float32 | float64](spec kernel.DenseGrad, a kernel.Args) {
	g, m, n, k := raw.Data[F](a.In[0]), a.In[0].Shape()[0], a.In[2].Shape()[0], a.In[2].Shape()[1]
	if spec.Func != nil {
		sloped := pool.Slice[F](len(g))
		defer pool.Release(sloped)
		runOnSlices(spec.Func, byFirst, sloped, g, raw.Data[F](a.In[3]))
		g = sloped
	}
	var p gemm.Product[F]
	p.N, p.CStride, p.B.RowStride, p.B.ColStride, p.A.Data = k, k, k, 1, g
	if inX := a.Out[2]; inX != nil {
		p.M, p.K, p.A.RowStride, p.A.ColStride, p.B.Data, p.C = m, n, n, 1, raw.Data[F](a.In[2]), raw.Data[F](inX)
		p.Run()
		if spoils(&p, cotangentMasks) {
			maskedMatMul[F](kernel.MatMul{Masks: cotangentMasks}, kernel.Args{In: kernel.In{inPlaceOf(a.In[0], g), a.In[2]}, Out: kernel.Out{inX}})
		}
	}
	p.M, p.K, p.A.RowStride, p.A.ColStride, p.B.Data, p.C = n, m, 1, n, raw.Data[F](a.In[1]), raw.Data[F](a.Out[0])
	p.Run()
	if spoils(&p, cotangentMasks) {
		maskedMatMul[F](kernel.MatMul{Masks: cotangentMasks}, kernel.Args{In: kernel.In{inPlaceOf(a.In[0], g).Transpose(0, 1), a.In[1]}, Out: kernel.Out{a.Out[0]}})
	}
	switch inBias := a.Out[1]; {
	case inBias == nil:
	case m <= rowPiece && n <= narrowRow:
		sumFewRows(raw.Data[F](inBias), g)
	default:
		reduce(kernel.Reduce{Fold: kernel.Sum}, kernel.Args{In: kernel.In{inPlaceOf(a.In[0], g)}, Out: kernel.Out{inBias.Reshape(1, n)}})
	}
}

var cotangentMasks = kernel.Masks{true}

// inPlaceOf views elements as a row-major tensor like t.
func inPlaceOf[F float32 | float64](t *raw.Tensor, elements []F) *raw.Tensor {
	return raw.Wrap(t.Place(), raw.Buffer{Host: bytesOf(elements)}, t.DType(), t.Shape(), nil)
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
