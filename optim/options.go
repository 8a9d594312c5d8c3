package optim

import (
	"math"
	"slices"

	"github.com/adjoint-go/adjoint/internal/fault"
)

// Option configures an optimizer. A constructor refuses one that does not apply to it.
type Option struct {
	name  string
	apply func(op string, s *settings)
}

type settings struct {
	rate, weightDecay, momentum, beta1, beta2, epsilon float64
}

// configure applies the options of the constructor op, which takes those named, to its defaults.
func configure(op string, s settings, opts []Option, takes ...string) settings {
	within(op, "the rate", s.rate, math.Inf(1))
	for _, o := range opts {
		if !slices.Contains(takes, o.name) {
			panic(fault.New(op, "the option %s does not apply; these do: %v", o.name, takes))
		}
		o.apply(op, &s)
	}
	return s
}

// within returns v if it is in [0, limit).
func within(op, name string, v, limit float64) float64 {
	if !(v >= 0 && v < limit) {
		panic(fault.New(op, "%s must be in [0, %v), not %v", name, limit, v))
	}
	return v
}

// Momentum sets how much of its velocity a parameter keeps from step to step.
func Momentum(m float64) Option {
	return Option{"Momentum", func(op string, s *settings) { s.momentum = within(op, "Momentum", m, math.Inf(1)) }}
}

// WeightDecay pulls each weight towards zero, in proportion to its size.
func WeightDecay(w float64) Option {
	return Option{"WeightDecay", func(op string, s *settings) { s.weightDecay = within(op, "WeightDecay", w, math.Inf(1)) }}
}

// Betas sets how slowly Adam forgets the gradient and its square. The defaults are 0.9 and 0.999.
func Betas(a, b float64) Option {
	return Option{"Betas", func(op string, s *settings) { s.beta1, s.beta2 = within(op, "Betas", a, 1), within(op, "Betas", b, 1) }}
}

// Epsilon sets what is added to a denominator to keep it from zero.
func Epsilon(e float64) Option {
	return Option{"Epsilon", func(op string, s *settings) { s.epsilon = within(op, "Epsilon", e, math.Inf(1)) }}
}
