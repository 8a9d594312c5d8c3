package dist_test

import (
	"fmt"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/special/dist"
	"github.com/adjoint-go/adjoint/tensor"
)

// After 7 heads and 3 tails, a flat prior leaves this belief about a coin.
func ExampleBeta() {
	posterior := dist.Beta(tensor.Scalar(8.0), tensor.Scalar(4.0))
	interval := posterior.Quantile(tensor.FromSlice([]float64{0.025, 0.975}))
	fmt.Printf("%.3f in %.3f\n", posterior.Mean().Item(), tensor.Values[float64](interval))
	// Output: 0.667 in [0.390 0.891]
}

// The mean is shape/rate, so its slope in the shape is 1/rate.
func ExampleDistribution_sample() {
	g := tensor.NewGenerator(1)
	slope := autodiff.Grad(func(shape *tensor.Tensor) *tensor.Tensor {
		return dist.Gamma(shape, tensor.Scalar(2.0)).Sample(g, 2000).Mean()
	})
	fmt.Printf("%.1f\n", slope(tensor.Scalar(3.0)).Item())
	// Output: 0.5
}

func ExampleKL() {
	prior := dist.Normal(tensor.Scalar(0.0), tensor.Scalar(1.0))
	fmt.Println(tensor.Values[float64](dist.KL(dist.Normal(tensor.FromSlice([]float64{0, 1, 2}), tensor.Scalar(1.0)), prior)))
	// Output: [0 0.5 2]
}
