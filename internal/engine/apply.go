package engine

import (
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// Op is a primitive with one output. Its rules return nil for a derivative that is zero.
type Op interface {
	Name() string
	// Forward computes the result from constants.
	Forward(f Frame, in []*Value) *raw.Tensor
	// VJP returns the cotangent of input i, given the output's.
	VJP(n *Node, i int, g *Value) *Value
	// JVP returns what the tangent of input i adds to the output's.
	JVP(n *Node, i int, t *Value) *Value
}

// PartialOp is an Op that picks elements of its one float input. A loop over the parts of a tensor
// would cost quadratic time if each made a cotangent of the whole.
type PartialOp interface {
	Op
	// AddVJP adds the input's cotangent to sum, given the output's, which is a constant.
	AddVJP(n *Node, g *Value, sum *raw.Tensor)
}

// JointOp is an Op of up to three inputs whose cotangents cost less in one call than one by one.
type JointOp interface {
	Op
	// JointVJP returns the cotangents that are needed, or else none and false, which leaves them to VJP.
	// No tape tracks g or an input, and g is not checked.
	JointVJP(n *Node, g *Value, needed [3]bool) (cotangents [3]*Value, ok bool)
}

// MultiOp is a primitive with several outputs, or whose derivatives share work. In the slices of
// its rules, nil stands for zero.
type MultiOp interface {
	Name() string
	// Forward computes the results from constants, with a Frame or with other operations.
	Forward(in []*Value) []*Value
	// VJP returns the cotangents of the inputs, or at least of those that are needed.
	VJP(n *Node, g []*Value, needed []bool) []*Value
	// JVP returns the tangents of the outputs. Transpose derives them from VJP.
	JVP(n *Node, t []*Value) []*Value
}

// ForeignOp is a MultiOp that runs a user's code, whose VJP may not be differentiable in turn.
type ForeignOp interface {
	MultiOp
	Foreign()
}

// Node is one application of an operation, as one tape sees it.
type Node struct {
	// In and Out are the operands and results without that tape's layer.
	In, Out []*Value

	op    Op
	multi MultiOp
	slots []int32     // of the inputs; untracked where there is none
	first int32       // the slot of Out[0]
	mark  int32       // how much the tape's arena held when the node was recorded
	site  *fault.Site // where the user applied it, for checked values

	// Room for the usual case, so that the slices take no allocation.
	operands     [4]*Value
	operandSlots [3]int32
}

const untracked = -1

// Apply applies an operation.
func Apply(op Op, in ...*Value) *Value {
	tape := youngestTape(in)
	if tape == nil {
		return compute(op, in)
	}
	n := tape.ledger.Load().newNode().peel(tape, in)
	n.op = op
	var out, layer *Value
	switch {
	case Tracked(n.In...):
		out = Apply(op, n.In...)
	case tape.arena == nil: // this tape may never close, so a detached result must not hold on to its layer
		out = new(Room).compute(op, n.In)
	default:
		leaf := new(Leaf)
		out, layer = leaf.compute(op, n.In), &leaf.watched
	}
	if !out.DType().IsFloat() {
		return out
	}
	n.Out = n.operands[3:]
	n.Out[0] = out
	if !tape.forward {
		if layer == nil {
			layer = new(Value)
		}
		*layer = out.layer(tape)
		layer.slot = tape.record(n)
		return layer
	}
	var tangent *Value
	for i, v := range in {
		if v = v.current(); v.tape == tape {
			tangent = Accumulate(tangent, op.JVP(n, i, v.tangent))
		}
	}
	return tape.Push(out, tangent)
}

// compute applies an operation to constants, in one allocation. Forward gets a copy of the list, so
// that the caller's stays on its stack.
func compute(op Op, in []*Value) *Value {
	block := new(struct {
		Room
		operands [4]*Value
	})
	operands := block.operands[:0]
	for _, v := range in { //nolint:staticcheck // one append of them all calls the runtime
		operands = append(operands, v)
	}
	result := block.compute(op, operands)
	block.operands = [4]*Value{} // the result must not keep its operands alive
	return result
}

func (r *Room) compute(op Op, in []*Value) *Value {
	f := Enter(op.Name(), in...)
	f.room = &r.header
	return f.ResultIn(r, op.Forward(f, in))
}

// ApplyMulti applies an operation that may have several outputs.
func ApplyMulti(op MultiOp, in ...*Value) []*Value {
	tape := youngestTape(in)
	if tape == nil {
		return op.Forward(in)
	}
	n := new(Node).peel(tape, in)
	n.multi = op
	n.Out = ApplyMulti(op, n.In...)
	out := make([]*Value, len(n.Out))
	if tape.forward {
		tangents := make([]*Value, len(in))
		for i, v := range in {
			if v = v.current(); v.tape == tape {
				tangents[i] = v.tangent
			}
		}
		for i, tangent := range op.JVP(n, tangents) {
			out[i] = tape.Push(n.Out[i], tangent)
		}
		return out
	}
	first := tape.record(n)
	for i, v := range n.Out {
		if out[i] = v; v.DType().IsFloat() {
			layer := v.layer(tape)
			layer.slot = first + int32(i)
			out[i] = &layer
		}
	}
	return out
}

func youngestTape(in []*Value) (youngest *Tape) {
	for _, v := range in {
		v.Raw()
		if t := v.current().tape; t != nil && (youngest == nil || t.level > youngest.level) {
			youngest = t
		}
	}
	return youngest
}

// peel starts a node with the inputs as they are beneath a tape.
func (n *Node) peel(tape *Tape, in []*Value) *Node {
	n.In, n.slots = n.operands[:0:3], n.operandSlots[:0]
	for _, v := range in {
		slot := int32(untracked)
		if v = v.current(); v.tape == tape {
			v, slot = v.inner, v.slot
		}
		n.In, n.slots = append(n.In, v), append(n.slots, slot)
		if v.arena != nil && v.arena.level > tape.level {
			v.arena.pin(v, tape)
		}
		if v.checked && n.site == nil {
			site := fault.Caller()
			n.site = &site
		}
	}
	return n
}

// Op returns the operation that was applied, or nil for a MultiOp.
func (n *Node) Op() Op { return n.op }

func (n *Node) name() string {
	if n.op != nil {
		return n.op.Name()
	}
	return n.multi.Name()
}
