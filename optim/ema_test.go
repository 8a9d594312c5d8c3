package optim_test

import (
	"fmt"
	"math"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/checkpoint"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

func ExampleEMA() {
	layer := &nn.Linear{Weight: nn.NewParameter(tensor.Zeros(1, 1))}
	average := optim.NewEMA(layer, 0.75)
	for _, weight := range []float64{8, 4, 3} { // an optimizer's steps would change it
		layer.Weight.Set(tensor.Full(weight, 1, 1))
		average.Update()
	}
	y, _ := nn.Evaluate(func(p *nn.Pass) *tensor.Tensor {
		return layer.Forward(p.With(average.Values()), tensor.Ones(1, 1))
	})
	fmt.Println(y.Item())
	// Output: 6
}

func TestEMAFollowsItsClosedForm(t *testing.T) {
	for _, dtype := range []tensor.DType{tensor.Float64, tensor.Float32, tensor.BFloat16} {
		spec := tensor.Spec{DType: dtype}
		model := &nn.Linear{Weight: nn.NewParameter(spec.Ones(3, 37)), Bias: nn.NewParameter(spec.Ones(3))}
		nn.Freeze(model.Bias)
		average := optim.NewEMA(model, 0.999)
		average.Update()
		first := average.Values()
		model.Weight.Set(spec.Full(2, 3, 37))
		for range 500 { // each is below bfloat16's resolution
			average.Update()
		}
		for _, got := range tensor.Values[float64](average.State()["weight"]) {
			require.InDelta(t, 2-math.Pow(0.999, 500), got, 1e-5, dtype)
		}
		assert.Len(t, first, 1, "the frozen bias has no average")
		assert.Equal(t, 1.0, first[model.Weight].Max().Item(), "earlier values stay as they were")
		assert.Equal(t, dtype, average.Values()[model.Weight].DType())
	}
}

func TestEMAResumesExactly(t *testing.T) {
	model, path := nn.NewLinear(4, 3), filepath.Join(t.TempDir(), "run.safetensors")
	average, resumed := optim.NewEMA(model, 0.9), optim.NewEMA(model, 0.9)
	average.Update()
	require.NoError(t, checkpoint.Save(path, model, average))
	require.NoError(t, checkpoint.Load(path, model, resumed))
	model.Weight.Set(tensor.Ones(3, 4))
	average.Update()
	resumed.Update()
	want := tensor.Values[float32](average.Values()[model.Weight])
	assert.Equal(t, want, tensor.Values[float32](resumed.Values()[model.Weight]))

	state := average.State()
	state["weight"] = tensor.Zeros(3, 4)
	delete(state, "bias")
	require.ErrorContains(t, resumed.LoadState(state), "is 2, but 1 of")
	assert.Equal(t, want, tensor.Values[float32](resumed.Values()[model.Weight]))
}
