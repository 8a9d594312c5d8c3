package autodiff_test

import (
	"fmt"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/tensor"
)

func ExampleCompile() {
	energy := func(x *tensor.Tensor) *tensor.Tensor { return x.Square().Sum() }
	descend := autodiff.Compile(func(xs ...*tensor.Tensor) []*tensor.Tensor {
		return []*tensor.Tensor{xs[0].Sub(autodiff.Grad(energy)(xs[0]).MulScalar(0.25))}
	})
	x := tensor.FromSlice([]float32{16, -32})
	for range 4 {
		x = descend(x)[0]
	}
	fmt.Println(x)
	// Output: [1 -2]
}

func ExampleTrace() {
	fmt.Print(autodiff.Trace(func(xs ...*tensor.Tensor) []*tensor.Tensor {
		xs[0].Cos() // unused, so it is dropped
		return []*tensor.Tensor{xs[0].Exp().Add(xs[0].Exp()).MulScalar(3).Sum()}
	}, tensor.Ones(8)))
	// Output:
	// fused over 8 float32:
	//   v2[8] = Exp(x0[8])
	//   v4[8] = Add(v2[8], v2[8])
	//   v6[8] = Mul(v4[8], 3)
	//   v7[] = Sum(v6[8])
	// return v7[]
}
