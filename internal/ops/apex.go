package ops

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/engine"
)

// A norm is a cone, with no direction at its apex. Yet φ(‖x‖) is smooth there if φ′(0) is 0, and its
// Hessian times u is φ″(0)·u. The rules here find that as φ″(0)·‖u‖ times the direction of u: the norm
// grows by ‖u‖ along u, and the program's own derivatives supply φ″. They change no value or gradient.

// withApex returns the norm of x with those rules, if second derivatives may be wanted.
func (op normOp) withApex(x, norm value) value {
	if !x.GradientIsTracked() {
		return norm
	}
	return engine.ApplyMulti(nil, apexOp(op), norm, x)[0]
}

// apexOp takes a norm and its x, and returns the norm, x, and the norm again. The last two are seen only
// by apexGradOp, which sends back through them u and the number of its uses.
type apexOp Reduction

func (apexOp) Name() string     { return "Norm" }
func (apexOp) Run(_, _ tensors) {}

func (apexOp) Shape(out results, in []value) {
	out.View(in[0].Raw())
	out.View(in[1].Raw())
	out.View(in[0].Raw())
}

func (op apexOp) Batch(s samples) []value {
	op.Axes <<= 1
	return s.ApplyToWhole(op)
}

func (op apexOp) VJP(n node, g []value, _ []bool) []value {
	norm, x := n.In[0], n.In[1]
	slope, u, uses := g[0], g[1], g[2]
	if slope == nil {
		return []value{nil, nil}
	}
	var gradient value
	if engine.Tracked(x) {
		gradient = engine.ApplyMulti(nil, apexGradOp(op), slope, n.Out[1], n.Out[2], engine.Filled(x, 0, x.Shape()...))[0]
	}
	if u != nil {
		// The u of several gradients have been added up, and so their directions are lost.
		isLost := Compare(op.Name(), kernel.Less, engine.Filled(uses, 1), uses)
		growth := MaskedMul(slope, Where(isLost, engine.Filled(uses, math.NaN()), uses))
		gradient = engine.Accumulate(gradient, normOp(op).along(onlyWhereZero(growth, norm), u))
	}
	return []value{slope, gradient}
}

func (op apexOp) JVP(n node, t []value) []value {
	if t[1] == nil {
		return []value{t[0], nil, nil}
	}
	return []value{engine.Accumulate(t[0], onlyWhereZero(engine.Apply(normOp(op), t[1]), n.In[0])), t[1], nil}
}

// apexGradOp takes φ′, the last two results of apexOp, and zeros in the shape of x, which it returns.
type apexGradOp Reduction

func (apexGradOp) Name() string                  { return "Norm" }
func (apexGradOp) Run(_, _ tensors)              {}
func (apexGradOp) Shape(out results, in []value) { out.View(in[3].Raw()) }

func (op apexGradOp) Batch(s samples) []value {
	op.Axes <<= 1
	return s.ApplyToWhole(op)
}

// onlyWhereSmooth returns v where both the norm and φ′ are zero. With any other φ′ the apex is a kink.
func (apexGradOp) onlyWhereSmooth(n node, v value) value {
	return onlyWhereZero(onlyWhereZero(v, n.In[0]), n.In[2])
}

func (op apexGradOp) VJP(n node, g []value, _ []bool) []value {
	u := g[0]
	growth := op.onlyWhereSmooth(n, engine.Apply(normOp(op), u))
	return []value{growth, u, Where(equalsZero(growth), engine.Filled(growth, 0), engine.Filled(growth, 1)), nil}
}

func (op apexGradOp) JVP(n node, t []value) []value {
	if t[0] == nil || t[1] == nil {
		return []value{nil}
	}
	return []value{normOp(op).along(op.onlyWhereSmooth(n, t[0]), t[1])}
}

func onlyWhereZero(v, test value) value { return Where(equalsZero(test), v, engine.Filled(v, 0)) }
