package engine

import "github.com/adjoint-go/adjoint/internal/core/raw"

// Operation is a Primitive or a ForeignOp.
type Operation interface{ Name() string }

// Primitive is one computation on tensors. On its own it has no derivative; see Op and MultiOp.
type Primitive interface {
	Operation
	// Shape declares the dtype, shape and layout of each result, or refuses the inputs. It reads no elements.
	Shape(out *Results, in []*Value)
	// Run computes the results. It is not called if they are views.
	Run(out, in []*raw.Tensor)
}

// Op is a primitive with one result and a derivative. Its rules return nil for one that is zero.
type Op interface {
	Primitive
	// VJP returns the cotangent of input i, given the result's.
	VJP(n *Node, i int, g *Value) *Value
	// JVP returns what the tangent of input i adds to the result's.
	JVP(n *Node, i int, t *Value) *Value
}

// JointRules are derivative rules for all inputs and results at once. In their slices, nil stands for zero.
type JointRules interface {
	Operation
	// VJP returns the cotangents of the inputs, or at least of those that are needed. The list g is
	// the rule's to overwrite, so the result may be made of it with Reuse.
	VJP(n *Node, g []*Value, needed []bool) []*Value
	// JVP returns the tangents of the results. Transpose derives them from VJP.
	JVP(n *Node, t []*Value) []*Value
}

// MultiOp is a primitive with several results, or whose derivatives share work.
type MultiOp interface {
	Primitive
	JointRules
}

// ForeignOp runs a user's code. Only running it tells the shapes of its results, and its VJP may not
// be differentiable in turn.
type ForeignOp interface {
	JointRules
	// Call computes the results from constants.
	Call(in []*Value) []*Value
}

// Node is one application of an operation, as a derivative rule sees it.
type Node struct {
	// In and Out are the operands and results without the layer of the tape that calls the rule.
	In, Out []*Value
	op      Operation
}

// Reuse returns n nil values in the memory of a list that is no longer needed.
func Reuse(list []*Value, n int) []*Value {
	list = emptied(list)
	for range n {
		list = append(list, nil)
	}
	return list
}
