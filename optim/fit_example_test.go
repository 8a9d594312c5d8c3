package optim_test

import (
	"fmt"
	"log"

	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

// An exponential decay, a·exp(-k·t), is fitted to six measurements.
func ExampleLeastSquares() {
	t := tensor.FromSlice([]float64{0, 1, 2, 3, 4, 5})
	y := tensor.FromSlice([]float64{10.1, 6.0, 3.7, 2.3, 1.3, 0.8})
	fit, err := optim.LeastSquares(func(p *tensor.Tensor) *tensor.Tensor {
		a, k := p.Select(0, 0), p.Select(0, 1)
		return a.Mul(k.Mul(t).Neg().Exp()).Sub(y)
	}, tensor.Ones(2))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f ± %.3f, converged: %v\n", fit.Params, fit.StdErr, fit.Converged)
	// Output: [10.072 0.504] ± [0.061 0.006], converged: true
}
