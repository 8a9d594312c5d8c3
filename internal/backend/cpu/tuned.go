package cpu

import (
	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/vec"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// routine computes a run of a function's values from its arguments a, b and c. If it is chained,
// a is the cotangent, the arguments follow, and kernel.Chain's rules about zero apply.
type routine[F vec.Float] func(f *scalar.Function, dst, a, b, c []F)

// tuned is a fast form of one derivative of one function. Any file may add some with tune.
type tuned struct {
	order   scalar.Order
	chained bool
	// when, if set, says which of the function's parameters the routines serve.
	when   func(params [2]float64) bool
	grain  int
	single routine[float32] // either may be nil
	double routine[float64]
}

var tunings = map[string][]*tuned{}

// The orders of the first derivatives.
var byFirst, bySecond = scalar.Order{1}, scalar.Order{0, 1}

// tune adds a fast form to the function of a name. Call it during initialisation.
func tune(name string, t tuned) { tunings[name] = append(tunings[name], &t) }

func findTuned(f *scalar.Function, order scalar.Order, chained bool, dtype raw.DType) *tuned {
	forms, found := f.Tuned.Load().(*[]*tuned)
	if !found { // a map takes as long as a small kernel
		forms = new(tunings[f.Name])
		f.Tuned.Store(forms)
	}
	for _, t := range *forms {
		if t.chained == chained && t.order == order && (t.when == nil || t.when(f.Params)) &&
			(dtype == raw.Float32 && t.single != nil || dtype == raw.Float64 && t.double != nil) {
			return t
		}
	}
	return nil
}

// runOnSlices runs the routine of a function of one argument, or of a chained derivative of it.
func runOnSlices[F vec.Float](f *scalar.Function, order scalar.Order, dst, a, b []F) {
	r, grain := findRoutine[F](f, order)
	if len(dst) <= grain {
		r(f, dst, a, b, nil)
		return
	}
	parallel.For(len(dst), grain, func(lo, hi int) { r(f, dst[lo:hi], a[lo:hi], b[min(lo, len(b)):min(hi, len(b))], nil) })
}

// tunedRoutine is findTuned for an element type. The routine is nil if there is none.
func tunedRoutine[F vec.Float](f *scalar.Function, order scalar.Order, chained bool) (r routine[F], grain int) {
	switch r := any(&r).(type) {
	case *routine[float32]:
		if t := findTuned(f, order, chained, raw.Float32); t != nil {
			*r, grain = t.single, t.grain
		}
	case *routine[float64]:
		if t := findTuned(f, order, chained, raw.Float64); t != nil {
			*r, grain = t.double, t.grain
		}
	}
	return r, grain
}

func findRoutine[F vec.Float](f *scalar.Function, order scalar.Order) (r routine[F], grain int) {
	if r, grain = tunedRoutine[F](f, order, order.Total() > 0); r == nil {
		return scalarRoutine[F](order), scalarGrain
	}
	return r, grain
}

// These adapt the kernels of package vec, by how many slices they read.

func ofOne[F vec.Float](kernel func(dst, a []F)) routine[F] {
	if kernel == nil {
		return nil
	}
	return func(_ *scalar.Function, dst, a, _, _ []F) { kernel(dst, a) }
}

func ofTwo[F vec.Float](kernel func(dst, a, b []F)) routine[F] {
	if kernel == nil {
		return nil
	}
	return func(_ *scalar.Function, dst, a, b, _ []F) { kernel(dst, a, b) }
}

func ofThree[F vec.Float](kernel func(dst, a, b, c []F)) routine[F] {
	return func(_ *scalar.Function, dst, a, b, c []F) { kernel(dst, a, b, c) }
}

// tuneUnary gives a function of one argument its vector kernel.
func tuneUnary(name string, grain int, single func(dst, x []float32), double func(dst, x []float64)) {
	tune(name, tuned{grain: grain, single: ofOne(single), double: ofOne(double)})
}

// tuneBinary gives a function of two arguments its vector kernel.
func tuneBinary(name string, grain int, single func(dst, x, y []float32), double func(dst, x, y []float64)) {
	tune(name, tuned{grain: grain, single: ofTwo(single), double: ofTwo(double)})
}

// tuneGrad gives a function the vector kernel that multiplies a cotangent by its slope in the first argument.
func tuneGrad(name string, grain int, single func(dst, grad, x []float32), double func(dst, grad, x []float64)) {
	tuneChain(name, byFirst, grain, ofTwo(single), ofTwo(double))
}

// tuneChain gives a function the routines that multiply a cotangent by one of its derivatives.
func tuneChain(name string, order scalar.Order, grain int, single routine[float32], double routine[float64]) {
	tune(name, tuned{order: order, chained: true, grain: grain, single: single, double: double})
}
