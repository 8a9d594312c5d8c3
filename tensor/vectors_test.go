package tensor_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/tensor"
)

func TestLerpIsExactAtItsEnds(t *testing.T) {
	start, end := tensor.FromSlice([]float32{1e9, 0.1}), tensor.FromSlice([]float32{0.1, 1e9})
	assert.Equal(t, []float32{0.1, 0.1}, tensor.Values[float32](start.Lerp(end, tensor.FromSlice([]float32{1, 0}))))
	assert.Equal(t, tensor.Values[float32](end), tensor.Values[float32](start.LerpScalar(end, 1)))
	require.ErrorContains(t, tensor.Try(func() { start.Lerp(end, tensor.Ones(3)) }), "Lerp: the shapes do not broadcast")
}

func TestDirectionsOfZeroAndHugeVectors(t *testing.T) {
	x := tensor.FromSlice([]float32{0, 0, 3e30, 4e30}, 2, 2)
	assert.InDeltaSlice(t, []float32{0, 0, 0.6, 0.8}, tensor.Values[float32](x.Normalize(1)), 1e-7)
	assert.Equal(t, []float32{0, 0}, tensor.Values[float32](x.Select(0, 0).Cast(tensor.Float16).Normalize(0)))
	cosines, grads := autodiff.ValueAndGrad(func(x ...*tensor.Tensor) *tensor.Tensor {
		return x[0].CosineSimilarity(tensor.FromSlice([]float32{1, 0}), 1).Sum()
	}, x)
	assert.InDelta(t, 0.6, tensor.Values[float32](cosines)[0], 1e-7)
	assert.InDeltaSlice(t, []float32{1, 0, 0, 0}, tensor.Values[float32](grads[0].MulScalar(1e-8)), 1e-6)
}
