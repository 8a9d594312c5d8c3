package cpu

import (
	"github.com/adjoint-go/adjoint/internal/backend/cpu/gemm"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/intgemm"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

func init() {
	kernel.Register(Backend, quantizedMatMul)
	kernel.Register(Backend, decodedMatMul)
	kernel.Register(Backend, dequantize)
	kernel.Register(Backend, integerMatMul)
}

func quantizedMatMul(k kernel.QuantizedMatMul, a kernel.Args) bool {
	var copies layoutCopies
	defer copies.finish()
	var bias []float32
	if a.In[2] != nil {
		bias = raw.Data[float32](copies.input(a.In[2], nil))
	}
	w := intgemm.Weights{Format: k.Format, Data: a.In[1].Bytes()}
	w.Multiply(raw.Data[float32](a.Out[0]), raw.Data[float32](copies.input(a.In[0], nil)), a.In[0].Shape()[0], bias)
	return true
}

func decodedMatMul(k kernel.DecodedMatMul, a kernel.Args) bool {
	m, n := a.Out[0].Shape()[0], a.Out[0].Shape()[1]
	p := gemm.Product[float32]{
		M: m, N: n, K: a.In[0].Shape()[1], A: matrixOf[float32](a.In[0]), C: raw.Data[float32](a.Out[0]), CStride: n,
		Coded: intgemm.Weights{Format: k.Format, Data: a.In[1].Bytes()}.Coded(k.Transposed),
	}
	p.Run()
	return true
}

func dequantize(k kernel.Dequantize, a kernel.Args) bool {
	out, packed, rows := raw.Data[float32](a.Out[0]), a.In[0].Bytes(), a.In[1]
	parallel.For(a.Out[0].Shape()[0], vectorGrain/k.Columns, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			row := i
			if rows != nil {
				row = int(raw.Data[int64](rows)[i*rows.Strides()[0]])
			}
			k.Row(packed, row).Decode(out[i*k.Columns:][:k.Columns])
		}
	})
	return true
}

func integerMatMul(_ kernel.IntegerMatMul, a kernel.Args) bool {
	out, lead := raw.Data[int32](a.Out[0]), a.Out[0].Rank()-2
	m, n, k := a.Out[0].Shape()[lead], a.Out[0].Shape()[lead+1], a.In[0].Shape()[lead+1]
	if k == 0 {
		clear(out)
		return true
	}
	var copies layoutCopies
	defer copies.finish()
	zeros := [2][]int32{raw.Data[int32](copies.input(a.In[2], nil)), raw.Data[int32](copies.input(a.In[3], nil))}
	factor := func(which, product, count int) intgemm.Bytes {
		t, offset := a.In[which], 0
		for axis, left := lead-1, product; axis >= 0; axis-- {
			offset, left = offset+left%t.Shape()[axis]*t.Strides()[axis], left/t.Shape()[axis]
		}
		return intgemm.Bytes{
			Data: t.Bytes()[offset:], RowStride: t.Strides()[lead], ColStride: t.Strides()[lead+1],
			Signed: t.DType() == raw.Int8, Zeros: zeros[which][product*count:],
		}
	}
	parallel.For(len(out)/(m*n), matMulGrain/(m+8)/n/k, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			intgemm.Exact(out[i*m*n:][:m*n], factor(0, i, m), factor(1, i, n), m, n, k)
		}
	})
	return true
}
