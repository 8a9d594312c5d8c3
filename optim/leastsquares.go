package optim

import (
	"gonum.org/v1/gonum/floats"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/optim/internal/minimize"
	"github.com/adjoint-go/adjoint/tensor"
)

// LeastSquares finds the parameters, near start, that minimise the sum of the squared residuals.
// It uses the Levenberg–Marquardt method on exact Jacobians, and passes Float64 parameters.
//
// A search that does not converge is no error: see Fit.Converged. Residuals that are not finite at
// the start are one; later, they only shorten the step.
func LeastSquares(residuals autodiff.Func, start *tensor.Tensor, opts ...FitOption) (fit *Fit, err error) {
	const op = "LeastSquares"
	defer fault.Recover(&err)
	x, point := searchSpace(op, start)
	first := firstResult(op, residuals, point(x))
	counted := func(x *tensor.Tensor) *tensor.Tensor {
		r := residuals(x)
		if r.NumElements() == 0 || r.NumElements() != first.NumElements() {
			panic(fault.With(fault.New(op, "there must be some residuals, and always as many"), first.Shape(), r.Shape()))
		}
		return r
	}
	solution, err := minimize.Marquardt(minimize.Residuals{
		At:       func(x []float64) []float64 { return tensor.Values[float64](counted(point(x))) },
		Jacobian: func(x []float64) []float64 { return tensor.Values[float64](autodiff.Jacobian(counted)(point(x))) },
	}, x, configureFit(op, 5000, 1e-12, opts).limitsFor(op, first.DType()))
	if err != nil {
		return nil, fault.New(op, "%w", err)
	}
	params := point(solution.X)
	covariance := tensor.FromSlice(solution.Covariance, len(x), len(x)).To(params.Spec())
	return &Fit{
		Params:     params,
		StdErr:     covariance.Diag().Sqrt().Reshape(params.Shape()...),
		Covariance: covariance,
		Value:      floats.Dot(solution.Residuals, solution.Residuals),
		Iterations: solution.Iterations,
		Converged:  converged(solution.Stop),
		Stop:       solution.Stop,
	}, nil
}
