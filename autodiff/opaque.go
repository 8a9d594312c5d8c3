package autodiff

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/engine"
)

// opaque is Go code that reads the elements of its operands. As an operation of its own it is only
// ever given readable ones: Vmap loops over it, and a compiled program calls it. Its derivatives
// are those of the tensor operations in it, and are opaque in turn.
type opaque struct {
	name string
	run  func(in []*engine.Value) []*engine.Value // no result is nil
}

func (op opaque) Name() string { return op.name }

func (op opaque) Call(in []*engine.Value) []*engine.Value {
	out := op.run(in)
	for i, y := range out {
		out[i] = closedOver(op.name, y)
	}
	return out
}

// Batch runs the code on each sample with its derivatives, since it may also capture tracked tensors.
func (op opaque) Batch(s *engine.Samples) []*engine.Value {
	return s.Loop(op.name, func(in []*engine.Value) []*engine.Value {
		if engine.Readable(in...) {
			return op.run(in)
		}
		return engine.ApplyForeign(op, in...)
	})
}

func (op opaque) VJP(n *engine.Node, g []*engine.Value, needed []bool) []*engine.Value {
	needed = slices.Clone(needed)
	return applyOpaquely(op.name, n, engine.EachOrZeros(g, n.Out), func(n *engine.Node, g []*engine.Value) []*engine.Value {
		return engine.EachOrZeros(engine.RerunVJP(n, g, needed, op.run), n.In)
	})
}

func (op opaque) JVP(n *engine.Node, t []*engine.Value) []*engine.Value {
	return applyOpaquely(op.name, n, t, func(n *engine.Node, t []*engine.Value) []*engine.Value {
		return engine.EachOrZeros(engine.RerunJVP(n, t, op.run), n.Out)
	})
}

// A rule maps the derivatives on one side of a node, among which nil is zero, to those on the other.
type rule func(n *engine.Node, given []*engine.Value) []*engine.Value

// applyOpaquely applies a rule, which returns no nil, as an opaque operation.
func applyOpaquely(name string, n *engine.Node, given []*engine.Value, r rule) []*engine.Value {
	operands, inputs, outputs := slices.Concat(n.In, n.Out), len(n.In), len(n.Out)
	count, positions := len(given), []int(nil)
	for i, v := range given {
		if v != nil {
			operands, positions = append(operands, v), append(positions, i)
		}
	}
	template := *n // the tape reuses the node's memory
	template.In, template.Out = nil, nil
	return engine.ApplyForeign(opaque{name, func(operands []*engine.Value) []*engine.Value {
		n, given := template, make([]*engine.Value, count)
		n.In, n.Out = operands[:inputs], operands[inputs:][:outputs]
		for i, position := range positions {
			given[position] = operands[inputs+outputs+i]
		}
		return r(&n, given)
	}}, operands...)
}

// applyUsersRule applies a rule that may read elements. Its results are the derivatives of the
// values that side returns.
func applyUsersRule(name string, n *engine.Node, given []*engine.Value, r rule, side func(*engine.Node) []*engine.Value) []*engine.Value {
	switch readable := engine.Readable(n.In...); {
	case readable && engine.Readable(given...):
		return r(n, given)
	case readable && slices.ContainsFunc(given, (*engine.Value).Batched):
		// These are the rows of a Jacobian. Its caller asked for no Vmap, and the rule may print or store them.
	default:
		if results, ok := attempt(r, n, given); ok {
			return results
		}
	}
	return applyOpaquely(name, n, given, func(n *engine.Node, given []*engine.Value) []*engine.Value {
		return engine.EachOrZeros(r(n, given), side(n))
	})
}

// attempt applies a rule to hidden values. Any panic counts as a failure to read them, since the
// user's code may have reworded that error. A panic with another cause comes again on plain tensors.
func attempt(r rule, n *engine.Node, given []*engine.Value) (results []*engine.Value, ok bool) {
	defer func() { _ = recover() }()
	return r(n, slices.Clone(given)), true
}
