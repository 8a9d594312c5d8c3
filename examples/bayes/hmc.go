package main

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/tensor"
)

// point is a position with the log density and its gradient there.
type point struct {
	position, gradient []float64
	logDensity         float64
}

// compiled records a log density with its gradient once, and replays them for each position.
func compiled(logDensity autodiff.Func) func(position []float64) point {
	program := autodiff.Compile(func(x ...*tensor.Tensor) []*tensor.Tensor {
		value, gradients := autodiff.ValueAndGrad(func(x ...*tensor.Tensor) *tensor.Tensor { return logDensity(x[0]) }, x...)
		return []*tensor.Tensor{value, gradients[0]}
	})
	return func(position []float64) point {
		results := program(tensor.FromSlice(position))
		return point{position, tensor.Values[float64](results[1]), results[0].Item()}
	}
}

// chain is Hamiltonian Monte Carlo, as in Neal, "MCMC using Hamiltonian dynamics" (2011).
type chain struct {
	target func(position []float64) point
	random *rand.Rand
	at     point
	// A leapfrog step moves each unknown by stepSize times its scale times its momentum.
	stepSize    float64
	scales      []float64
	divergences int
}

func newChain(target func([]float64) point, size int, random *rand.Rand) *chain {
	start := make([]float64, size)
	for i := range start {
		start[i] = 4*random.Float64() - 2
	}
	return &chain{target: target, random: random, at: target(start), stepSize: 0.1, scales: slices.Repeat([]float64{1}, size)}
}

// step follows one trajectory, and returns the chance that its end had of being accepted.
func (c *chain) step() float64 {
	// A trajectory of random length cannot keep returning to its start.
	const longest, mostLeaps, divergent = 4, 200, 1000
	leaps := 1 + c.random.IntN(int(min(longest/c.stepSize, mostLeaps))+1)
	momentum := make([]float64, len(c.scales))
	for i := range momentum {
		momentum[i] = c.random.NormFloat64()
	}
	energy := func(at point) float64 { return floats.Dot(momentum, momentum)/2 - at.logDensity }
	kick := func(at point) {
		for i, slope := range at.gradient {
			momentum[i] += c.stepSize / 2 * c.scales[i] * slope
		}
	}
	at, before := c.at, energy(c.at)
	for range leaps {
		kick(at)
		position := slices.Clone(at.position)
		for i := range position {
			position[i] += c.stepSize * c.scales[i] * momentum[i]
		}
		at = c.target(position)
		kick(at)
		if gain := energy(at) - before; gain > divergent || math.IsNaN(gain) {
			c.divergences++
			return 0
		}
	}
	chance := min(1, math.Exp(before-energy(at)))
	if c.random.Float64() < chance {
		c.at = at
	}
	return chance
}

// warmUp tunes the step size, takes the scales from the later draws of that, and tunes it again.
func (c *chain) warmUp(steps int) {
	for i, draws := range c.tune(steps / 2) {
		if std := stat.StdDev(draws[len(draws)/3:], nil); std > 0 {
			c.scales[i] = std
		}
	}
	c.tune(steps - steps/2)
	c.divergences = 0
}

// tune steers the step size towards a rate of acceptance, ever more gently. It returns each unknown's draws.
func (c *chain) tune(steps int) [][]float64 {
	const acceptance = 0.93
	draws := make([][]float64, len(c.scales))
	for n := range steps {
		chance := c.step()
		c.stepSize *= math.Exp(2 * (chance - acceptance) / math.Pow(float64(n+5), 0.6))
		for i, value := range c.at.position {
			draws[i] = append(draws[i], value)
		}
	}
	return draws
}
