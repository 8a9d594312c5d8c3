package linalg

import (
	"errors"
	"fmt"

	"gonum.org/v1/gonum/blas"

	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/tensor"
)

var errSingular = errors.New("is singular to working precision")

// Solve returns the x for which a·x = b. The right-hand side b is a matrix, or a batch of them,
// unless it has rank 1 or the shape of a without its last dim: then it holds vectors.
//
// It refuses a matrix that is singular, or so nearly that rounding to float64 could account for the
// difference. Rows or columns of very different sizes do not make it so.
func Solve(a, b *tensor.Tensor) *tensor.Tensor {
	a, dtype := squares("Solve", a)
	x := solveSystem("Solve", a, b, holdsVectors(a, b), general{name: "Solve"}.solve)
	return x.Cast(raw.Promote(dtype, b.DType()))
}

// Inv returns the inverse of a matrix, and refuses those that [Solve] does. To multiply by an
// inverse, Solve is faster and more accurate.
func Inv(a *tensor.Tensor) *tensor.Tensor {
	a, dtype := squares("Inv", a)
	return general{name: "Inv"}.solve(a, identityLike(a)).Cast(dtype)
}

// general solves square systems on behalf of an operation.
type general struct {
	name    string
	regular bool // known already: a derivative must not refuse a matrix whose value was accepted
}

func (s general) factor(n int, a []float64) (lu, error) {
	if s.regular {
		f, _ := factorLU(n, a).reliable()
		return f, nil
	}
	f, ok := factorLU(n, a).solvable()
	if !ok {
		return f, errSingular
	}
	return f, nil
}

func (s general) solve(a, b *tensor.Tensor) *tensor.Tensor {
	n := a.Dim(-1)
	op := operation{
		name: s.name, shapes: [][]int{{n, b.Dim(-1)}},
		compute: func(in, out [][]float64) error {
			f, err := s.factor(n, in[0])
			if err != nil {
				return err
			}
			copy(out[0], in[1])
			f.solve(out[0])
			return nil
		},
		backward: solveBackward(general{s.name, true}.solve),
	}
	return op.apply(a, b)[0]
}

// solveBackward returns the rule for x = a⁻¹b, given a solver for the transpose of a.
func solveBackward(solve func(a, b *tensor.Tensor) *tensor.Tensor) func(in, out, g []*tensor.Tensor, needed []bool) []*tensor.Tensor {
	return func(in, out, g []*tensor.Tensor, needed []bool) []*tensor.Tensor {
		gb := solve(transposed(in[0]), g[0])
		if !needed[0] {
			return list(nil, gb)
		}
		return list(product(gb.Neg(), transposed(out[0])), gb)
	}
}

// Triangle says which elements of a matrix [SolveTriangular] reads.
type Triangle int

// The triangles.
const (
	Lower     Triangle = iota // the diagonal and what is below it
	Upper                     // the diagonal and what is above it
	UnitLower                 // what is below the diagonal, which counts as ones
	UnitUpper                 // what is above the diagonal, which counts as ones
)

// SolveTriangular returns the x for which a·x = b, and reads only one triangle of a. The right-hand
// side b is a vector, a matrix or a batch of matrices. It refuses a zero on the diagonal.
func SolveTriangular(a, b *tensor.Tensor, triangle Triangle) *tensor.Tensor {
	const name = "SolveTriangular"
	a, dtype := squares(name, a)
	switch triangle {
	case Lower:
		a = a.Tril(0)
	case Upper:
		a = a.Triu(0)
	case UnitLower:
		a = a.Tril(-1).Add(identityLike(a))
	case UnitUpper:
		a = a.Triu(1).Add(identityLike(a))
	default:
		panic(refuse(name, list(a, b), "triangle %d is none of Lower, Upper, UnitLower and UnitUpper", triangle))
	}
	solver := triangular{name: name, upper: triangle == Upper || triangle == UnitUpper}
	return solveSystem(name, a, b, b.Rank() == 1, solver.solve).Cast(raw.Promote(dtype, b.DType()))
}

// triangular solves systems whose other triangle is zero, on behalf of an operation.
type triangular struct {
	name  string
	upper bool
}

func (s triangular) solve(a, b *tensor.Tensor) *tensor.Tensor {
	n, width, half := a.Dim(-1), b.Dim(-1), blas.Lower
	if s.upper {
		half = blas.Upper
	}
	op := operation{
		name: s.name, shapes: [][]int{{n, width}},
		compute: func(in, out [][]float64) error {
			for i := range n {
				if in[0][i*n+i] == 0 {
					return fmt.Errorf("is singular: element %d of its diagonal is zero", i)
				}
			}
			if copy(out[0], in[1]) > 0 {
				routines.Dtrtrs(half, blas.NoTrans, blas.NonUnit, n, width, in[0], n, out[0], width)
			}
			return nil
		},
		backward: solveBackward(triangular{s.name, !s.upper}.solve),
	}
	return op.apply(a, b)[0]
}
