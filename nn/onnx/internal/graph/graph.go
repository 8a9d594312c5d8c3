// Package graph turns an ONNX model into nodes that can run, and runs them.
//
// build.go resolves names and puts functions in line. weights.go decides which constants are trained.
// segments.go cuts a graph where Go code must read data, and run.go replays each segment as a trace.
package graph

import (
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/onnx/internal/operators"
	"github.com/adjoint-go/adjoint/nn/onnx/internal/wire"
	"github.com/adjoint-go/adjoint/tensor"
)

// Model is ready to run. It is safe for concurrent use.
type Model struct {
	// Inputs leaves out those that an initializer fills.
	Inputs, Outputs []wire.Value
	// Members holds the parameters, the buffers, and the layers that hold parameters, by name.
	Members map[string]any
	// Operators counts the nodes of each kind.
	Operators map[string]int

	main  *graph
	slots int
}

// graph is the main graph, or the body of a node.
type graph struct {
	nodes           []*node
	inputs, outputs []*value
	declared        []wire.Value // the outputs
	captured        []*value     // what it uses of the graphs around it
	segments        []*segment
}

// node is one use of an operator.
type node struct {
	label   string
	in, out []*value // nil where left out
	inputs  []operators.Input

	op      *operators.Bound // of an operator on tensors
	layered *nn.Parameter    // the weight that the operator's layer holds
	control func(*frame)     // of any other
	bodies  []*graph
	loops   bool

	dead []*value // no later node uses them
}

// value is what a name stands for: a constant, a part of the model's state, or a slot of a frame.
type value struct {
	name     string
	graph    *graph
	producer *node
	slot     int

	constant   func() *tensor.Tensor
	folds      int // the length of the chain of nodes that computes the constant
	storedIn   source
	parameter  *nn.Parameter
	transposed bool // the parameter is
	buffer     *nn.Buffer

	known bool // shapes and a few numbers decide it, so that a trace can hold it as a constant
	boxed bool // it may be a sequence, or absent
}

// source says where in the file a constant was.
type source int

const (
	elsewhere source = iota
	initializer
	constantNode
)

func (v *value) inSlot() bool {
	return v != nil && v.constant == nil && v.parameter == nil && v.buffer == nil
}

// uses lists the node's inputs and what its bodies capture.
func (n *node) uses() (used []*value) {
	for _, v := range n.in {
		if v != nil {
			used = append(used, v)
		}
	}
	for _, body := range n.bodies {
		used = append(used, body.captured...)
	}
	return used
}

// with lists the inputs that have any of some facts.
func (n *node) with(role operators.Role) (found []*value) {
	for i, v := range n.in {
		if v != nil && n.inputs[i].Role.Has(role) {
			found = append(found, v)
		}
	}
	return found
}

// causes lists the inputs whose elements the outputs depend on.
func (n *node) causes() (found []*value) {
	for i, v := range n.in {
		if v != nil && !n.inputs[i].Role.Has(operators.ShapeOnly) {
			found = append(found, v)
		}
	}
	return found
}

// isPure reports whether the outputs are a function of the inputs alone.
func (n *node) isPure() bool {
	return len(n.bodies) == 0 && (n.op == nil || !n.op.Random && n.op.Updates == nil && n.layered == nil)
}

// each visits the nodes of a graph and its bodies in order.
func (g *graph) each(visit func(*node)) {
	for _, n := range g.nodes {
		for _, body := range n.bodies {
			body.each(visit)
		}
		visit(n)
	}
}
