package linalg

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/lapack"
)

// lu is the LU factorization of a square matrix whose rows and columns were first brought to one
// scale, by powers of two, so that their units decide neither the pivots nor whether it is singular.
type lu struct {
	n             int
	factors       []float64
	pivots        []int
	rows, columns []int   // the exponents that were divided out
	norm          float64 // of the scaled matrix
	zeroPivot     bool
}

// factorLU overwrites a.
func factorLU(n int, a []float64) lu {
	f := lu{n: n, factors: a, pivots: make([]int, n)}
	f.rows, f.columns = equilibrate(n, a)
	f.norm = routines.Dlange(lapack.MaxRowSum, n, n, a, n, nil)
	f.zeroPivot = !routines.Dgetrf(n, n, a, n, f.pivots)
	return f
}

// equilibrate scales the rows of a square matrix and then its columns, and returns the exponents divided out.
func equilibrate(n int, a []float64) (rows, columns []int) {
	rows = make([]int, n)
	for i := range rows {
		_, rows[i] = math.Frexp(routines.Dlange(lapack.MaxAbs, 1, n, a[i*n:], n, nil))
	}
	return rows, scaleColumns(a, rows)
}

// scaleColumns divides each row of a by 2^rows[i], and each column by the power of two that then
// brings its largest element near 1. It does both in one step, as the first alone could underflow.
func scaleColumns(a []float64, rows []int) (columns []int) {
	const belowAll = -4096
	n := len(a) / len(rows)
	columns = slices.Repeat([]int{belowAll}, n)
	for i, row := range rows {
		for j, v := range a[i*n:][:n] {
			if _, exponent := math.Frexp(v); v != 0 {
				columns[j] = max(columns[j], exponent-row)
			}
		}
	}
	for i, row := range rows {
		for j, v := range a[i*n:][:n] {
			a[i*n+j] = math.Ldexp(v, -row-columns[j])
		}
	}
	return columns
}

// singular reports whether the factorization's own rounding errors could account for all that
// keeps the matrix regular.
func (f lu) singular() bool {
	if f.zeroPivot {
		return true
	}
	n := f.n
	reciprocal := routines.Dgecon(lapack.MaxRowSum, n, f.factors, n, f.norm, make([]float64, 4*n), make([]int, n))
	return reciprocal < epsilon && !f.regularUnderSomeScaling()
}

// regularUnderSomeScaling tests the least condition number that any scaling gives, which is the
// spectral radius of |(LU)⁻¹||L||U| (Bauer, 1963). Each step of the power method bounds it from above.
func (f lu) regularUnderSomeScaling() bool {
	n, inverse := f.n, slices.Clone(f.factors)
	withWorkspace(func(work []float64, size int) { routines.Dgetri(n, inverse, n, countTo(n), work, size) })
	x, y, z := slices.Repeat([]float64{1}, n), make([]float64, n), make([]float64, n)
	for range n + 2 {
		for i := range n {
			y[i] = absoluteDot(f.factors[i*n+i:], x[i:])
		}
		for i := range n {
			z[i] = y[i] + absoluteDot(f.factors[i*n:], y[:i])
		}
		bound := 0.0
		for i := range n {
			next := absoluteDot(inverse[i*n:], z)
			bound, x[i] = max(bound, next/x[i]), next
		}
		if bound < 1/epsilon {
			return true
		}
		normalize(x)
	}
	return false
}

func absoluteDot(row, x []float64) (sum float64) {
	for i, v := range x {
		sum += math.Abs(row[i]) * v
	}
	return sum
}

func countTo(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

// solve overwrites the right-hand sides b with the solution.
func (f lu) solve(b []float64) {
	if width := len(b) / f.n; width > 0 {
		shiftRows(b, f.rows)
		routines.Dgetrs(blas.NoTrans, f.n, width, f.factors, f.n, f.pivots, b, width)
		shiftRows(b, f.columns)
	}
}

// determinant returns fraction·2^exponent, so that no partial product overflows.
func (f lu) determinant() (fraction float64, exponent int) {
	if f.singular() {
		return 0, 0
	}
	fraction = 1
	for i, pivot := range f.pivots {
		var carry int
		fraction, carry = math.Frexp(fraction * f.factors[i*f.n+i])
		exponent += carry + f.rows[i] + f.columns[i]
		if pivot != i {
			fraction = -fraction
		}
	}
	return fraction, exponent
}
