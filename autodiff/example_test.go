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

func ExampleVmap() {
	dot := func(xs ...*tensor.Tensor) []*tensor.Tensor { return []*tensor.Tensor{xs[0].MatMul(xs[1])} }
	a := tensor.FromSlice([]float64{1, 2, 3, 4, 5, 6}).Reshape(3, 2)
	fmt.Println(autodiff.Vmap(dot)(a, a)[0])
	// Output: [5 25 61]
}

// The gradient of each sample's squared error, for weights that all samples share.
func ExampleVmapAlong() {
	gradient := func(xs ...*tensor.Tensor) []*tensor.Tensor {
		w, x, y := xs[0], xs[1], xs[2]
		loss := func(w *tensor.Tensor) *tensor.Tensor { return w.MatMul(x).Sub(y).Square() }
		return []*tensor.Tensor{autodiff.Grad(loss)(w)}
	}
	w := tensor.FromSlice([]float64{1, 1})
	x := tensor.FromSlice([]float64{1, 2, 3, 4}).Reshape(2, 2)
	y := tensor.FromSlice([]float64{2, 6})
	fmt.Println(autodiff.VmapAlong(gradient, []int{autodiff.Shared, 0, 0}, nil)(w, x, y)[0])
	// Output:
	// [[2 4]
	//  [6 8]]
}

func ExampleHessians() {
	f := func(xs ...*tensor.Tensor) *tensor.Tensor { return xs[0].Square().Mul(xs[1]) }
	fmt.Println(autodiff.Hessians(f, tensor.Scalar(3.0), tensor.Scalar(5.0)))
	// Output: [[10 6] [6 0]]
}
