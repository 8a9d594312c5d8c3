package optim_test

import (
	"fmt"
	"log"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/special"
	"github.com/adjoint-go/adjoint/tensor"
	"github.com/adjoint-go/adjoint/tensor/linalg"
)

// A Gamma distribution is fitted to lifetimes by maximum likelihood. Ten parts failed, and five
// still worked when last seen: each of those counts with its probability of lasting that long,
// which is Igammac. The inverse of the Hessian at the minimum is the estimate's covariance.
// The data are made up; mpmath gives the same digits.
func ExampleMinimize_censoredGamma() {
	failed := tensor.FromSlice([]float64{4.1, 6.3, 7.9, 9.4, 10.2, 11.8, 13.5, 14.9, 17.2, 19.6})
	censored := tensor.FromSlice([]float64{8, 12, 20, 20, 20})
	negativeLogLikelihood := func(p *tensor.Tensor) *tensor.Tensor {
		shape, rate := p.Select(0, 0), p.Select(0, 1)
		scaled := rate.Mul(failed)
		logDensity := shape.Mul(scaled.Log()).Sub(scaled).Sub(failed.Log()).Sub(special.Lgamma(shape))
		logSurvival := special.Igammac(shape, rate.Mul(censored)).Log()
		return logDensity.Sum().Add(logSurvival.Sum()).Neg()
	}

	// Searching over logarithms keeps both parameters positive.
	fit, err := optim.Minimize(func(logs *tensor.Tensor) *tensor.Tensor {
		return negativeLogLikelihood(logs.Exp())
	}, tensor.Zeros(2))
	if err != nil {
		log.Fatal(err)
	}
	estimate := fit.Params.Exp()
	covariance := linalg.Inv(autodiff.Hessian(negativeLogLikelihood)(estimate))
	stdErr := covariance.Diag().Sqrt()

	for i, name := range []string{"shape", "rate"} {
		fmt.Printf("%s %.5f ± %.5f\n", name, estimate.Select(0, i).Item(), stdErr.Select(0, i).Item())
	}
	fmt.Printf("log-likelihood %.5f, converged: %v\n", -fit.Value, fit.Converged)
	// Output:
	// shape 3.69615 ± 1.57034
	// rate 0.23863 ± 0.11793
	// log-likelihood -36.18912, converged: true
}
