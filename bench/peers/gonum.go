package main

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/adjoint-go/adjoint/bench/internal/protocol"
	"github.com/adjoint-go/adjoint/tensor"
)

// prepareGonum does MatMul alone, for gonum has no automatic differentiation of tensors.
func prepareGonum(_ protocol.Job, in inputs, _ float64) workload {
	if in["x"].DType() == tensor.Float64 {
		return product(gonum.Implementation{}.Dgemm, in["x"], in["y"])
	}
	return product(gonum.Implementation{}.Sgemm, in["x"], in["y"])
}

type gemm[F float32 | float64] = func(tA, tB blas.Transpose, m, n, k int, alpha F, a []F, lda int, b []F, ldb int, beta F, c []F, ldc int)

func product[F float32 | float64](multiply gemm[F], x, y *tensor.Tensor) workload {
	m, k, n := x.Dim(0), x.Dim(1), y.Dim(1)
	a, b, c := tensor.Values[F](x), tensor.Values[F](y), make([]F, m*n)
	return workload{
		run:    func() { multiply(blas.NoTrans, blas.NoTrans, m, n, k, 1, a, k, b, n, 0, c, n) },
		result: func() *tensor.Tensor { return tensor.FromSlice(c, m, n) },
	}
}
