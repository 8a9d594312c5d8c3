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
	values    []float64
	column    int
	steps     []float64
	estimates [][]float64
	noise     []float64 // the rounding error of the first estimate
}

func newDifferences(f autodiff.Func, x *tensor.Tensor, column int) *differences {
	d := &differences{f: f, x: x, values: tensor.Values[float64](x), column: column}
	size := math.Abs(d.values[column])
	d.steps = []float64{1e-5 * max(size, 1), 1e-7 * max(size, 1)}
	if size != 0 && (size < 1e-2 || size > 1e2) {
		d.steps = append(d.steps, 1e-5*min(size, 1))
	}
	return d
}

func (d *differences) at(offset float64) []float64 {
	centre := d.values[d.column]
	defer func() { d.values[d.column] = centre }()
	d.values[d.column] += offset
	return tensor.Values[float64](d.f(like(d.x, d.values)))
}

// estimate returns the central difference of fourth order for step k.
func (d *differences) estimate(k int) []float64 {
	if k < len(d.estimates) {
		return d.estimates[k]
	}
	_, exponent := math.Frexp(d.steps[k])
	h := math.Ldexp(1, exponent) // a power of two adds exactly
	above, below, farAbove, farBelow := d.at(h), d.at(-h), d.at(2*h), d.at(-2*h)
	slopes := make([]float64, len(above))
	for i := range slopes {
		if above[i] != below[i] || farAbove[i] != farBelow[i] { // a constant infinity has slope 0
			slopes[i] = (8*(above[i]-below[i]) - (farAbove[i] - farBelow[i])) / (12 * h)
		}
		if k == 0 {
			d.noise = append(d.noise, 0x1p-49*math.Abs(above[i])/h)
		}
	}
	d.estimates = append(d.estimates, slopes)
	return slopes
}

// match reports whether a derivative agrees with any estimate, and returns the nearest.
func (d *differences) match(s settings, row int, derivative float64) (nearest float64, ok bool) {
	nearest = math.NaN()
	for k := range d.steps {
		estimate := d.estimate(k)[row]
		allowed := s.absolute + s.relative*math.Abs(estimate)
		if noise := d.noise[row]; noise < math.Inf(1) {
			allowed += noise
		}
		gap := math.Abs(derivative - estimate)
		if gap <= allowed && !math.IsInf(gap, 0) {
			return estimate, true
		}
		if math.IsNaN(nearest) || gap < math.Abs(derivative-nearest)/2 {
			nearest = estimate
		}
	}
	return nearest, false
}
