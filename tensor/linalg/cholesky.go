package linalg

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/blas"

	"github.com/adjoint-go/adjoint/tensor"
)

var errNotPositive = errors.New("is not positive definite")

// Cholesky returns the lower triangular l, with a positive diagonal, for which l·lᵀ is the symmetric
// matrix a. It refuses one that is not positive definite, or so barely that float64 cannot tell.
//
// Both triangles must be filled in: it factors (a+aᵀ)/2, so the gradient is symmetric.
func Cholesky(a *tensor.Tensor) *tensor.Tensor {
	const name = "Cholesky"
	a, dtype := squares(name, a)
	n := a.Dim(-1)
	op := operation{
		name: name, shapes: [][]int{{n, n}}, finiteOnly: true,
		compute: func(in, out [][]float64) error {
			a, l := in[0], out[0]
			for i := range n {
				copy(l[i*n:], a[i*n:][:i+1])
			}
			if !routines.Dpotrf(blas.Lower, n, l, n) || onlyRoundingKeepsPositive(n, a, l) {
				return errNotPositive
			}
			return nil
		},
		backward: func(_, out, g []*tensor.Tensor, _ []bool) []*tensor.Tensor {
			upper, solver := transposed(out[0]), triangular{name, true}
			middle := mirrorLower(product(upper, g[0].Tril(0))).MulScalar(0.5)
			return list(solver.solve(upper, transposed(solver.solve(upper, middle))))
		},
	}
	return op.apply(symmetricPart(a))[0].Cast(dtype)
}

// onlyRoundingKeepsPositive catches the singular matrices whose last pivots happen to round upward.
// It estimates the condition number of a scaled to a unit diagonal, given its factor l, and overwrites a.
func onlyRoundingKeepsPositive(n int, a, l []float64) bool {
	scales, scaled := make([]float64, n), make([]float64, n*n)
	for i := range scales {
		scales[i] = 1 / math.Sqrt(a[i*n+i])
	}
	norm := 0.0
	for i, scale := range scales {
		norm = max(norm, scale*absoluteDot(a[i*n:], scales))
		for j := range i + 1 {
			scaled[i*n+j] = scale * l[i*n+j]
		}
	}
	if routines.Dpocon(blas.Lower, n, scaled, n, norm, make([]float64, 3*n), make([]int, n)) >= epsilon {
		return false
	}
	_, ok := factorLU(n, a).solvable()
	return !ok
}

// mirrorLower returns the symmetric matrix that has a's lower triangle.
func mirrorLower(a *tensor.Tensor) *tensor.Tensor { return a.Tril(0).Add(transposed(a.Tril(-1))) }
