package special_test

import (
	"fmt"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/special"
	"github.com/adjoint-go/adjoint/tensor"
)

// Newton's method fits the shape of a Gamma distribution to lifetimes, of which the last is only
// known to exceed 6. Its likelihood needs two derivatives of Igammac in the shape.
func Example() {
	observed, censored := tensor.FromSlice([]float64{1.2, 2.5, 3.1, 4.4}), tensor.Scalar(6.0)
	logLikelihood := func(shape *tensor.Tensor) *tensor.Tensor {
		densities := special.Xlogy(shape.SubScalar(1), observed).Sub(observed).Sub(special.Lgamma(shape))
		return densities.Sum().Add(special.Igammac(shape, censored).Log())
	}
	score := autodiff.Grad(logLikelihood)
	shape := tensor.Scalar(2.0)
	for range 8 {
		shape = shape.Sub(score(shape).Div(autodiff.Grad(score)(shape)))
	}
	fmt.Printf("%.6f\n", shape.Item())
	// Output: 3.616850
}

func ExampleLogNdtr() {
	x := tensor.Scalar(-40.0)
	fmt.Printf("%v %.10f\n", special.Ndtr(x).Log().Item(), special.LogNdtr(x).Item())
	// Output: -Inf -804.6084420138
}

func ExampleXlogy() {
	p := tensor.FromSlice([]float64{0, 0.5, 1})
	fmt.Printf("%.4f\n", tensor.Values[float64](special.Xlogy(p, p)))
	// Output: [0.0000 -0.3466 0.0000]
}

// The mean resultant length of a von Mises distribution is I1/I0. Both overflow at a high
// concentration, and their scaled forms do not.
func ExampleI1e() {
	concentration := tensor.Scalar(1000.0)
	fmt.Printf("%.10f\n", special.I1e(concentration).Div(special.I0e(concentration)).Item())
	// Output: 0.9994998749
}
