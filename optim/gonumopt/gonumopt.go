// Package gonumopt hands differentiable functions to the methods of gonum's optimize package.
package gonumopt

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/tensor"
)

// Problem returns the problem of minimising f, with its exact gradient and Hessian. The argument of
// f is a Float64 vector, and its result has one element.
//
// Gonum calls f on goroutines of its own, so a *tensor.Error does not panic: the results are NaN,
// and the problem's Status ends the search with that error.
func Problem(f autodiff.Func) optimize.Problem {
	var mu sync.Mutex
	var failure error
	evaluate := func(g autodiff.Func, x []float64, size int) (values []float64) {
		err := tensor.Try(func() { values = tensor.Values[float64](g(tensor.FromSlice(x)).Reshape(size)) })
		if err == nil {
			return values
		}
		mu.Lock()
		defer mu.Unlock()
		failure = cmp.Or(failure, err)
		return slices.Repeat([]float64{math.NaN()}, size)
	}
	return optimize.Problem{
		Func: func(x []float64) float64 { return evaluate(f, x, 1)[0] },
		Grad: func(gradient, x []float64) { copy(gradient, evaluate(autodiff.Grad(f), x, len(x))) },
		Hess: func(hessian *mat.SymDense, x []float64) {
			hessian.CopySym(mat.NewSymDense(len(x), evaluate(autodiff.Hessian(f), x, len(x)*len(x))))
		},
		Status: func() (optimize.Status, error) {
			mu.Lock()
			defer mu.Unlock()
			if failure != nil {
				return optimize.Failure, failure
			}
			return optimize.NotTerminated, nil
		},
	}
}
