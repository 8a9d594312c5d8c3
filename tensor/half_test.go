package tensor_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/adjoint-go/adjoint/tensor"
)

func TestHalfMeetsOperandBeyondItsRange(t *testing.T) {
	x := tensor.Spec{DType: tensor.Float16}.Full(1024, 2)
	for _, divisor := range []*tensor.Tensor{tensor.Scalar(float32(1 << 17)), tensor.Scalar(1 << 17), tensor.FromSlice([]int{1 << 17})} {
		y := x.Div(divisor)
		assert.Equal(t, tensor.Float16, y.DType())
		assert.Equal(t, []float64{0x1p-7, 0x1p-7}, tensor.Values[float64](y))
	}
}

func TestHalfRandStaysBelowOne(t *testing.T) {
	for _, dtype := range []tensor.DType{tensor.Float16, tensor.BFloat16} {
		assert.Less(t, tensor.Spec{DType: dtype}.Rand(50_000).Max().Item(), 1.0)
	}
}
