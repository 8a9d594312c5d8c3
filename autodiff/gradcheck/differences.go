package gradcheck

import (
	"math"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/tensor"
)

// differences estimates one column of a Jacobian. The first step size suits most functions; the
// others are tried only on a mismatch, in case a kink or a pole is near.
type differences struct {
	f         autodiff.Func
	x         *tensor.Tensor
	values    []float64 // of x, shared with the other columns
	column    int
	steps     []float64
	estimates map[float64][]float64 // by step
	noise     []float64             // the rounding error of the first estimate
}

func newDifferences(f autodiff.Func, x *tensor.Tensor, values []float64, column int) *differences {
	d := &differences{f: f, x: x, values: values, column: column, estimates: map[float64][]float64{}}
	size := math.Abs(d.values[column])
	d.steps = []float64{1e-5 * max(size, 1), 1e-7 * max(size, 1)}
	if size != 0 && (size < 1e-2 || size > 1e2) {
		d.steps = append(d.steps, 1e-5*min(size, 1))
	}
	for k, step := range d.steps {
		_, exponent := math.Frexp(step)
		d.steps[k] = math.Ldexp(1, exponent) // a power of two adds exactly
	}
	return d
}

func (d *differences) at(offset float64) []float64 {
	centre := d.values[d.column]
	defer func() { d.values[d.column] = centre }()
	d.values[d.column] += offset
	return tensor.Values[float64](d.f(like(d.x, d.values)))
}

// estimate returns the central difference of fourth order.
func (d *differences) estimate(h float64) []float64 {
	if slopes, ok := d.estimates[h]; ok {
		return slopes
	}
	above, below, farAbove, farBelow := d.at(h), d.at(-h), d.at(2*h), d.at(-2*h)
	slopes := make([]float64, len(above))
	for i := range slopes {
		if above[i] != below[i] || farAbove[i] != farBelow[i] { // a constant infinity has slope 0
			slopes[i] = (8*(above[i]-below[i]) - (farAbove[i] - farBelow[i])) / (12 * h)
		}
		if h == d.steps[0] {
			d.noise = append(d.noise, 0x1p-49*math.Abs(above[i])/h)
		}
	}
	d.estimates[h] = slopes
	return slopes
}

// allowed returns how far the derivative may be from an estimate.
func (e entry) allowed(estimate, relative, absolute float64) float64 {
	allowed := absolute + relative*math.Abs(estimate)
	if noise := e.noise[e.row]; noise < math.Inf(1) {
		allowed += noise
	}
	return allowed
}

// match reports whether the derivative agrees with any estimate, and returns the nearest.
func (e entry) match(relative, absolute float64) (nearest float64, ok bool) {
	nearest = math.NaN()
	for _, h := range e.steps {
		estimate := e.estimate(h)[e.row]
		gap := math.Abs(e.derivative - estimate)
		if gap <= e.allowed(estimate, relative, absolute) && !math.IsInf(gap, 0) {
			return estimate, true
		}
		if math.IsNaN(nearest) || gap < math.Abs(e.derivative-nearest)/2 {
			nearest = estimate
		}
	}
	return nearest, false
}
