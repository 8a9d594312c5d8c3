package op_test

import (
	"fmt"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/tensor"
	"github.com/adjoint-go/adjoint/tensor/op"
)

func Example() {
	pipeline := op.AddScalar(1).MulScalar(2).Square()
	x := tensor.FromSlice([]float32{0, 1, 2})
	slope := autodiff.Grad(func(x *tensor.Tensor) *tensor.Tensor { return pipeline.Apply(x).Sum() })

	fmt.Println(pipeline)
	fmt.Println(pipeline.Apply(x))
	fmt.Println(slope(x))
	// Output:
	// square((x + 1) * 2)
	// [4 16 36]
	// [8 16 24]
}
