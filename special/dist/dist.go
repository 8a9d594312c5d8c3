// Package dist has probability distributions whose parameters are tensors.
//
// The parameters broadcast, and each element of the result is a distribution of its own. Everything is
// differentiable to any order, and runs under Compile and Vmap. The work is done in float64, and the
// result is rounded once to the dtype that the operands promote to. A parameter that is out of range,
// NaN or infinite panics with a [*tensor.Error]. docs/distributions.md has more.
package dist

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

// Distribution is a batch of probability distributions of one family. Only this package implements it.
type Distribution interface {
	// LogProb returns the logarithm of the density at x, or of the mass for a discrete family.
	// It is −Inf outside the support. x broadcasts with the batch.
	LogProb(x *tensor.Tensor) *tensor.Tensor
	// Sample returns independent draws, with the given shape in front of the batch's. Continuous draws
	// are differentiable in the parameters. A nil generator is the shared stream.
	Sample(g *tensor.Generator, shape ...int) *tensor.Tensor
	// Mean returns the expectation, which is NaN where there is none.
	Mean() *tensor.Tensor
	// Variance returns the variance of each element of a draw.
	Variance() *tensor.Tensor
	// Entropy returns the entropy in nats.
	Entropy() *tensor.Tensor
	// CDF returns the probability of a draw of at most x. It panics for a distribution of vectors.
	CDF(x *tensor.Tensor) *tensor.Tensor
	// Quantile returns the least point of the support at which the CDF reaches p, which must be in [0, 1].
	// It panics for a distribution of vectors.
	Quantile(p *tensor.Tensor) *tensor.Tensor

	implementation() *distribution
}

// family is the mathematics of a distribution, on valid Float64 tensors. A result may be smaller than the batch.
type family interface {
	logProb(x array) array
	sample(n noise) array
	mean() array
	variance() array
	entropy() array
}

// ordered is a family of numbers, as opposed to vectors.
type ordered interface {
	family
	cdf(x array) array
	quantile(p array) array
}

// distribution does for every family what they share: checks, dtypes and shapes.
type distribution struct {
	family family
	name   string
	// given holds the parameters in their own dtypes.
	given []*engine.Value
	// event is the shape of one draw: empty, or the length of a vector.
	batch, event []int
	// open says which ends of the support a rounded draw must keep off.
	open openEnds
}

// elementwise returns a distribution of numbers whose batch is the broadcast of the parameters.
func elementwise(name string, f family, given ...array) *distribution {
	d := &distribution{family: f, name: name, given: values(given...)}
	d.batch = ops.BroadcastShape(name, nil, d.given...)
	return d
}

func (d *distribution) implementation() *distribution { return d }

// rounded gives a result its shape, and the dtype of the parameters together with any other operands.
func (d *distribution) rounded(result array, shape []int, others ...*engine.Value) array {
	return result.Cast(ops.FloatType(ops.ResultType(slices.Concat(d.given, others)...))).Expand(shape...)
}

// shapeAt returns the shape of a result for each of the points x.
func (d *distribution) shapeAt(method string, x array) []int {
	op := d.name + "." + method
	if x == nil {
		panic(fault.New(op, "the tensor is nil"))
	}
	shape := x.Shape()
	points := len(shape) - len(d.event)
	if points < 0 || !slices.Equal(shape[points:], d.event) {
		panic(fault.With(fault.New(op, "the last dim must have the %d elements of a draw", d.event[0]), shape))
	}
	return broadcast(op, d.batch, shape[:points])
}

func (d *distribution) LogProb(x array) array {
	shape := d.shapeAt("LogProb", x)
	if f, ok := d.family.(dirichlet); ok {
		f.slack = simplexSlack(x.DType())
		return d.rounded(f.logProb(wide(x)), shape, values(x)...)
	}
	return d.rounded(d.family.logProb(wide(x)), shape, values(x)...)
}

func (d *distribution) Sample(g *tensor.Generator, shape ...int) array {
	n := noise{op: d.name + ".Sample", generator: g, given: d.given, shape: slices.Concat(shape, d.batch, d.event)}
	if _, err := raw.Count(n.shape); err != nil {
		panic(fault.With(fault.New(n.op, "%w", err), shape))
	}
	draws := d.family.sample(n)
	if !draws.DType().IsFloat() {
		return draws
	}
	return d.rounded(d.open.keepOff(draws, ops.FloatType(ops.ResultType(d.given...))), n.shape)
}

func (d *distribution) Mean() array {
	return d.rounded(d.family.mean(), slices.Concat(d.batch, d.event))
}

func (d *distribution) Variance() array {
	return d.rounded(d.family.variance(), slices.Concat(d.batch, d.event))
}

func (d *distribution) Entropy() array { return d.rounded(d.family.entropy(), d.batch) }

func (d *distribution) ordered(method string) ordered {
	f, ok := d.family.(ordered)
	if !ok {
		panic(fault.New(d.name+"."+method, "only a distribution of numbers has one, and this is one of vectors"))
	}
	return f
}

func (d *distribution) CDF(x array) array {
	f, shape := d.ordered("CDF"), d.shapeAt("CDF", x)
	return d.rounded(f.cdf(wide(x)), shape, values(x)...)
}

func (d *distribution) Quantile(p array) array {
	f, shape := d.ordered("Quantile"), d.shapeAt("Quantile", p)
	return d.rounded(f.quantile(probability.admit(d.name+".Quantile", "p", p)), shape, values(p)...)
}
