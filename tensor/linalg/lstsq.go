package linalg

import (
	"errors"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/tensor"
)

var errDeficient = errors.New("does not have full rank, so the solution has no derivative with respect to it")

// Lstsq returns the x that minimizes the Euclidean norm of a·x - b, the shortest if there are
// several, and the rank of each matrix as Int64. The matrix may be tall or wide, and b is read as in [Solve].
//
// The rank is full if it is so once the columns (the rows, if wide) are scaled alike. Otherwise the
// singular values that rounding to a's dtype could account for count as zero. The solution is then
// still differentiable in b, but it jumps when a changes, and differentiating in a is an error.
func Lstsq(a, b *tensor.Tensor) (x, rank *tensor.Tensor) {
	a, dtype := matrices("Lstsq", a)
	m, n := a.Dim(-2), a.Dim(-1)
	solver := pseudoinverse{transpose: m < n, cutoff: float64(max(m, n)) * epsilon}
	if dtype != tensor.Float64 {
		solver.cutoff = max(solver.cutoff, float64(min(m, n))*0x1p-23)
	}
	x = solveSystem("Lstsq", a, b, holdsVectors(a, b), func(a, b *tensor.Tensor) (x *tensor.Tensor) {
		if solver.transpose {
			a = transposed(a)
		}
		x, rank = solver.times(a, b)
		return x
	})
	batch := x.Shape()[:x.Rank()-1]
	if !holdsVectors(a, b) {
		batch = batchOf(x)
	}
	return x.Cast(raw.Promote(dtype, b.DType())), rank.Cast(tensor.Int64).Expand(batch...)
}

// pseudoinverse multiplies by the pseudoinverse of a matrix that is not wide, or by its transpose.
// Both come from one decomposition, so a value and its derivatives agree on the rank.
type pseudoinverse struct {
	transpose bool
	cutoff    float64 // singular values up to this share of the largest are zero
}

func (p pseudoinverse) times(a, b *tensor.Tensor) (x, rank *tensor.Tensor) {
	m, n, width := a.Dim(-2), a.Dim(-1), b.Dim(-1)
	height := n
	if p.transpose {
		height = m
	}
	op := operation{
		name: "Lstsq", shapes: [][]int{{height, width}, {}}, finiteOnly: true,
		compute: func(in, out [][]float64) error {
			rank, err := p.compute(m, n, in[0], in[1], out[0])
			out[1][0] = float64(rank)
			return err
		},
		backward: p.backward,
	}
	out := op.apply(a, b)
	return out[0], constant(out[1])
}

func (p pseudoinverse) compute(m, n int, a, b, x []float64) (rank int, err error) {
	u, s, vt := dense(m, make([]float64, m*n)), make([]float64, n), dense(n, make([]float64, n*n))
	decomposed := func(a []float64) (rank int, err error) {
		err = decompose(m, n, a, u.Data, s, vt.Data)
		for rank < n && s[rank] > p.cutoff*s[0] {
			rank++
		}
		return rank, err
	}
	scaled := slices.Clone(a)
	exponents := scaleColumns(scaled, make([]int, m))
	if rank, err = decomposed(scaled); err == nil && rank < n {
		// Scaling would change which of the solutions is the shortest.
		exponents = slices.Repeat([]int{normalize(a)}, n)
		rank, err = decomposed(a)
	}
	if err != nil || rank == 0 || len(x) == 0 {
		return rank, err
	}
	u.Cols, vt.Rows = rank, rank
	width := len(x) / n
	if p.transpose {
		width = len(x) / m
	}
	middle := dense(rank, make([]float64, rank*width))
	divide := func() {
		for i := range middle.Data {
			middle.Data[i] /= s[i/width]
		}
	}
	if p.transpose {
		shiftRows(b, exponents)
		blas64.Gemm(blas.NoTrans, blas.NoTrans, 1, vt, dense(n, b), 0, middle)
		divide()
		blas64.Gemm(blas.NoTrans, blas.NoTrans, 1, u, middle, 0, dense(m, x))
		return rank, nil
	}
	blas64.Gemm(blas.Trans, blas.NoTrans, 1, u, dense(m, b), 0, middle)
	divide()
	blas64.Gemm(blas.Trans, blas.NoTrans, 1, vt, middle, 0, dense(n, x))
	shiftRows(x, exponents)
	return rank, nil
}

func dense(rows int, data []float64) blas64.General {
	return blas64.General{Rows: rows, Cols: len(data) / rows, Stride: len(data) / rows, Data: data}
}

func (p pseudoinverse) backward(in, out, g []*tensor.Tensor, needed []bool) []*tensor.Tensor {
	a, b, x := in[0], in[1], out[0]
	flipped := pseudoinverse{!p.transpose, p.cutoff}
	gb, _ := flipped.times(a, g[0])
	if !needed[0] {
		return list(nil, gb)
	}
	refuseWhere("Lstsq", a, reached(perMatrix(out[1].LtScalar(float64(a.Dim(-1)))), g[0]), errDeficient)
	if p.transpose {
		multipliers, _ := flipped.times(a, x)
		unreachable := g[0].Sub(product(a, gb))
		return list(product(unreachable, transposed(multipliers)).Sub(product(x, transposed(gb))), gb)
	}
	twice, _ := p.times(a, gb)
	residual := b.Sub(product(a, x))
	return list(product(residual, transposed(twice)).Sub(product(gb, transposed(x))), gb)
}
