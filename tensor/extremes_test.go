package tensor_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/backends"
	"github.com/adjoint-go/adjoint/tensor"
)

func TestARangeNeverRoundsOntoItsStop(t *testing.T) {
	for _, dtype := range []tensor.DType{tensor.Float32, tensor.Float64} {
		spec := tensor.Spec{DType: dtype}
		for _, scale := range []float64{10, 100, -10, 1000} {
			for _, start := range []float64{0, 10, -13, 997} {
				for _, step := range []float64{1, 3, 7} {
					for count := range 30 {
						stop := start + step*float64(count)
						require.Equal(t, count, spec.Arange(start/scale, stop/scale, step/scale).NumElements(), "%v %v %v / %v", start, stop, step, scale)
					}
				}
			}
		}
		assert.Equal(t, 5, spec.Arange(0, 1+1e-14, 0.25).NumElements())
		assert.Equal(t, 1, spec.Arange(1, math.Nextafter(1, 2), 1).NumElements())
		assert.Equal(t, 4, spec.Arange(0x1p52, 0x1p52+4, 1).NumElements())
	}
}

func TestEinsumSumsSmallIntegersAsSumDoes(t *testing.T) {
	a := tensor.FromSlice([]int8{100, 100, 100, 100}, 2, 2)
	for equation, want := range map[string][]float64{"ij->": {400}, "ij->i": {200, 200}, "ii": {200}} {
		got := tensor.Einsum(equation, a)
		assert.Equal(t, want, values(got), equation)
		assert.Equal(t, tensor.Int64, got.DType(), equation)
	}
	assert.Equal(t, []float64{40000, 40000}, values(tensor.Einsum("ij,jk->i", a, a)))
	assert.Equal(t, []float64{4}, values(tensor.Einsum("ij->", a.Cast(tensor.Bool))))
	assert.Equal(t, tensor.Int8, tensor.Einsum("ij->ji", a).DType())
	assert.True(t, tensor.Einsum("ij,jk", a, a).Equal(a.MatMul(a)))
}

func TestPartialProductsMayLeaveTheRange(t *testing.T) {
	for _, name := range []string{"cpu", "reference"} {
		backend, err := backends.Get(name)
		require.NoError(t, err)
		for dtype, big := range map[tensor.DType]float64{tensor.Float64: 0x1p600, tensor.Float32: 0x1p100} {
			spec := tensor.Spec{DType: dtype, Backend: backend}
			for _, count := range []int{2, 20, 10_000} {
				x := vector(slices.Concat(slices.Repeat([]float64{big}, count), slices.Repeat([]float64{-1 / big}, count), []float64{3})...).To(spec)
				for _, x := range []T{x, x.Flip(0)} {
					assert.Equal(t, 3.0, x.Prod().Item())
					assert.Equal(t, []float64{3, 3}, values(tensor.Stack(1, x, x).Prod(0)))
					assert.Equal(t, 3.0, x.CumProd(0).Select(0, -1).Item())
				}
			}
			assert.Equal(t, []float64{big, math.Inf(1), big, 0}, values(vector(big, big, 1/big, 0).To(spec).CumProd(0)))
			assert.Zero(t, vector(big, big, 0).To(spec).Prod().Item())
			assert.True(t, math.IsInf(vector(1/big, 1/big, math.Inf(1)).To(spec).Prod().Item(), 1))
			assert.True(t, math.IsNaN(vector(0, math.Inf(1)).To(spec).Prod().Item()))
		}
		assert.InEpsilon(t, 1.1e-20, vector(1.1e-160, 1e-160, 1e300).To(tensor.Spec{Backend: backend}).Prod().Item(), 1e-15)
	}
}
