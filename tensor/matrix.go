package tensor

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/ops"
)

func (t *Tensor) matrixSizes(op string) (rows, columns int) {
	if t.Rank() < 2 {
		panic(t.refuse(op, "the tensor must be a matrix or a batch of them"))
	}
	return t.Dim(-2), t.Dim(-1)
}

// Diagonal returns a diagonal of a matrix, or of each in a batch: the main one for offset 0, and
// one above it for a positive offset.
func (t *Tensor) Diagonal(offset int) *Tensor {
	rows, columns := t.matrixSizes("Diagonal")
	offset = min(max(offset, -rows), columns)
	row, column := max(-offset, 0), max(offset, 0)
	diagonal := ops.Range{Axis: t.Rank() - 2, Start: row*columns + column, Count: min(rows-row, columns-column), Step: columns + 1}
	return wrap(ops.Slice(t.Flatten(-2, -1).value(), diagonal))
}

// DiagEmbed makes a diagonal matrix of a vector, or of each in a batch.
func (t *Tensor) DiagEmbed() *Tensor {
	axis := ops.RealAxis("DiagEmbed", t.value(), -1)
	n := t.Dim(axis)
	shape := t.Unsqueeze(-1).Expand(append(t.Shape(), n)...).Shape() // checks that n² does not overflow
	return wrap(ops.Embed(t.value(), ops.Range{Axis: axis, Count: n, Step: n + 1}, n*n)).Reshape(shape...)
}

// Diag makes a diagonal matrix of a vector, or returns the main diagonal of a matrix.
func (t *Tensor) Diag() *Tensor {
	if !slices.Contains([]int{1, 2}, t.Rank()) {
		panic(t.refuse("Diag", "the tensor must be a vector or a matrix; Diagonal and DiagEmbed take batches"))
	}
	if t.Rank() == 1 {
		return t.DiagEmbed()
	}
	return t.Diagonal(0)
}

// Trace returns the sum of the main diagonal of a matrix, or of each in a batch.
func (t *Tensor) Trace() *Tensor { return t.Diagonal(0).Sum(-1) }

// Tril zeroes what is above a diagonal, numbered as in Diagonal.
func (t *Tensor) Tril(offset int) *Tensor {
	return t.MaskedFill(t.diagonalNumbers("Tril").GtScalar(float64(offset)), 0)
}

// Triu zeroes what is below a diagonal, numbered as in Diagonal.
func (t *Tensor) Triu(offset int) *Tensor {
	return t.MaskedFill(t.diagonalNumbers("Triu").LtScalar(float64(offset)), 0)
}

func (t *Tensor) diagonalNumbers(op string) *Tensor {
	rows, columns := t.matrixSizes(op)
	return wrap(ops.Count(op, t.value(), columns)).Sub(wrap(ops.Count(op, t.value(), rows)).Unsqueeze(1))
}
