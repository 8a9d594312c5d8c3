package linalg

import (
	"errors"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/lapack"

	"github.com/adjoint-go/adjoint/tensor"
)

var errRepeatedEigenvalue = errors.New("has a repeated eigenvalue, whose eigenvectors have no derivative, and the result depends on the tie")

// Eigh returns the eigenvalues of a symmetric matrix, ascending, and its orthonormal eigenvectors as
// the columns of a matrix. The sign of each vector is arbitrary.
//
// Both triangles must be filled in: it decomposes (a+aᵀ)/2, so the gradient is symmetric.
//
// Values count as tied if a's dtype cannot tell them apart, and then the choice of their vectors is
// arbitrary too. First derivatives of the values are always finite. Reverse mode is exact, to any
// order, for a function that does not depend on a tie, such as the projector on the tied vectors. It
// refuses the others, among them a matrix function v·diag(f(values))·vᵀ. Forward mode cannot tell
// which is coming, so there the tangents of tied vectors are NaN.
func Eigh(a *tensor.Tensor) (values, vectors *tensor.Tensor) {
	a, dtype := squares("Eigh", a)
	n, rules := a.Dim(-1), eighRules{precisionOf(dtype)}
	differentiated := tracked(a)
	op := operation{
		name: "Eigh", shapes: [][]int{{n}, {n, n}, {n, n}, {n}, {n, n}}, finiteOnly: true,
		compute: func(in, out [][]float64) error {
			w, v, blocks, groups, plain := out[0], out[1], out[2], out[3], out[4]
			exponent, converged := normalize(in[0]), false
			copy(v, in[0])
			withWorkspace(func(work []float64, size int) {
				converged = routines.Dsyev(lapack.EVCompute, blas.Lower, n, v, n, w, work, size)
			})
			if !converged {
				return errNoConvergence
			}
			rules.groupTies(groups, w, n)
			shift(w, exponent)
			fillDiagonal(blocks, w)
			copy(plain, v)
			if differentiated {
				vectorSet{v, n, n, 1}.turnTied(groups)
			}
			return nil
		},
		backward: rules.backward, tangent: rules.tangent,
	}
	out := op.apply(symmetricPart(a))
	return out[0].Cast(dtype), out[1].Cast(dtype)
}

type eighRules struct{ precision }

func (r eighRules) backward(in, out, g []*tensor.Tensor, _ []bool) []*tensor.Tensor {
	w, v, blocks, groups, plain := out[0], out[1], out[2], out[3], out[4]
	if v.NumElements() == 0 {
		return list(nil)
	}
	if g[1] == nil && g[2] == nil {
		v = forValues(v, plain)
		return list(product(v.Mul(g[0].Unsqueeze(-2)), transposed(v)))
	}
	s, gv := r.spectrumOf(w, blocks, groups), orZeros(g[1], v)
	p := s.pullbackOf(in[0], v, v, lengthsOf(gv), g[0], g[2])
	turns, unknown := p.turns(skewPart(product(transposed(v), gv)), -1, s.tied)
	refuseWhere("Eigh", in[0], unknown, errRepeatedEigenvalue)
	return list(product(product(v, turns.Add(p.middle())), transposed(v)))
}

func (r eighRules) tangent(out []*tensor.Tensor, t *tensor.Tensor) []*tensor.Tensor {
	w, v, blocks, groups, plain := out[0], out[1], out[2], out[3], out[4]
	if v.NumElements() == 0 {
		return make([]*tensor.Tensor, len(out))
	}
	s, rotated, basis := r.spectrumOf(w, blocks, groups), product(product(transposed(v), t), v), forValues(v, plain)
	dv := undefinedColumns(product(v, sylvester(blocks, rotated, -1, s.tied)), s.unsteady())
	return list(product(t, basis).Mul(basis).Sum(-2), dv, s.withinGroups(rotated), nil, nil)
}
