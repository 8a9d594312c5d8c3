package nn

import (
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
