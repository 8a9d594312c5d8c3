package nn_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

func TestFusedMSEMatchesItsComposition(t *testing.T) {
	fused := func(xs ...*tensor.Tensor) *tensor.Tensor { return nn.MSE(xs[0], xs[1]) }
	composed := func(xs ...*tensor.Tensor) *tensor.Tensor { return xs[0].Sub(xs[1]).Square().Mean() }
	for _, size := range []int{1, 17, 2048, 2049, 100_003} {
		x, y := tensor.Randn(size), tensor.Randn(size)
		got, gotGrads := autodiff.ValueAndGrad(fused, x, y)
		want, wantGrads := autodiff.ValueAndGrad(composed, x, y)
		assert.InEpsilon(t, want.Item(), got.Item(), 1e-6)
		assert.True(t, tensor.Stack(0, gotGrads...).AllClose(tensor.Stack(0, wantGrads...), 1e-6, 0), "size %d", size)
	}
	_, masked := autodiff.VJP(func(x *tensor.Tensor) *tensor.Tensor { return fused(x, tensor.Ones(1)) }, tensor.Full(math.NaN(), 1), tensor.Zeros())
	assert.Zero(t, masked.Item())
}
