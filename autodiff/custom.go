package autodiff

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/tensor"
)

// Custom is an operation with derivative rules of your own.
//
// Forward may compute in any way, plain Go included, but everything to be differentiated must reach
// it as an input, not through its closure. A Backward that is written with tensor operations also
// gives forward mode and all higher orders.
//
// Under Vmap, Forward runs once for each sample. A rule runs once for all of them, or, if it turns out
// to read elements, again for each. Under Jacobian, Backward runs once for each row.
type Custom struct {
	// Name stands in error messages.
	Name string
	// Forward computes the outputs.
	Forward func(xs ...*tensor.Tensor) []*tensor.Tensor
	// Backward returns one gradient for each input, or nil for zero, given one for each output.
	Backward func(xs, ys, grads []*tensor.Tensor) []*tensor.Tensor
	// Tangent, which is optional, returns one tangent for each output, or nil for zero, given one for each input.
	Tangent func(xs, ys, tangents []*tensor.Tensor) []*tensor.Tensor

	_ struct{} // fields must be named, so that more can be added
}

// Apply runs the operation on one or more inputs.
func (c Custom) Apply(xs ...*tensor.Tensor) []*tensor.Tensor {
	op := customOp{&c}
	if c.Forward == nil || len(xs) == 0 {
		panic(engine.Refuse(op.Name(), unwrapAll(xs), "a custom operation needs a Forward function and an input"))
	}
	return wrapAll(engine.ApplyForeign(op, unwrapAll(xs)...))
}

// CustomGradient is the short form of Custom: it returns f with backward as its gradient rule.
func CustomGradient(f Func, backward func(x, y, grad *tensor.Tensor) *tensor.Tensor) Func {
	c := Custom{Name: "CustomGradient", Forward: func(xs ...*tensor.Tensor) []*tensor.Tensor { return []*tensor.Tensor{f(xs[0])} }}
	if backward != nil {
		c.Backward = func(xs, ys, grads []*tensor.Tensor) []*tensor.Tensor {
			return []*tensor.Tensor{backward(xs[0], ys[0], grads[0])}
		}
	}
	return func(x *tensor.Tensor) *tensor.Tensor { return c.Apply(x)[0] }
}

type customOp struct{ rules *Custom }

func (op customOp) Name() string { return cmp.Or(op.rules.Name, "Custom") }

func (op customOp) Call(in []*engine.Value) []*engine.Value {
	engine.CheckOperands(op.Name(), in...)
	xs := make([]*tensor.Tensor, len(in))
	for i, v := range in {
		xs[i] = wrap(v.Unchecked())
	}
	out := slices.Clone(unwrapAll(op.rules.Forward(xs...)))
	for i, y := range out {
		out[i] = closedOver(op.Name(), y)
	}
	return out
}

// closedOver returns a result that was computed from constants, and so must be one.
func closedOver(op string, y *engine.Value) *engine.Value {
	if y == nil {
		panic(engine.Refuse(op, nil, "the function returned nil"))
	}
	if engine.Tracked(y) {
		panic(engine.Refuse(op, []*engine.Value{y}, "the function used a tensor from its closure that is being differentiated; pass it as an input, or Detach it"))
	}
	if y.Batched() {
		panic(engine.Refuse(op, []*engine.Value{y}, "the function used a sample of Vmap from its closure; pass it as an input"))
	}
	return y.Constant()
}

func (op customOp) VJP(n *engine.Node, g []*engine.Value, _ []bool) []*engine.Value {
	if op.rules.Backward == nil {
		panic(engine.Refuse(op.Name(), n.In, "the operation has no Backward rule"))
	}
	return applyUsersRule(op.Name(), n, g, op.backward, func(n *engine.Node) []*engine.Value { return n.In })
}

func (op customOp) backward(n *engine.Node, g []*engine.Value) []*engine.Value {
	operands := slices.DeleteFunc(slices.Concat(n.In, g), func(v *engine.Value) bool { return v == nil })
	if !engine.Tracked(operands...) {
		return op.run(op.rules.Backward, "gradient", n, g, n.Out, n.In)
	}
	// The gradients may be differentiated in turn. A rule in plain Go would pass for a constant then;
	// it shows in that its results do not depend on the cotangents.
	probe := engine.NewTape()
	defer probe.Close()
	watched := make([]*engine.Value, len(g))
	for i := range g {
		if g[i] != nil {
			watched[i] = probe.Watch(op.Name(), g[i])
		}
	}
	gradients := op.run(op.rules.Backward, "gradient", n, watched, n.Out, n.In)
	for i, gradient := range gradients {
		if gradient == nil {
			continue
		}
		gradients[i] = probe.Unwrap(gradient)
		if !probe.Tracks(gradient) && wrap(gradient).Any().Item() != 0 {
			gradients[i] = engine.ApplyMulti(nil, deadEnd(op.Name()), append(gradients[i:i+1:i+1], operands...)...)[0]
		}
	}
	return gradients
}

// deadEnd returns its first input, as something that depends on the others in an unknown way.
type deadEnd string

func (op deadEnd) Name() string                               { return string(op) }
func (deadEnd) Shape(out *engine.Results, in []*engine.Value) { out.View(in[0].Raw()) }
func (deadEnd) Run(_, _ []*raw.Tensor)                        {}

func (op deadEnd) Batch(s *engine.Samples) []*engine.Value { return s.ApplyToWhole(op) }

func (op deadEnd) VJP(n *engine.Node, _ []*engine.Value, _ []bool) []*engine.Value {
	return op.JVP(n, nil)
}

func (op deadEnd) JVP(n *engine.Node, _ []*engine.Value) []*engine.Value {
	panic(engine.Refuse(op.Name(), n.Out, "the backward rule is not built from tensor operations, so it gives no forward mode and no second derivative"))
}

func (op customOp) JVP(n *engine.Node, t []*engine.Value) []*engine.Value {
	if op.rules.Tangent == nil {
		return engine.Transpose(op, n, t)
	}
	return applyUsersRule(op.Name(), n, t, op.tangent, func(n *engine.Node) []*engine.Value { return n.Out })
}

func (op customOp) tangent(n *engine.Node, t []*engine.Value) []*engine.Value {
	return op.run(op.rules.Tangent, "tangent", n, t, n.In, n.Out)
}

// run applies a rule that maps the derivatives of the values from to those of the values to, and checks its results.
func (op customOp) run(rule func(xs, ys, given []*tensor.Tensor) []*tensor.Tensor, what string, n *engine.Node, given, from, to []*engine.Value) []*engine.Value {
	spelled := wrapAll(engine.EachOrZeros(given, from))
	results := slices.Clone(unwrapAll(rule(slices.Clone(wrapAll(n.In)), slices.Clone(wrapAll(n.Out)), spelled)))
	if len(results) != len(to) {
		panic(engine.Refuse(op.Name(), n.In, "the rule returned %d %ss for %d tensors", len(results), what, len(to)))
	}
	for i, result := range results {
		if result != nil {
			results[i] = matching(op.Name(), fmt.Sprintf("%s %d", what, i), result, to[i])
		}
	}
	return results
}
