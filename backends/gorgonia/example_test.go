package gorgonia_test

import (
	"fmt"

	G "gorgonia.org/gorgonia"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/backends/gorgonia"
	"github.com/adjoint-go/adjoint/tensor"
)

func ExampleBackend() {
	x := tensor.FromSlice([]float32{1, 2, 3, 4}, 2, 2).To(tensor.Spec{Backend: gorgonia.Backend()})
	y := x.MatMul(x).Add(x).Sum(0)
	fmt.Println(y, y.Spec().Backend.Name())
	// Output: [26 38] gorgonia
}

func ExampleFunction() {
	cube := gorgonia.Function(func(x ...*G.Node) (*G.Node, error) { return G.Cube(x[0]) })
	slope := autodiff.Grad(func(x *tensor.Tensor) *tensor.Tensor { return cube(x).MulScalar(2).Sum() })
	x := tensor.FromSlice([]float64{1, 2, 3})
	fmt.Println(cube(x), slope(x))
	// Output: [1 8 27] [6 24 54]
}
