package dist

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

// noise supplies the random numbers that a family turns into draws, one for each element of the result.
type noise struct {
	op        string
	generator *tensor.Generator
	given     []*engine.Value
	shape     []int
}

func (n noise) draw(spec kernel.Random) array {
	// Through a value that depends on every parameter, Vmap sees that each sample needs numbers of its own.
	anchor := n.given[0].Constant()
	for _, parameter := range n.given[1:] {
		if parameter = parameter.Constant(); !engine.Bare(parameter) {
			anchor = (*engine.Value)(array(anchor).Sum().Add(array(parameter).Sum()))
		}
	}
	return array(ops.DrawFor(n.op, (*ops.Generator)(n.generator), spec, anchor, n.shape))
}

func (n noise) normal() array { return n.draw(kernel.Random{Distribution: kernel.Normal}) }

// uniform returns numbers in (0, 1).
func (n noise) uniform() array {
	return n.draw(kernel.Random{Distribution: kernel.Uniform}).MaximumScalar(0x1p-54)
}

// openEnds names the ends of a support at which the density may be zero or infinite.
type openEnds int

const (
	aboveZero openEnds = iota + 1
	betweenZeroAndOne
)

// keepOff moves draws that dtype would round to such an end to the nearest number inside.
func (e openEnds) keepOff(draws array, dtype tensor.DType) array {
	if e == 0 {
		return draws
	}
	low, high := 0x1p-126, inf
	switch dtype {
	case tensor.Float64:
		low = 0x1p-1022
	case tensor.Float16:
		low = 0x1p-24
	}
	if e == betweenZeroAndOne {
		high = 1 - 1/float64(int64(1)<<kernel.Precision(dtype))
	}
	return draws.Clamp(low, high)
}

func (d *distribution) drawing(e openEnds) *distribution {
	d.open = e
	return d
}
