package train

import (
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
)

// Precision says how a training pass computes. The zero Precision is the ordinary way.
type Precision struct {
	// Products is the half dtype in which products and convolutions run, or 0.
	Products raw.DType
	// LossScale, unless it is 0, multiplies the cotangents during the backward pass, so that float16
	// does not lose the small ones. It is a power of two.
	LossScale float64
}

// setPrecision is for a pass that has not begun to work. A scale lies where the first variable does.
func (p *Pass) setPrecision(precision Precision, variables []*Variable) {
	p.arena.LowerProducts(precision.Products)
	if p.lossScale = precision.LossScale; p.lossScale != 0 {
		p.scale = engine.FilledAs(engine.Wrap(variables[0].Layout()), raw.Float32, p.lossScale)
	}
}

// scalesLoss reports whether a function that is compiled in this pass has a scaled backward pass.
func (p *Pass) scalesLoss() bool { return p.training && p.scale != nil }

// seed returns the cotangent that starts the backward pass from the loss y.
func (p *Pass) seed(op string, y *engine.Value) *engine.Value {
	unit := engine.Unit(op, y)
	if p.scale == nil {
		return unit
	}
	return ops.Reshape(ops.Move(p.scale.InArenaOf(y), y.Place()), y.Shape()...)
}

// unscaled takes the loss scale out of a gradient, which may be nil.
func (r *run) unscaled(gradient *engine.Value) *engine.Value {
	if gradient == nil || r.lossScale == 0 {
		return gradient
	}
	return ops.Scale(ops.Cast(gradient, ops.ComputeType(gradient.DType())), 1/r.lossScale)
}
