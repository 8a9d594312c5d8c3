package minimize

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Objective returns a function's value and gradient, or an error outside its domain.
type Objective func(x []float64) (value float64, gradient []float64, err error)

// Point is a place with the objective's value and gradient there.
type Point struct {
	X, Gradient []float64
	Value       float64

	refusal error // with which the value is NaN
}

func (f Objective) at(x []float64) Point {
	value, gradient, err := f(x)
	if err != nil {
		return Point{x, make([]float64, len(x)), math.NaN(), err}
	}
	return Point{x, gradient, value, nil}
}

func (p Point) finite() bool { return Finite(p.Value) && Finite(p.Gradient...) }

// History is what L-BFGS remembers: its last steps, and how the gradient changed over each.
type History struct {
	Capacity       int
	Steps, Changes [][]float64
}

// LBFGS is the limited-memory BFGS method (Nocedal and Wright, 2006, chapter 7). It reads and extends
// the history, whose slices it never changes in place. An error of the objective shortens the step,
// and is returned only at the start or if it stalls the search.
func LBFGS(f Objective, start []float64, history *History, limits Limits) (end Point, iterations int, stop Stop, err error) {
	p := f.at(start)
	if !p.finite() {
		return p, 0, 0, cmp.Or(p.refusal, errors.New("the value or the gradient at the start is not finite"))
	}
	initial := floats.Norm(p.Gradient, math.Inf(1))
	for ; ; iterations++ {
		steepest := floats.Norm(p.Gradient, math.Inf(1))
		if steepest <= limits.Tolerance*min(initial, 1) {
			return p, iterations, SmallGradient, nil
		}
		if iterations >= limits.Iterations {
			return p, iterations, IterationLimit, nil
		}
		direction := history.direction(p.Gradient)
		next, ok := lineSearch(f, p, direction, limits.Epsilon)
		if !ok && len(history.Steps) > 0 { // the remembered curvature may mislead
			expected := -floats.Dot(direction, p.Gradient)
			history.Steps, history.Changes = nil, nil
			if expected <= 1e3*limits.Epsilon*math.Abs(p.Value) || floats.Norm(direction, 2) <= 1e3*limits.Epsilon*floats.Norm(p.X, 2) {
				return p, iterations, SmallStep, nil
			}
			next, ok = lineSearch(f, p, history.direction(p.Gradient), limits.Epsilon)
		}
		if !ok {
			return p, iterations, Stalled, next.refusal
		}
		history.add(p, next)
		p = next
	}
}

func (h *History) add(from, to Point) {
	step, change := slices.Clone(to.X), slices.Clone(to.Gradient)
	floats.Sub(step, from.X)
	floats.Sub(change, from.Gradient)
	if floats.Dot(step, change) > 0 {
		oldest := max(len(h.Steps)+1-h.Capacity, 0)
		h.Steps, h.Changes = append(slices.Clip(h.Steps[oldest:]), step), append(slices.Clip(h.Changes[oldest:]), change)
	}
}

// direction applies the inverse Hessian to the negative gradient, by the two-loop recursion.
// Without a history it has length 1.
func (h *History) direction(gradient []float64) []float64 {
	d := floats.ScaleTo(make([]float64, len(gradient)), -1, gradient)
	last := len(h.Steps) - 1
	if last < 0 {
		floats.Scale(1/floats.Norm(d, 2), d)
		return d
	}
	weights, curvatures := make([]float64, last+1), make([]float64, last+1)
	for i, step := range slices.Backward(h.Steps) {
		curvatures[i] = floats.Dot(step, h.Changes[i])
		weights[i] = floats.Dot(step, d) / curvatures[i]
		floats.AddScaled(d, -weights[i], h.Changes[i])
	}
	floats.Scale(curvatures[last]/floats.Dot(h.Changes[last], h.Changes[last]), d)
	for i, step := range h.Steps {
		floats.AddScaled(d, weights[i]-floats.Dot(h.Changes[i], d)/curvatures[i], step)
	}
	return d
}
