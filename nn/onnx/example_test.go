package onnx_test

import (
	"fmt"
	"log"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/onnx"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

func ExampleLoad() {
	model, err := onnx.Load("testdata/line.onnx")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.Inputs(), model.Outputs())

	outputs, err := model.Run(map[string]*tensor.Tensor{"x": tensor.FromSlice([]float32{1, 2}, 1, 2)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(outputs["y"])
	// Output:
	// [x float32 [batch, 2]] [y float32 [batch, 1]]
	// [[8.5]]
}

func ExampleModel_Forward() {
	model, err := onnx.Load("testdata/line.onnx")
	if err != nil {
		log.Fatal(err)
	}
	x, y := tensor.FromSlice([]float32{0, 0, 1, 0, 0, 1}, 3, 2), tensor.FromSlice([]float32{1, 5, 0}, 3, 1)
	sgd := optim.NewSGD(nn.Parameters(model), 0.5)
	for range 200 {
		if _, err := sgd.Step(func(p *nn.Pass) *tensor.Tensor { return nn.MSE(model.Forward(p, x), y) }); err != nil {
			log.Fatal(err)
		}
	}
	for name, weight := range nn.NamedParameters(model) {
		fmt.Printf("%s %.2f\n", name, tensor.Values[float32](weight.Value()))
	}
	// Output:
	// fc.weight [4.00 -1.00]
	// fc.bias [1.00]
}
