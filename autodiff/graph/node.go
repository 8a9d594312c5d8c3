package graph

import (
	"slices"

	"github.com/adjoint-go/adjoint/backends"
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/formula"
	"github.com/adjoint-go/adjoint/tensor"
)

type array = *tensor.Tensor

type kind uint8

const (
	operation kind = iota
	constant
	literal // a constant that was made of an operand
	placeholder
	variable
	assignment
	gradient
)

// Node is a value that a graph can compute. The zero value is not a node.
type Node struct {
	kind   kind
	op     string
	given  string
	inputs []*Node
	shape  []int
	spec   tensor.Spec

	compute func(in ...array) array
	foreign bool                                        // compute may read values, draw random numbers or have effects
	write   func(in ...formula.Formula) formula.Formula // nil for the notation of a call
	target  *Node                                       // the variable of an assignment
	request *request                                    // the Gradients call that made the node

	// The graph sets these as the node enters it.
	view *Graph
	id   int
	name string
	site fault.Site

	// The graph's lock guards these.
	value       array
	consumers   []*Node
	breakpoints []func(*Node, []array, array)
}

// home returns the view in which n was made.
func (n *Node) home(op string) *Graph {
	if n == nil || n.view == nil {
		panic(fault.New(op, "the node is nil, or no graph made it"))
	}
	return n.view
}

// Name returns the name that is unique in the graph, with its scopes and any suffix.
func (n *Node) Name() string { return n.name }

// String returns the name.
func (n *Node) String() string { return n.name }

// GivenName returns the name that was asked for, without scope or suffix, or "" if none was.
func (n *Node) GivenName() string {
	if n.kind == literal {
		return ""
	}
	return n.given
}

// Operation returns what the node does, such as "Const", "Placeholder", "Variable" or "add".
func (n *Node) Operation() string { return n.op }

// Graph returns the node's graph, without a scope.
func (n *Node) Graph() *Graph { return n.home("Graph").store.root }

// Rank returns the number of dims.
func (n *Node) Rank() int { return len(n.shape) }

// Shape returns the size of each dim, which is Open where only Eval can tell.
func (n *Node) Shape() []int { return append([]int{}, n.shape...) }

// DType returns the element type.
func (n *Node) DType() tensor.DType { return n.spec.DType }

// Device returns the device on which the value is computed.
func (n *Node) Device() backends.Device { return n.spec.Device }

// Value returns what a constant or a variable holds now, and nil for any other node.
func (n *Node) Value() *tensor.Tensor {
	s := n.home("Value").store
	s.mu.RLock()
	defer s.mu.RUnlock()
	return n.value
}

// IsConstant reports whether the node is a constant, as opposed to an operation on constants.
func (n *Node) IsConstant() bool { return n.kind == constant || n.kind == literal }

// IsInternal reports whether the graph made the node itself, for an operand that was not a node.
func (n *Node) IsInternal() bool { return n.kind == literal }

// Inputs returns the node's operands.
func (n *Node) Inputs() []*Node { return slices.Clone(n.inputs) }

// Consumers returns the nodes that have this one as an operand, each once.
func (n *Node) Consumers() []*Node {
	s := n.home("Consumers").store
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Clone(n.consumers)
}

// Source returns the line of the program that made the node.
func (n *Node) Source() (file string, line int) { return n.site.File, n.site.Line }

// refuse returns the error with which an operation turns its operands down.
func refuse(op string, operands []*Node, format string, args ...any) *tensor.Error {
	e := fault.New(op, format, args...)
	for _, n := range operands {
		e = fault.With(e, n.shape)
	}
	return e
}
