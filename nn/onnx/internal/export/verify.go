package export

import (
	"math"
	"slices"

	"github.com/adjoint-go/adjoint/nn/onnx/internal/wire"
	"github.com/adjoint-go/adjoint/tensor"
)

// verify runs the general model where no formula was fitted, and compares it with the graph that was
// recorded there. Both go through the same runtime, so they differ by little more than the order of sums.
func (e *exporter) verify(general *wire.Model, recordings []recording) {
	run := must(e.Load(general))
	for _, r := range recordings {
		inputs := map[string]*tensor.Tensor{}
		for i, x := range r.examples {
			inputs[e.Inputs[i].Name] = must(must(wire.FromTensor("", x)).Decode(nil)) // from any device
		}
		want := must(must(e.Load(e.model([]recording{r})))(inputs))
		got, err := run(inputs)
		if err != nil {
			panic(refuse("a size cannot be freed, since what the function does at other sizes fails at %s: %w", e.describe(r.sizes), err))
		}
		for _, output := range e.Outputs {
			if !agree(got[output], want[output]) {
				panic(refuse("a size cannot be freed, since at %s the function computes %q in another way than at other sizes", e.describe(r.sizes), output))
			}
		}
	}
}

// agree measures differences against the largest finite element.
func agree(got, want *tensor.Tensor) bool {
	if got.DType() != want.DType() || !slices.Equal(got.Shape(), want.Shape()) {
		return false
	}
	numbers, largest := numbersOf(want), 0.0
	for _, v := range numbers {
		if !math.IsNaN(v - v) {
			largest = max(largest, math.Abs(v))
		}
	}
	tolerance := map[tensor.DType]float64{tensor.BFloat16: 1e-2, tensor.Float16: 2e-3, tensor.Float32: 1e-4, tensor.Float64: 1e-9}[want.DType()]
	return slices.EqualFunc(numbersOf(got), numbers, func(a, b float64) bool {
		return a == b || math.IsNaN(a) && math.IsNaN(b) || math.Abs(a-b) <= tolerance*largest
	})
}
