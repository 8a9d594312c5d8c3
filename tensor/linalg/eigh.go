package linalg

import (
	"errors"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/lapack"

	"github.com/adjoint-go/adjoint/tensor"
)

var errRepeatedEigenvalue = errors.New("has a repeated eigenvalue, whose eigenvectors have no derivative")

// Eigh returns the eigenvalues of a symmetric matrix, ascending, and its orthonormal eigenvectors as
// the columns of a matrix. The sign of each vector is arbitrary.
//
// Both triangles must be filled in: it decomposes (a+aᵀ)/2, so the gradient is symmetric.
//
// First derivatives of the values are always finite. The vectors of a repeated value have none:
// a gradient through them is an error, and their tangents are NaN. So it is with all higher
// derivatives at such a matrix.
func Eigh(a *tensor.Tensor) (values, vectors *tensor.Tensor) {
	a, dtype := squares("Eigh", a)
	n := a.Dim(-1)
	op := operation{
		name: "Eigh", shapes: [][]int{{n}, {n, n}}, finiteOnly: true,
		compute: func(in, out [][]float64) error {
			exponent, converged := normalize(in[0]), false
			copy(out[1], in[0])
			withWorkspace(func(work []float64, size int) {
				converged = routines.Dsyev(lapack.EVCompute, blas.Lower, n, out[1], n, out[0], work, size)
			})
			if !converged {
				return errNoConvergence
			}
			shift(out[0], exponent)
			return nil
		},
		backward: eighBackward, tangent: eighTangent,
	}
	out := op.apply(symmetricPart(a))
	return out[0].Cast(dtype), out[1].Cast(dtype)
}

func eighBackward(in, out, g []*tensor.Tensor, _ []bool) []*tensor.Tensor {
	w, v := out[0], out[1]
	if v.NumElements() == 0 {
		return list(nil)
	}
	middle := orZeros(g[0], w).DiagEmbed()
	if g[1] != nil {
		s := spectrumOf(w, v.Dim(-1))
		refuseColumns("Eigh", in[0], g[1], s.repeated, errRepeatedEigenvalue)
		middle = middle.Add(s.divide(minusTranspose(transposed(v).MatMul(g[1])).MulScalar(0.5), s.gaps))
	}
	return list(v.MatMul(middle).MatMul(transposed(v)))
}

func eighTangent(out []*tensor.Tensor, t *tensor.Tensor) []*tensor.Tensor {
	w, v := out[0], out[1]
	if v.NumElements() == 0 {
		return list(nil, nil)
	}
	s, rotated := spectrumOf(w, v.Dim(-1)), transposed(v).MatMul(t).MatMul(v)
	return list(rotated.Diagonal(0), undefinedColumns(v.MatMul(s.divide(rotated, s.gaps)), s.repeated))
}
