package linalg

import (
	"errors"

	"github.com/adjoint-go/adjoint/tensor"
)

var errDependentColumns = errors.New("has linearly dependent leading columns, so its factors have no derivative")

// QR returns the reduced factorization a = q·r of an m×n matrix. With k = min(m, n), q is m×k with
// orthonormal columns and r is k×n and upper triangular; its diagonal may be negative.
//
// Any matrix has the factors. But from the first column that depends on those before it, to the
// precision of a's dtype, differentiating the columns of q and the rows of r is an error.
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
		backward: qrRules{precisionOf(dtype)}.backward,
	}
	out := op.apply(a)
	return out[0].Cast(dtype), out[1].Cast(dtype)
}

type qrRules struct{ precision }

func (p qrRules) backward(in, out, g []*tensor.Tensor, _ []bool) []*tensor.Tensor {
	a, q := in[0], out[0]
	if a.NumElements() == 0 {
		return list(nil)
	}
	k := q.Dim(-1)
	r, gr := out[1].Narrow(-1, 0, k), orZeros(g[1], out[1]).Triu(0)
	sizes := constant(r).Abs()
	noise := sizes.Sum(-2).MulScalar(float64(a.Dim(-2)) * epsilon).Add(sizes.Max(-2).MulScalar(2 * p.spacing))
	arbitrary := sizes.Diagonal(0).Le(noise).Cast(tensor.Int64).CumSum(-1).GtScalar(0)
	refuseColumns("QR", a, g[0], arbitrary, errDependentColumns)
	refuseColumns("QR", a, transposed(gr), arbitrary, errDependentColumns)

	// The independent leading columns decide q; those that follow are only multiplied by qᵀ.
	rest := a.Dim(-1) - k
	parts, skipped := gr.Split(-1, k, rest), arbitrary.Unsqueeze(-2)
	leading, following := parts[0].MaskedFill(skipped, 0), tensor.Concat(-1, parts[0].MaskedFill(skipped.Not(), 0), parts[1])
	r = tensor.Where(skipped, identityLike(r), r)
	gq := plus(g[0], product(a, transposed(following)))
	middle := mirrorLower(product(r, transposed(leading)).Sub(product(transposed(gq), q)))
	ga := transposed(triangular{"QR", true}.solve(r, transposed(gq.Add(product(q, middle)))))
	return list(ga.PadValue(-1, 0, rest, 0).Add(product(q, following)))
}
