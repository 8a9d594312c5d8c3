package dist

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
)

// domain is the values that a parameter may have.
type domain struct {
	description string
	contains    func(v float64) bool
}

var (
	finite      = domain{"finite", func(v float64) bool { return math.Abs(v) < inf }}
	positive    = domain{"positive and finite", func(v float64) bool { return v > 0 && v < inf }}
	nonnegative = domain{"finite and not negative", func(v float64) bool { return v >= 0 && v < inf }}
	probability = domain{"in [0, 1]", func(v float64) bool { return v >= 0 && v <= 1 }}
	belowOne    = domain{"in [0, 1)", func(v float64) bool { return v >= 0 && v < 1 }}
	whole       = domain{"a whole number, 0 or more", func(v float64) bool { return v >= 0 && v < inf && v == math.Floor(v) }}
	number      = domain{"a number", func(v float64) bool { return !math.IsNaN(v) }}
	belowInf    = domain{"finite or -Inf", func(v float64) bool { return v < inf }}
	zero        = domain{"0", func(v float64) bool { return v == 0 }}
)

// admit checks a parameter and returns it as Float64. The check is an operation, so a replay repeats it.
func (d domain) admit(op, name string, x array) array {
	if x == nil {
		panic(fault.New(op, "%s is nil", name))
	}
	x = wide(x)
	ops.Check(op, (*engine.Value)(x), func(host *raw.Tensor) {
		for _, v := range raw.Read[float64](host) {
			if !d.contains(v) {
				panic(fault.With(fault.New(op, "%s must be %s, not %v", name, d.description, v), host.Shape()))
			}
		}
	})
	return x
}

// admitVectors is admit for a parameter whose last dim belongs to one distribution.
func (d domain) admitVectors(op, name string, x array) array {
	x = d.admit(op, name, x)
	if x.Rank() == 0 || x.Dim(-1) == 0 {
		panic(fault.With(fault.New(op, "%s must have a last dim with at least one element", name), x.Shape()))
	}
	return x
}

func broadcast(op string, a, b []int) []int {
	shape, ok := raw.Broadcast(nil, a, b)
	if !ok {
		panic(fault.With(fault.New(op, "the shapes do not broadcast"), a, b))
	}
	return shape
}
