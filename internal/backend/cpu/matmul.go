package cpu

import (
	"sync/atomic"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/gemm"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/vec"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

func init() {
	kernel.Register(Backend, func(k kernel.MatMul, a kernel.Args) bool {
		switch dtype := a.Out[0].DType(); {
		case dtype == raw.Float64:
			maskedMatMul[float64](k, a)
		case !dtype.IsFloat():
			return false
		case anyHalf(a.Out[0], a.In[0], a.In[1], a.In[2]):
			return halfMatMul(k, a)
		default:
			maskedMatMul[float32](k, a)
		}
		return true
	})
}

func maskedMatMul[T gemm.Float](k kernel.MatMul, a kernel.Args) {
	spoiled := matMul[T](productSpec{MatMul: k}, a.Out[0], a.In[0], a.In[1], a.In[2])
	if spoiled {
		applyMasks[T](k.Masks, a.Out[0], a.In[0], a.In[1], func(out, x, y *raw.Tensor) { matMul[T](productSpec{}, out, x, y, nil) })
	}
}

// spoils reports whether a finished product has met a number that a mask might hide. One in B reaches
// every row of the result and one in A every column, so a single row or column tells.
func spoils[T gemm.Float](p *gemm.Product[T], masks kernel.Masks) bool {
	if masks[0] && vec.AnyNonFinite(p.C[:p.N]) {
		return true
	}
	var zero T
	for i := 0; masks[1] && i < p.M; i++ {
		zero += p.C[i*p.CStride] * 0
	}
	return zero != 0
}

// matMulGrain is the number of multiply-adds in a task of small products.
const matMulGrain = 1 << 17

func matrixOf[T gemm.Float](t *raw.Tensor) gemm.Matrix[T] {
	if t.Size() == 0 {
		return gemm.Matrix[T]{}
	}
	strides := t.Strides()[t.Rank()-2:]
	return gemm.Matrix[T]{Data: raw.Data[T](t), RowStride: strides[0], ColStride: strides[1]}
}

type productSpec struct {
	kernel.MatMul
	pairs bool // as in gemm.Product
}

// matMul computes the plain product, and reports whether its masks are still to be applied.
// If T is float32, y may be half floats whose rows or columns are contiguous.
func matMul[T gemm.Float](k productSpec, out, x, y, bias *raw.Tensor) (spoiled bool) {
	var copies layoutCopies
	defer copies.finish()
	lead := out.Rank() - 2
	var p gemm.Product[T]
	p.M, p.N, p.K, p.ReLU = out.Shape()[lead], out.Shape()[lead+1], x.Shape()[lead+1], k.ReLU
	p.Pairs = k.pairs
	if strides := out.Strides()[lead:]; p.N > 1 && strides[1] != 1 {
		if strides[0] == 1 && bias == nil && !raw.IsHalf(y.DType()) {
			k.Masks[0], k.Masks[1] = k.Masks[1], k.Masks[0]
			return matMul[T](k, out.Transpose(lead, lead+1), y.Transpose(lead, lead+1), x.Transpose(lead, lead+1), nil)
		}
		out = copies.output(out, nil)
	}
	p.A, p.C, p.CStride = matrixOf[T](x), raw.Data[T](out), out.Strides()[lead]
	if raw.IsHalf(y.DType()) {
		p.Coded = halvesOf(y)
	} else {
		p.B = matrixOf[T](y)
	}
	if bias != nil {
		p.Bias = raw.Data[T](copies.input(bias, nil))
	}
	// Axes along which the second operand repeats only make the first one taller.
	for ; lead > 0; lead-- {
		n, xStride, outStride := out.Shape()[lead-1], x.Strides()[lead-1], out.Strides()[lead-1]
		if n == 1 {
			continue
		}
		if p.M == 1 && outStride >= p.N {
			p.A.RowStride, p.CStride = xStride, outStride
		}
		if y.Strides()[lead-1] != 0 || xStride != p.M*p.A.RowStride || outStride != p.M*p.CStride {
			break
		}
		p.M *= n
	}
	if lead == 0 {
		p.Run()
		return spoils(&p, k.Masks)
	}
	return matMulBatch(p, k.Masks, out.Shape()[:lead], out.Strides(), x.Strides(), y.Strides())
}

func matMulBatch[T gemm.Float](first gemm.Product[T], masks kernel.Masks, shape, outStrides, xStrides, yStrides []int) bool {
	var spoiled atomic.Bool
	inspect := func(p *gemm.Product[T]) {
		if spoils(p, masks) {
			spoiled.Store(true)
		}
	}
	count := 1
	for _, n := range shape {
		count *= n
	}
	product := func(i int) gemm.Product[T] {
		p, inY := first, 0
		for axis := len(shape) - 1; axis >= 0; axis-- {
			index := i % shape[axis]
			i /= shape[axis]
			p.C = p.C[index*outStrides[axis]:]
			if p.K > 0 {
				p.A.Data, inY = p.A.Data[index*xStrides[axis]:], inY+index*yStrides[axis]
			}
		}
		if halves, ok := p.Coded.(*gemm.Halves); ok {
			own := *halves
			own.Data, p.Coded = own.Data[inY:], &own
		} else {
			p.B.Data = p.B.Data[inY:]
		}
		return p
	}
	grain := int(matMulGrain / (float64(first.M+4)*float64(first.N+4)*float64(first.K+1) + 2000))
	if threads := parallel.Threads(); grain == 0 && count < 4*threads && count%threads != 0 {
		for i := range count {
			p := product(i)
			p.Run()
			inspect(&p)
		}
		return spoiled.Load()
	}
	parallel.For(count, grain, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			p := product(i)
			p.RunSerial()
			inspect(&p)
		}
	})
	return spoiled.Load()
}
