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

// The last layer learns ten times as fast as the rest, and without weight decay.
func ExampleGroup() {
	body, head := nn.NewLinear(4, 8), nn.NewLinear(8, 2)
	model := nn.Sequential{body, nn.ReLU{}, head}
	opt := optim.NewAdamW(nn.Parameters(model), 1e-4, optim.ClipNorm(1),
		optim.Group(nn.Parameters(head), optim.RateScale(10), optim.WeightDecay(0)))
	fmt.Println(len(opt.Parameters()), opt.Rate())
	// Output: 4 0.0001
}

func ExampleNewCosine() {
	opt := optim.NewSGD(nn.Parameters(nn.NewLinear(1, 1)), 0.1)
	schedule := optim.NewCosine(opt, 6, optim.Warmup(2))
	for range 7 {
		fmt.Printf("%.3f ", opt.Rate()) // opt.Step goes here
		schedule.Step()
	}
	// Output: 0.050 0.100 0.100 0.085 0.050 0.015 0.000
}

func ExampleNewPlateau() {
	opt := optim.NewSGD(nn.Parameters(nn.NewLinear(1, 1)), 0.1)
	plateau := optim.NewPlateau(opt, optim.Patience(1), optim.Factor(0.5))
	for _, validationLoss := range []float64{0.9, 0.7, 0.71, 0.72, 0.6} {
		plateau.Step(validationLoss)
		fmt.Print(opt.Rate(), " ")
	}
	// Output: 0.1 0.1 0.1 0.05 0.05
}
