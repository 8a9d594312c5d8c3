package tensor_test

import (
	"errors"
	"fmt"

	"github.com/adjoint-go/adjoint/tensor"
)

func Example() {
	x := tensor.FromSlice([]float32{1, 2, 3, 4, 5, 6}, 2, 3)
	centred := x.Sub(x.MeanKeep(1))
	fmt.Println(centred)
	fmt.Println(x.MatMul(centred.T()).Sum())
	// Output:
	// [[-1  0  1]
	//  [-1  0  1]]
	// 8
}

func ExampleSpec() {
	precise := tensor.Spec{DType: tensor.Float64}
	fmt.Printf("%.3f\n", precise.Linspace(0, 1, 3).Exp())
	// Output: [1.000 1.649 2.718]
}

func ExampleEinsum() {
	vectors := tensor.Arange(0, 6, 1).Reshape(3, 2)
	fmt.Println(tensor.Einsum("bi,bi->b", vectors, vectors))
	// Output: [1 13 41]
}

func ExampleTry() {
	err := tensor.Try(func() { tensor.Ones(2, 3).MatMul(tensor.Ones(2, 3)) })
	if e, ok := errors.AsType[*tensor.Error](err); ok {
		fmt.Println(e.Op, e.Shapes, e.Cause)
	}
	// Output: MatMul [[2 3] [2 3]] the inner sizes 3 and 2 differ
}
