package nn

import (
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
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
	g, err := train.Gradients("Gradients", train.Precision{}, train.Variables(params), func(p *train.Pass) *engine.Value {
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
	if !asked {
		return nil
	}
	layout := engine.Wrap(parameter.variable().Layout())
	return wrap(ops.Cast(engine.OrZeros(gradient, layout), layout.DType()))
}

// Has reports whether the loss depends on a parameter that was asked for. Optimizers skip the others.
func (g *Grads) Has(parameter *Parameter) bool {
	has, _ := g.grads().Has(parameter.variable())
	return has
}

// Norm returns the Euclidean norm of all the gradients together.
func (g *Grads) Norm() float64 {
	gradients := make([]train.Gradient, len(g.grads().Variables()))
	for i, v := range g.grads().Variables() {
		gradients[i], _ = g.grads().Stored("Norm", v)
	}
	var scratch train.Scratch
	defer scratch.Release()
	return scratch.Norm(gradients)
}

// Add returns the gradients of the sum of two losses, over the parameters of both.
func (g *Grads) Add(other *Grads) *Grads { return (*Grads)(g.grads().Add(other.grads())) }

// Scale returns the gradients of the loss times a factor.
func (g *Grads) Scale(factor float64) *Grads {
	scale := func(v *engine.Value) *engine.Value { return ops.Scale(v, factor) }
	return (*Grads)(g.grads().MapStored("Scale", scale(g.grads().Loss()), scale))
}

// ClipNorm returns the gradients scaled down, if need be, so that their Norm is at most limit.
func (g *Grads) ClipNorm(limit float64) *Grads {
	factor := train.ClipFactor(g.Norm(), positiveLimit("ClipNorm", limit))
	if factor == 1 {
		return g
	}
	return g.mapStored("ClipNorm", func(t *tensor.Tensor) *tensor.Tensor { return t.MulScalar(factor) })
}

// ClipValue returns the gradients with each element clamped to [-limit, limit]. An infinity stays
// non-finite, so that an optimizer still refuses it.
func (g *Grads) ClipValue(limit float64) *Grads {
	positiveLimit("ClipValue", limit)
	return g.mapStored("ClipValue", func(t *tensor.Tensor) *tensor.Tensor { return t.Clamp(-limit, limit).Add(t.Sub(t)) })
}

func (g *Grads) mapStored(op string, f func(*tensor.Tensor) *tensor.Tensor) *Grads {
	return (*Grads)(g.grads().MapStored(op, g.grads().Loss(), func(v *engine.Value) *engine.Value { return unwrap(f(wrap(v))) }))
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
	variables := g.grads().Variables()
	results := make([]*engine.Value, len(variables))
	for i, v := range variables {
		if !g.Has((*Parameter)(v)) {
			continue
		}
		gradient := g.Of((*Parameter)(v))
		if result := f((*Parameter)(v), gradient); result != nil {
			checkFits("Map", v, result)
			results[i] = unwrap(result.Cast(gradient.DType())).Keep("Map")
		}
	}
	mapped := train.NewGrads(g.grads().Loss(), variables, results)
	mapped.Scaled = g.grads().Scaled
	return (*Grads)(mapped)
}
