package autodiff_test

import (
	"fmt"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/tensor"
)

func ExampleGrad() {
	cube := func(x *tensor.Tensor) *tensor.Tensor { return x.PowScalar(3) }
	x := tensor.Scalar(2.0)
	fmt.Println(cube(x), autodiff.Grad(cube)(x), autodiff.Grad(autodiff.Grad(autodiff.Grad(cube)))(x))
	// Output: 8 12 6
}

func ExampleTape() {
	tape := autodiff.NewTape()
	w := tape.Watch(tensor.FromSlice([]float64{1, 2}))
	loss := w.SubScalar(3).Square().Sum()
	fmt.Println(loss, tape.Gradient(loss, w)[0])
	// Output: 5 [-4 -2]
}

func ExampleHessian() {
	volume := func(sides *tensor.Tensor) *tensor.Tensor { return sides.Prod() }
	fmt.Println(autodiff.Hessian(volume)(tensor.FromSlice([]float64{2, 3, 5})))
	// Output:
	// [[0 5 3]
	//  [5 0 2]
	//  [3 2 0]]
}

// A straight-through estimator rounds, but passes gradients on as if it did not.
func ExampleCustomGradient() {
	round := autodiff.CustomGradient((*tensor.Tensor).Round, func(_, _, grad *tensor.Tensor) *tensor.Tensor { return grad })
	x := tensor.Scalar(2.7)
	fmt.Println(round(x), autodiff.Grad(round)(x))
	// Output: 3 1
}
