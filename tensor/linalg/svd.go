package linalg

import (
	"errors"

	"gonum.org/v1/gonum/lapack"

	"github.com/adjoint-go/adjoint/tensor"
)

var errDegenerateSingularValue = errors.New("has a repeated or zero singular value, whose vectors have no derivative")

// SVD returns the reduced decomposition a = u·diag(s)·vt of an m×n matrix. With k = min(m, n), u is
// m×k with orthonormal columns, s holds k values, descending, and vt is k×n with orthonormal rows.
// The sign of each pair of vectors is arbitrary.
//
// First derivatives of the values are always finite. The vectors of a repeated value have none,
// nor has the vector of a zero value in u (in vt, for a wide matrix): a gradient through them is an
// error, and their tangents are NaN. So it is with all higher derivatives at such a matrix.
func SVD(a *tensor.Tensor) (u, s, vt *tensor.Tensor) {
	a, dtype := matrices("SVD", a)
	m, n := a.Dim(-2), a.Dim(-1)
	k := min(m, n)
	op := operation{
		name: "SVD", shapes: [][]int{{m, k}, {k}, {k, n}}, finiteOnly: true,
		compute:  func(in, out [][]float64) error { return decompose(m, n, in[0], out[0], out[1], out[2]) },
		backward: svdBackward, tangent: svdTangent,
	}
	out := op.apply(a)
	return out[0].Cast(dtype), out[1].Cast(dtype), out[2].Cast(dtype)
}

// decompose overwrites a.
func decompose(m, n int, a, u, s, vt []float64) error {
	exponent, converged := normalize(a), false
	withWorkspace(func(work []float64, size int) {
		converged = routines.Dgesvd(lapack.SVDStore, lapack.SVDStore, m, n, a, n, s, u, len(s), vt, n, work, size)
	})
	if !converged {
		return errNoConvergence
	}
	shift(s, exponent)
	return nil
}

// tallSVD is the decomposition of a matrix, or of its transpose if it is wide, so that v is square.
type tallSVD struct {
	spectrum
	wide       bool
	u, s, v    *tensor.Tensor
	sums       *tensor.Tensor // of each pair of values
	degenerate *tensor.Tensor // marks the values that are repeated or zero
}

func tallSVDOf(out []*tensor.Tensor) tallSVD {
	d := tallSVD{wide: out[0].Dim(-2) < out[2].Dim(-1), u: out[0], s: out[1], v: transposed(out[2])}
	if d.wide {
		d.u, d.v = d.v, d.u
	}
	d.spectrum = spectrumOf(d.s, d.u.Dim(-2))
	d.sums = d.s.Unsqueeze(-2).Add(d.s.Unsqueeze(-1))
	d.degenerate = d.repeated.Or(d.s.Le(d.noise))
	return d
}

// beyondU returns the part of x that is orthogonal to u, with each column divided by its value.
// It is nil for a square matrix.
func (d tallSVD) beyondU(x *tensor.Tensor) *tensor.Tensor {
	if d.u.Dim(-2) == d.u.Dim(-1) {
		return nil
	}
	return x.Sub(d.u.MatMul(transposed(d.u).MatMul(x))).Div(d.s.MaskedFill(d.degenerate, 1).Unsqueeze(-2))
}

func svdBackward(in, out, g []*tensor.Tensor, _ []bool) []*tensor.Tensor {
	if in[0].NumElements() == 0 {
		return list(nil)
	}
	if g[0] == nil && g[2] == nil {
		return list(out[0].Mul(g[1].Unsqueeze(-2)).MatMul(out[2]))
	}
	d, gu, gv := tallSVDOf(out), g[0], g[2]
	if gv != nil {
		gv = transposed(gv)
	}
	if d.wide {
		gu, gv = gv, gu
	}
	refuseColumns("SVD", in[0], gu, d.degenerate, errDegenerateSingularValue)
	refuseColumns("SVD", in[0], gv, d.repeated, errDegenerateSingularValue)
	gu, gv = orZeros(gu, d.u), orZeros(gv, d.v)

	left, right := minusTranspose(transposed(d.u).MatMul(gu)), minusTranspose(transposed(d.v).MatMul(gv))
	turns := d.divide(left.Add(right), d.gaps).Add(d.divide(left.Sub(right), d.sums)).MulScalar(0.5)
	ga := plus(d.u.MatMul(turns.Add(orZeros(g[1], d.s).DiagEmbed())), d.beyondU(gu)).MatMul(transposed(d.v))
	if d.wide {
		return list(transposed(ga))
	}
	return list(ga)
}

func svdTangent(out []*tensor.Tensor, t *tensor.Tensor) []*tensor.Tensor {
	if t.NumElements() == 0 {
		return list(nil, nil, nil)
	}
	d := tallSVDOf(out)
	if d.wide {
		t = transposed(t)
	}
	moved := t.MatMul(d.v)
	rotated := transposed(d.u).MatMul(moved)
	together := d.divide(symmetricPart(rotated), d.gaps)
	apart := d.divide(minusTranspose(rotated).MulScalar(0.5), d.sums)
	du := undefinedColumns(plus(d.u.MatMul(together.Add(apart)), d.beyondU(moved)), d.degenerate)
	dv := undefinedColumns(d.v.MatMul(together.Sub(apart)), d.repeated)
	if d.wide {
		du, dv = dv, du
	}
	return list(du, rotated.Diagonal(0), transposed(dv))
}
