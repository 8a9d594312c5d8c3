package optim_test

import (
	"fmt"
	"log"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

// A small network learns exclusive or.
func Example() {
	tensor.Seed(1)
	inputs := tensor.FromSlice([]float32{0, 0, 0, 1, 1, 0, 1, 1}, 4, 2)
	labels := tensor.FromSlice([]int{0, 1, 1, 0})
	model := nn.Sequential{nn.NewLinear(2, 16), nn.Tanh{}, nn.NewLinear(16, 2)}
	opt := optim.NewAdam(nn.Parameters(model), 0.05)
	for range 200 {
		_, err := opt.Step(func(p *nn.Pass) *tensor.Tensor {
			return nn.CrossEntropy(model.Forward(p, inputs), labels)
		})
		if err != nil {
			log.Fatal(err)
		}
	}
	logits, err := nn.Predict(model, inputs)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(logits.ArgMax(1))
	// Output: [0 1 1 0]
}
