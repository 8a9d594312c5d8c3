package linalg

import (
	"errors"
	"math"

	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/tensor"
)

var errSingularLog = errors.New("is singular, so the logarithm of its determinant has no derivative")

// Det returns the determinant. It is 0 for a matrix that [Solve] refuses as singular, and has its
// derivatives there too. That of a large matrix easily overflows: see [SlogDet].
func Det(a *tensor.Tensor) *tensor.Tensor {
	a, dtype := squares("Det", a)
	return det(a).Cast(dtype)
}

// SlogDet returns the sign of the determinant and the logarithm of its absolute value. For a
// singular matrix they are 0 and -Inf, and differentiating the logarithm is an error.
func SlogDet(a *tensor.Tensor) (sign, logAbs *tensor.Tensor) {
	a, dtype := squares("SlogDet", a)
	sign, logAbs = slogDet("SlogDet", a)
	return sign.Cast(dtype), logAbs.Cast(dtype)
}

func slogDet(name string, a *tensor.Tensor) (sign, logAbs *tensor.Tensor) {
	n := a.Dim(-1)
	if n == 0 {
		zero := a.Sum(-2, -1)
		return zero.AddScalar(1), zero
	}
	op := operation{
		name: name, shapes: [][]int{{}, {}},
		compute: func(in, out [][]float64) error {
			fraction, exponent := factorLU(n, in[0]).determinant()
			if fraction != 0 {
				out[0][0] = math.Copysign(1, fraction)
			}
			if math.Abs(fraction) < math.Sqrt2/2 { // so that the terms do not cancel near a determinant of 1
				fraction, exponent = 2*fraction, exponent-1
			}
			out[1][0] = math.Log(math.Abs(fraction)) + float64(exponent)*math.Ln2
			return nil
		},
		backward: func(in, out, g []*tensor.Tensor, _ []bool) []*tensor.Tensor {
			if g[1] == nil {
				return list(nil)
			}
			// A singular matrix whose result was masked out does not stand in the way of the others.
			singular := out[0].EqScalar(0)
			refuseWhere(name, in[0], reached(singular, g[1]), errSingularLog)
			return list(scaledInverseTranspose(name, identityWhere(singular, in[0]), g[1]))
		},
	}
	out := op.apply(a)
	return out[0], out[1]
}

func perMatrix(x *tensor.Tensor) *tensor.Tensor { return x.Unsqueeze(-1).Unsqueeze(-1) }

func identityWhere(mask, a *tensor.Tensor) *tensor.Tensor {
	return tensor.Where(perMatrix(mask), identityLike(a), a)
}

func scaledInverseTranspose(name string, a, scale *tensor.Tensor) *tensor.Tensor {
	return transposed(general{name, true}.solve(a, identityLike(a))).Mul(perMatrix(scale))
}

func det(a *tensor.Tensor) *tensor.Tensor {
	n := a.Dim(-1)
	if n == 0 {
		return a.Sum(-2, -1).AddScalar(1)
	}
	if !engine.Tracked(values(a)...) {
		return factoredDet(a)
	}
	sign, _ := slogDet("Det", constant(a))
	singular := sign.EqScalar(0)
	positions := singular.Reshape(sign.NumElements()).Nonzero().Squeeze(1)
	if positions.NumElements() == 0 {
		return factoredDet(a)
	}
	dets := a.Reshape(-1, n, n).IndexSelect(0, positions).Unbind(0)
	for i, matrix := range dets {
		dets[i] = singularDet(matrix)
	}
	others := factoredDet(identityWhere(singular, a)).Reshape(-1)
	return others.Scatter(0, positions, tensor.Stack(0, dets...)).Reshape(batchOf(a)...)
}

// factoredDet is the determinant, with a derivative that holds for regular matrices.
func factoredDet(a *tensor.Tensor) *tensor.Tensor {
	n := a.Dim(-1)
	op := operation{
		name: "Det", shapes: [][]int{{}},
		compute: func(in, out [][]float64) error {
			out[0][0] = math.Ldexp(factorLU(n, in[0]).determinant())
			return nil
		},
		backward: func(in, out, g []*tensor.Tensor, _ []bool) []*tensor.Tensor {
			return list(scaledInverseTranspose("Det", in[0], g[0].Mul(out[0])))
		},
	}
	return op.apply(a)[0]
}

// singularDet returns the zero determinant of one singular matrix, with all its derivatives. It is
// the determinant of the largest regular block times that of the block's Schur complement, which
// vanishes and so must be expanded without a division.
func singularDet(a *tensor.Tensor) *tensor.Tensor {
	n, indices := a.Dim(0), a.Spec()
	indices.DType = tensor.Int64
	rows, columns, sign, rank := revealRank(n, tensor.Values[float64](a))
	a = a.IndexSelect(0, tensor.FromSlice(rows).To(indices)).IndexSelect(1, tensor.FromSlice(columns).To(indices))
	halves := a.Split(0, rank, n-rank)
	top, bottom := halves[0].Split(1, rank, n-rank), halves[1].Split(1, rank, n-rank)
	complement := bottom[1].Sub(bottom[0].MatMul(general{"Det", true}.solve(top[0], top[1])))
	complement = complement.Sub(constant(complement))                              // drops the rounding errors, and keeps the derivatives
	return det(top[0]).Mul(polynomialDet(complement).MulScalar(sign)).AddScalar(0) // adding 0 clears the sign of -0
}

// revealRank orders the rows and columns of a singular matrix, by complete pivoting, so that the
// leading rank×rank block is regular. The sign is that of both permutations together.
func revealRank(n int, a []float64) (rows, columns []int64, sign float64, rank int) {
	equilibrate(n, a)
	rowSwaps, columnSwaps := make([]int, n), make([]int, n)
	routines.Dgetc2(n, a, n, rowSwaps, columnSwaps)
	for rank < n-1 && math.Abs(a[rank*n+rank]) > 2*float64(n)*epsilon {
		rank++
	}
	sign = 1
	permutation := func(swaps []int) []int64 {
		order := make([]int64, n)
		for i := range order {
			order[i] = int64(i)
		}
		for i, j := range swaps[:rank] {
			if i != j {
				order[i], order[j], sign = order[j], order[i], -sign
			}
		}
		return order
	}
	rows, columns = permutation(rowSwaps), permutation(columnSwaps)
	return rows, columns, sign, rank
}

// polynomialDet is the Faddeev–LeVerrier recurrence, which divides only by constants.
func polynomialDet(a *tensor.Tensor) *tensor.Tensor {
	identity, product, coefficient := identityLike(a), a, a.Trace()
	for k := 2; k <= a.Dim(0); k++ {
		product = a.MatMul(identity.Mul(coefficient).Sub(product))
		coefficient = product.Trace().DivScalar(float64(k))
	}
	return coefficient
}
