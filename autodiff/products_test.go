package autodiff_test

import (
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/autodiff/gradcheck"
	"github.com/adjoint-go/adjoint/tensor"
)

// slopeOfProduct returns the derivative in x[i] of the product of x, by math/big.
func slopeOfProduct(x []float64, i int) float64 {
	if i >= len(x) {
		return 0
	}
	product := big.NewFloat(1).SetPrec(200)
	for k, v := range x {
		if k != i {
			product.Mul(product, big.NewFloat(v))
		}
	}
	slope, _ := product.Float64()
	return slope
}

func assertSlopes(t *testing.T, want []float64, got T, what string) {
	t.Helper()
	tolerance := map[tensor.DType]float64{tensor.Float64: 1e-12, tensor.Float32: 1e-4, tensor.Float16: 1e-2}[got.DType()]
	slopes := values(got)
	for i, w := range values(tensor.FromSlice(want).Cast(got.DType())) {
		if w == 0 || math.IsInf(w, 0) {
			assert.Equal(t, w, slopes[i], "%s, element %d", what, i)
		} else {
			assert.InEpsilon(t, w, slopes[i], tolerance, "%s, element %d", what, i)
		}
	}
}

func TestDerivativesOfProductsThatLeaveTheRange(t *testing.T) {
	for dtype, large := range map[tensor.DType]float64{tensor.Float64: 1e200, tensor.Float32: 1e30, tensor.Float16: 1e3} {
		for _, row := range [][]float64{
			{large, large, 1 / large, 1 / large},
			{1 / large, -3 / large, 5, large, large},
			{large, large, 0, 1 / large, 7},
			{large, 1 / large, 1 / large, large, large, 1 / large},
			{large, large, large},
		} {
			x := tensor.FromSlice(row).Cast(dtype)
			row = values(x)
			var jacobian []float64
			for j := range row {
				for i := range row {
					jacobian = append(jacobian, slopeOfProduct(row[:j+1], i))
				}
			}
			gradient, running := jacobian[len(jacobian)-len(row):], func(x T) T { return x.CumProd(0) }
			prod := autodiff.Grad(func(x T) T { return x.Prod() })
			assertSlopes(t, gradient, prod(x), "Prod")
			assertSlopes(t, gradient, autodiff.Vmap(func(xs ...T) []T { return []T{prod(xs[0])} })(x.Unsqueeze(0))[0], "Prod under Vmap")
			assertSlopes(t, jacobian, autodiff.Jacobian(running)(x), "CumProd")
			columns := make([]T, len(row))
			for i := range columns {
				_, columns[i] = autodiff.JVP(running, x, x.Spec().Eye(len(row)).Select(0, i))
			}
			assertSlopes(t, jacobian, tensor.Stack(1, columns...), "CumProd forward")
		}
	}
}

func TestTheGradientOfALongProduct(t *testing.T) {
	x := tensor.FromSlice(slices.Concat(slices.Repeat([]float32{1.25}, 500), slices.Repeat([]float32{0.8}, 500)))
	want := make([]float64, 1000)
	for i := range want {
		want[i] = slopeOfProduct(values(x), i)
	}
	assertSlopes(t, want, autodiff.Grad(func(x T) T { return x.Prod() })(x), "Prod")
	assertSlopes(t, want, autodiff.Grad(func(x T) T { return x.CumProd(0).Select(0, -1) })(x), "CumProd")
}

// Vmap hides the elements, so the rules cannot tell that plain products would do.
func TestProductsOfHiddenValuesInHigherOrders(t *testing.T) {
	rows := tensor.FromSlice([]float64{3, 0, -0.2, 9, 0, 0, 5, 0.1, 2, 7, 0.3, -4}, 3, 4)
	gradients := autodiff.Vmap(func(xs ...T) []T {
		return []T{autodiff.Grad(func(x T) T { return x.CumProd(0).Sin().Sum().Add(x.Prod().Sin()) })(xs[0])}
	})
	gradcheck.Assert(t, func(xs ...T) T { return gradients(xs...)[0] }, []T{rows})
}
