package nn

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/train"
	"github.com/adjoint-go/adjoint/tensor"
)

// Grads holds the gradients of a loss. It is immutable, and keeps its storage.
type Grads train.Grads

func (g *Grads) grads() *train.Grads {
	if g == nil {
		panic(refuse("Grads", nil, "the gradients are nil"))
	}
	return (*train.Grads)(g)
}

// Gradients runs loss in training mode, and returns its value, which has one element, and its
// gradients with respect to params. Other parameters are constants. It returns the *tensor.Error of
// any misused operation. Running statistics advance only if it succeeds with finite results.
func Gradients(params []*Parameter, loss func(*Pass) *tensor.Tensor) (*tensor.Tensor, *Grads, error) {
	g, err := train.Gradients("Gradients", train.Variables(params), func(p *train.Pass) *engine.Value {
		return unwrap(loss((*Pass)(p)))
	})
	if err != nil {
		return nil, nil, err
	}
	return wrap(g.Loss()), (*Grads)(g), nil
}

// Of returns a parameter's gradient: zeros if the loss does not depend on it, and nil if it was
// frozen or not asked for.
func (g *Grads) Of(parameter *Parameter) *tensor.Tensor {
	gradient, asked := g.grads().Of(parameter.variable())
	if asked && gradient == nil {
		gradient = engine.OrZeros(nil, engine.Wrap(parameter.variable().Layout()))
	}
	return wrap(gradient)
}

// Has reports whether the loss depends on a parameter that was asked for. Optimizers skip the others.
func (g *Grads) Has(parameter *Parameter) bool {
	gradient, _ := g.grads().Of(parameter.variable())
	return gradient != nil
}

// Norm returns the Euclidean norm of all the gradients together.
func (g *Grads) Norm() float64 {
	_, values := g.grads().All()
	tensors := make([]*raw.Tensor, len(values))
	for i, v := range values {
		if v != nil {
			tensors[i] = v.Live("Norm")
		}
	}
	var scratch train.Scratch
	defer scratch.Release()
	return scratch.Norm(tensors)
}

// Add returns the gradients of the sum of two losses, over the parameters of both.
func (g *Grads) Add(other *Grads) *Grads {
	variables, values := g.grads().All()
	variables, values = slices.Clone(variables), slices.Clone(values)
	for i, v := range variables {
		switch gradient, _ := other.grads().Of(v); {
		case values[i] == nil:
			values[i] = gradient
		case gradient != nil:
			values[i] = unwrap(wrap(values[i]).Add(wrap(gradient)))
		}
	}
	others, gradients := other.grads().All()
	for i, v := range others {
		if _, asked := g.grads().Of(v); !asked {
			variables, values = append(variables, v), append(values, gradients[i])
		}
	}
	loss := wrap(g.grads().Loss()).Add(wrap(other.grads().Loss()))
	return (*Grads)(train.NewGrads(unwrap(loss), variables, values))
}

// Scale returns the gradients of the loss times a factor.
func (g *Grads) Scale(factor float64) *Grads {
	scale := func(_ *Parameter, t *tensor.Tensor) *tensor.Tensor { return t.MulScalar(factor) }
	return g.mapped("Scale", scale(nil, wrap(g.grads().Loss())), scale)
}

// ClipNorm returns the gradients scaled down, if need be, so that their Norm is at most limit.
func (g *Grads) ClipNorm(limit float64) *Grads {
	factor := train.ClipFactor(g.Norm(), positiveLimit("ClipNorm", limit))
	if factor == 1 {
		return g
	}
	return g.Map(func(_ *Parameter, t *tensor.Tensor) *tensor.Tensor { return t.MulScalar(factor) })
}

// ClipValue returns the gradients with each element clamped to [-limit, limit]. An infinity stays
// non-finite, so that an optimizer still refuses it.
func (g *Grads) ClipValue(limit float64) *Grads {
	positiveLimit("ClipValue", limit)
	return g.Map(func(_ *Parameter, t *tensor.Tensor) *tensor.Tensor { return t.Clamp(-limit, limit).Add(t.Sub(t)) })
}

func positiveLimit(op string, limit float64) float64 {
	if !(limit > 0) {
		panic(refuse(op, nil, "the limit must be positive, not %v", limit))
	}
	return limit
}

// Map returns the gradients with each one that Has reports replaced by what f returns: a tensor of
// the same shape, or nil to have optimizers skip the parameter.
func (g *Grads) Map(f func(p *Parameter, gradient *tensor.Tensor) *tensor.Tensor) *Grads {
	return g.mapped("Map", wrap(g.grads().Loss()), f)
}

func (g *Grads) mapped(op string, loss *tensor.Tensor, f func(*Parameter, *tensor.Tensor) *tensor.Tensor) *Grads {
	variables, values := g.grads().All()
	results := make([]*engine.Value, len(values))
	for i, v := range values {
		if v == nil {
			continue
		}
		if result := f((*Parameter)(variables[i]), wrap(v)); result != nil {
			checkFits(op, variables[i], result)
			results[i] = unwrap(result.Cast(v.DType())).Keep(op)
		}
	}
	return (*Grads)(train.NewGrads(unwrap(loss), variables, results))
}
