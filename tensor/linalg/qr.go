package linalg

import (
	"errors"

	"github.com/adjoint-go/adjoint/tensor"
)

var errDependentColumns = errors.New("has linearly dependent leading columns, so its factors have no derivative")

// QR returns the reduced factorization a = q·r of an m×n matrix. With k = min(m, n), q is m×k with
// orthonormal columns and r is k×n and upper triangular; its diagonal may be negative.
//
// Any matrix has the factors, but differentiating them is an error unless its first k columns are independent.
func QR(a *tensor.Tensor) (q, r *tensor.Tensor) {
	a, dtype := matrices("QR", a)
	m, n := a.Dim(-2), a.Dim(-1)
	k := min(m, n)
	op := operation{
		name: "QR", shapes: [][]int{{m, k}, {k, n}},
		compute: func(in, out [][]float64) error {
			a, q, r, tau := in[0], out[0], out[1], make([]float64, k)
			exponent := normalize(a)
			withWorkspace(func(work []float64, size int) { routines.Dgeqrf(m, n, a, n, tau, work, size) })
			for i := range k {
				copy(r[i*n+i:], a[i*n+i:(i+1)*n])
			}
			shift(r, exponent)
			for i := range m {
				copy(q[i*k:], a[i*n:][:k])
			}
			withWorkspace(func(work []float64, size int) { routines.Dorgqr(m, k, k, q, k, tau, work, size) })
			return nil
		},
		backward: qrBackward,
	}
	out := op.apply(a)
	return out[0].Cast(dtype), out[1].Cast(dtype)
}

func qrBackward(in, out, g []*tensor.Tensor, _ []bool) []*tensor.Tensor {
	a, q := in[0], out[0]
	if a.NumElements() == 0 {
		return list(nil)
	}
	// The first k columns decide q; those of a wide matrix that follow are only multiplied by qᵀ.
	k := q.Dim(-1)
	rest := a.Dim(-1) - k
	r, gr := out[1].Narrow(-1, 0, k), orZeros(g[1], out[1]).Triu(0).Split(-1, k, rest)
	sizes := constant(r).Abs()
	noise := sizes.Sum(-2).MulScalar(float64(a.Dim(-2)) * epsilon)
	refuseWhere("QR", a, sizes.Diagonal(0).Le(noise), errDependentColumns)

	gq := plus(g[0], a.Narrow(-1, k, rest).MatMul(transposed(gr[1])))
	middle := mirrorLower(r.MatMul(transposed(gr[0])).Sub(transposed(gq).MatMul(q)))
	leading := triangular{"QR", true}.solve(r, transposed(gq.Add(q.MatMul(middle))))
	return list(tensor.Concat(-1, transposed(leading), q.MatMul(gr[1])))
}
