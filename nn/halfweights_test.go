package nn_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

func TestFloat32RowsGoThroughHalfWeights(t *testing.T) {
	for _, half := range []tensor.DType{tensor.Float16, tensor.BFloat16} {
		spec := seeded(5)
		layer, x, v := nn.NewLinear(70, 33, nn.WithSpec(spec)), spec.Randn(3, 70), spec.Randn(3, 33)
		require.NoError(t, nn.To(layer, tensor.Spec{DType: half}))
		w, bias := layer.Weight.Value(), layer.Bias.Value()
		exact := w.Cast(tensor.Float64)

		y := inferred(t, layer, x)
		assert.Equal(t, tensor.Float32, y.DType())
		assert.Less(t, distance(x.MatMul(exact.T()).Add(bias), y), 1e-6)
		assert.Zero(t, distance(y, inferred(t, nn.Compile(layer), x)))

		_, gradients := autodiff.ValueAndGrad(func(in ...*tensor.Tensor) *tensor.Tensor { return in[0].MatMul(in[1].T()).Mul(v).Sum() }, x, w)
		assert.Less(t, distance(v.MatMul(exact), gradients[0]), 1e-6)
		assert.Equal(t, half, gradients[1].DType())
		assert.Less(t, distance(v.T().MatMul(x), gradients[1]), 1.0/256)

		_, tangent := autodiff.JVP(func(w *tensor.Tensor) *tensor.Tensor { return w.MatMul(x.T()) }, w, w)
		assert.Equal(t, tensor.Float32, tangent.DType())
		assert.Less(t, distance(exact.MatMul(x.T()), tangent), 1e-6)
	}
}
