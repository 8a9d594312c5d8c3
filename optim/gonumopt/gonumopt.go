// Package gonumopt hands differentiable functions to the methods of gonum's optimize package.
package gonumopt

import (
	"cmp"
	"math"
	"runtime"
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
// Gonum calls f on goroutines of its own, so a *tensor.Error does not panic. At the start, or in a
// derivative, the results are NaN and the problem's Status ends the search with that error. Later, a
// point that f refuses lies outside its domain, and has the value +Inf.
//
// A problem serves any number of searches, one at a time.
func Problem(f autodiff.Func) optimize.Problem {
	s := new(search)
	derivative := func(g autodiff.Func, x []float64, size int) []float64 {
		values, err := evaluate(g, x, size)
		s.note(err, false)
		return values
	}
	return optimize.Problem{
		Func: func(x []float64) float64 {
			values, err := evaluate(f, x, 1)
			if outside := s.note(err, true); outside {
				return math.Inf(1)
			}
			return values[0]
		},
		Grad: func(gradient, x []float64) { copy(gradient, derivative(autodiff.Grad(f), x, len(x))) },
		Hess: func(hessian *mat.SymDense, x []float64) {
			hessian.CopySym(mat.NewSymDense(len(x), derivative(autodiff.Hessian(f), x, len(x)*len(x))))
		},
		Status: s.status,
	}
}

func evaluate(f autodiff.Func, x []float64, size int) (values []float64, err error) {
	err = tensor.Try(func() { values = tensor.Values[float64](f(tensor.FromSlice(x)).Reshape(size)) })
	if err != nil {
		return slices.Repeat([]float64{math.NaN()}, size), err
	}
	return values, nil
}

// search is what a problem knows of its latest search.
type search struct {
	mu        sync.Mutex
	failure   error
	started   bool // an evaluation has succeeded
	evaluated bool // since gonum last asked for the status
}

// note records an evaluation, and reports whether it was a trial outside the domain.
func (s *search) note(err error, trial bool) (outside bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.evaluated, s.started = true, s.started || err == nil
	if err != nil && trial && s.started {
		return true
	}
	s.failure = cmp.Or(s.failure, err)
	return false
}

// status keeps a failure until the next search begins. Gonum does not announce that, but it asks once
// before it evaluates anything, and otherwise only after an evaluation.
func (s *search) status() (optimize.Status, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.evaluated && insideMinimize() {
		s.failure, s.started = nil, false
	}
	if s.evaluated = false; s.failure != nil {
		return optimize.Failure, s.failure
	}
	return optimize.NotTerminated, nil
}

// insideMinimize tells gonum's question from that of a user who wants to know why a search failed.
func insideMinimize() bool {
	var callers [16]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])])
	for more := true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); frame.Function == "gonum.org/v1/gonum/optimize.Minimize" {
			return true
		}
	}
	return false
}
