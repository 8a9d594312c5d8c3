package linalg

import (
	"math"

	"github.com/adjoint-go/adjoint/tensor"
)

// spectrum is what the derivatives of eigenvectors and singular vectors need to know about the values.
type spectrum struct {
	gaps     *tensor.Tensor // value j minus value i, at row i and column j
	noise    *tensor.Tensor // how far rounding may have moved each matrix's values, with a last dim of 1
	tied     *tensor.Tensor // marks the gaps that are only noise, the diagonal included
	repeated *tensor.Tensor // marks the values that are tied with another
}

// spectrumOf describes the values, at least one, of matrices whose longer side is size.
func spectrumOf(values *tensor.Tensor, size int) spectrum {
	s := spectrum{
		gaps:  values.Unsqueeze(-2).Sub(values.Unsqueeze(-1)),
		noise: constant(values).Abs().MaxKeep(-1).MulScalar(float64(size+8) * epsilon),
	}
	s.tied = s.gaps.Abs().Le(s.noise.Unsqueeze(-1))
	s.repeated = s.tied.Cast(tensor.Int64).Sum(-1).GtScalar(1)
	return s
}

// divide returns x/y, and zero for pairs of tied values.
func (s spectrum) divide(x, y *tensor.Tensor) *tensor.Tensor {
	return x.Div(y.MaskedFill(s.tied, 1)).MaskedFill(s.tied, 0)
}

// undefinedColumns makes NaN of the marked columns of a tangent. Forward mode cannot refuse them,
// for it does not know whether they will be used.
func undefinedColumns(tangent, marked *tensor.Tensor) *tensor.Tensor {
	return tangent.Mul(tangent.Spec().Ones(marked.Shape()...).MaskedFill(marked, math.NaN()).Unsqueeze(-2))
}

// refuseColumns refuses a cotangent that reaches the marked columns.
func refuseColumns(op string, a, g, marked *tensor.Tensor, cause error) {
	if g != nil {
		refuseWhere(op, a, reached(marked.Unsqueeze(-2), g), cause)
	}
}
