package interop

import (
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/adjoint-go/adjoint/tensor"
)

func notDense(m mat.Matrix) error {
	return fmt.Errorf("%T is not a *mat.Dense or a *mat.VecDense, nor the transpose of one", m)
}

func readGonum(m mat.Matrix) (*tensor.Tensor, error) {
	switch m := m.(type) {
	case *mat.Dense:
		rows, columns := m.Dims()
		values := make([]float64, 0, rows*columns)
		for i := range rows {
			values = append(values, m.RawRowView(i)...)
		}
		return tensor.FromSlice(values, rows, columns), nil
	case *mat.VecDense:
		values := make([]float64, m.Len())
		for i := range values {
			values[i] = m.AtVec(i)
		}
		return tensor.FromSlice(values), nil
	case mat.Transpose:
		return readTransposed(m.Matrix)
	case mat.TransposeVec:
		return readTransposed(m.Vector)
	}
	return nil, notDense(m)
}

// readTransposed returns the transpose of m as a matrix, so that of a vector is a row.
func readTransposed(m mat.Matrix) (*tensor.Tensor, error) {
	t, err := read(m)
	if err != nil {
		return nil, err
	}
	return t.Reshape(m.Dims()).T(), nil
}

func writeGonum(t *tensor.Tensor, like mat.Matrix) (mat.Matrix, error) {
	switch like.(type) {
	case *mat.Dense:
		return writeMatrix(t)
	case *mat.VecDense:
		return writeVector(t)
	case mat.Transpose:
		m, err := writeMatrix(t.T())
		return mat.Transpose{Matrix: m}, err
	case mat.TransposeVec:
		if t.Rank() == 2 && t.Dim(0) == 1 {
			t = t.Squeeze(0)
		}
		v, err := writeVector(t)
		return mat.TransposeVec{Vector: v}, err
	}
	return nil, notDense(like)
}

func writeMatrix(t *tensor.Tensor) (*mat.Dense, error) {
	switch {
	case t.Rank() != 2:
		return nil, wrongRank(t, 2)
	case t.Dim(0) == 0 && t.Dim(1) == 0:
		return &mat.Dense{}, nil
	case t.NumElements() == 0:
		return nil, errors.New("gonum's only empty matrix is 0 by 0")
	}
	return mat.NewDense(t.Dim(0), t.Dim(1), tensor.Values[float64](t)), nil
}

func writeVector(t *tensor.Tensor) (*mat.VecDense, error) {
	switch {
	case t.Rank() != 1:
		return nil, wrongRank(t, 1)
	case t.Dim(0) == 0:
		return &mat.VecDense{}, nil
	}
	return mat.NewVecDense(t.Dim(0), tensor.Values[float64](t)), nil
}
