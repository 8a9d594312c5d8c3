package trace

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
)

// Varying fuses an elementwise function whose Go numbers change from call to call, as the rate does in
// an optimizer's rule. So its Go code runs every time, but only to list the operations. Every number
// is an input of the program, which is planned again only when the list changes.
type Varying struct {
	outline outline
	program *Program
}

// outline is all that a program assumes of a call.
type outline struct {
	ops      []engine.Operation
	operands []int // of each operation in turn, and then the outputs: a step's number, or the complement of an input's
	inputs   []Signature
}

// Run returns f(in), for Bare members of an arena. It is not safe for concurrent use.
func (v *Varying) Run(arena *engine.Arena, f Function, in []*engine.Value) []*engine.Value {
	level := engine.NewDeferrer(arena, func(op engine.Operation) bool {
		e, elementwise := ops.AsElementwise(op)
		return elementwise && !e.Chained
	})
	defer level.Finish(nil)
	followed := make([]*engine.Value, len(in))
	for i, x := range in {
		followed[i] = level.Follow(x)
	}
	out := slices.Clone(f(followed))
	for i, y := range out {
		out[i] = level.Unwrap(y)
	}
	level.Finish(func(pending []engine.Node) bool { return v.replay(pending, out) })
	return out
}

// replay replaces those of out that are pending with the program's results, unless it reports false.
func (v *Varying) replay(pending []engine.Node, out []*engine.Value) bool {
	var now outline
	var inputs, outputs []*engine.Value
	stepOf := func(x *engine.Value) int {
		return slices.IndexFunc(pending, func(n engine.Node) bool { return n.Out[0].Raw() == x.Raw() })
	}
	for _, n := range pending {
		now.ops = append(now.ops, n.Operation())
		for _, x := range n.In {
			operand := stepOf(x)
			if operand < 0 {
				i := slices.IndexFunc(inputs, func(y *engine.Value) bool { return y.Raw().Storage() == x.Raw().Storage() })
				if i < 0 {
					i, inputs, now.inputs = len(inputs), append(inputs, x), append(now.inputs, SignatureOf(x))
				}
				if inputs[i].Raw() != x.Raw() || !x.Raw().Contiguous() { // a program takes whole buffers
					return false
				}
				operand = ^i
			}
			now.operands = append(now.operands, operand)
		}
	}
	var places []int
	for i, y := range out {
		if step := stepOf(y); step >= 0 {
			places, outputs, now.operands = append(places, i), append(outputs, y), append(now.operands, step)
		}
	}
	if !slices.Equal(now.ops, v.outline.ops) || !slices.Equal(now.operands, v.outline.operands) || !slices.EqualFunc(v.outline.inputs, inputs, Signature.Fits) {
		v.outline, v.program = now, planPending(pending, inputs, outputs)
	}
	if v.program == nil {
		return false
	}
	for i, y := range v.program.Replay(nil, inputs, Call{}) {
		out[places[i]] = y
	}
	return true
}

// planPending returns nil if the operations cannot be replayed.
func planPending(pending []engine.Node, inputs, outputs []*engine.Value) *Program {
	r := NewRecorder(false)
	defer r.Close()
	for _, x := range inputs {
		r.Input(x, false)
	}
	for _, n := range pending {
		r.note(n.Operation(), n.In, n.Out)
	}
	for _, y := range outputs {
		if !r.claim(y) {
			return nil
		}
	}
	if t := r.Trace(); t != nil && len(outputs) > 0 && t.inputsShareAPlace() {
		return Plan(t)
	}
	return nil
}
