package operators

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/onnx/internal/wire"
	"github.com/adjoint-go/adjoint/tensor"
)

// Node hands out a node's attributes, and notes which were asked for: any other is not supported.
type Node struct {
	wire.Node
	Opset    int
	Producer string
	// Refuse is told of each thing that is not supported.
	Refuse func(what string)
	// Decode returns a stored tensor, or nil if it has refused it.
	Decode func(*wire.Tensor) (T, error)

	asked []string
	err   error
	bound Bound
}

// Finish refuses the attributes that nothing asked for, and returns the first mistake in the others.
func (n *Node) Finish() error {
	for _, a := range n.Attributes {
		if !slices.Contains(n.asked, a.Name) {
			n.Refuse(fmt.Sprintf("attribute %q of %s", a.Name, n.Op))
		}
	}
	n.Attributes = nil // they hold on to the file's memory
	return n.err
}

// Require notes a mistake in the node unless a condition holds.
func (n *Node) Require(condition bool, format string, args ...any) {
	if !condition && n.err == nil {
		n.err = fmt.Errorf(format, args...)
	}
}

func (n *Node) has(input int) bool { return input < len(n.Inputs) && n.Inputs[input] != "" }

// FromPyTorch reports whether the node is meant to do what PyTorch and ONNX Runtime do, where the standard differs from both.
func (n *Node) FromPyTorch() bool { return n.Producer == "pytorch" }

// wanted counts the outputs up to the last that has a name.
func (n *Node) wanted() int {
	count := len(n.Outputs)
	for count > 0 && n.Outputs[count-1] == "" {
		count--
	}
	return count
}

// Attribute returns one of a name and any of some kinds, or nil.
func (n *Node) Attribute(name string, kinds ...wire.AttributeKind) *wire.Attribute {
	n.asked = append(n.asked, name)
	for _, a := range n.Attributes {
		if a.Name != name {
			continue
		}
		if len(kinds) == 0 || slices.Contains(kinds, a.Kind) {
			return a
		}
		n.Require(false, "its attribute %q is of the wrong type", name)
	}
	return nil
}

// Ignore accepts attributes that make no difference here.
func (n *Node) Ignore(names ...string) { n.asked = append(n.asked, names...) }

// Int returns an attribute, or a default.
func (n *Node) Int(name string, otherwise int) int {
	if a := n.Attribute(name, wire.IntKind); a != nil {
		return clamped(a.Int)
	}
	return otherwise
}

// NeededInt returns an attribute that has no default.
func (n *Node) NeededInt(name string) int {
	n.Require(n.Attribute(name) != nil, "its attribute %q is missing", name)
	return n.Int(name, 0)
}

// Flag returns an attribute that is 0 or 1, or a default.
func (n *Node) Flag(name string, otherwise int) bool { return n.Int(name, otherwise) != 0 }

// Ints returns an attribute, or nil.
func (n *Node) Ints(name string) (list []int) {
	if a := n.Attribute(name, wire.IntsKind); a != nil {
		for _, v := range a.Ints {
			list = append(list, clamped(v))
		}
	}
	return list
}

// mostSteps bounds the attributes that sizes are computed from, so that those cannot overflow.
const mostSteps = 1 << 24

// count returns an attribute that must be positive. A default of 0 means that there is none.
func (n *Node) count(name string, otherwise int) int {
	v := n.Int(name, otherwise)
	n.Require(v > 0 && v <= mostSteps, "its attribute %q must be from 1 to %d", name, mostSteps)
	return v
}

// counts returns a list whose members have a least value.
func (n *Node) counts(name string, least int) []int {
	list := n.Ints(name)
	for _, v := range list {
		n.Require(v >= least && v <= mostSteps, "its attribute %q must hold numbers from %d to %d", name, least, mostSteps)
	}
	return list
}

// float has a float32 default, as the standard has.
func (n *Node) float(name string, otherwise float32) float64 {
	if a := n.Attribute(name, wire.FloatKind); a != nil {
		return float64(a.Float)
	}
	return float64(otherwise)
}

func (n *Node) floats(name string) []float32 {
	if a := n.Attribute(name, wire.FloatsKind); a != nil {
		return a.Floats
	}
	return nil
}

func (n *Node) text(name string) string {
	if a := n.Attribute(name, wire.StringKind); a != nil {
		return a.String
	}
	return ""
}

// choice returns an attribute that is one of some words. The first is the default.
func (n *Node) choice(name string, words ...string) string {
	word := cmp.Or(n.text(name), words[0])
	if !slices.Contains(words, word) {
		n.Refuse(fmt.Sprintf("%s %q of %s", name, word, n.Op))
		return words[0]
	}
	return word
}

// dtype returns the one that an attribute names, or a default.
func (n *Node) dtype(name string, otherwise tensor.DType) tensor.DType {
	stated := wire.DataType(min(uint(n.Int(name, 0)), 1<<30))
	if stated != 0 && stated.DType() == 0 {
		n.Refuse("dtype " + stated.String())
	}
	return cmp.Or(stated.DType(), otherwise)
}

// asTensor returns an attribute that holds numbers in any form, or nil.
func (n *Node) asTensor(name string) T {
	a := n.Attribute(name, wire.FloatKind, wire.IntKind, wire.FloatsKind, wire.IntsKind, wire.TensorKind, wire.SparseKind)
	switch {
	case a == nil:
		return nil
	case a.Kind == wire.FloatKind:
		return tensor.Scalar(a.Float)
	case a.Kind == wire.IntKind:
		return tensor.Scalar(a.Int)
	case a.Kind == wire.FloatsKind:
		return tensor.FromSlice(a.Floats)
	case a.Kind == wire.IntsKind:
		return tensor.FromSlice(a.Ints)
	case a.Tensor == nil:
		n.Require(false, "its attribute %q holds no tensor", name)
		return nil
	}
	t, err := n.Decode(a.Tensor)
	n.Require(err == nil, "its attribute %q: %w", name, err)
	return t
}

// Constant returns the value of a Constant node, or nil if that is not supported.
func (n *Node) Constant() (t T) {
	for _, name := range []string{"value", "sparse_value", "value_float", "value_floats", "value_int", "value_ints"} {
		t = cmp.Or(n.asTensor(name), t)
	}
	n.Require(len(n.Attributes) == 1, "it must have one attribute")
	return t
}

// seeded returns what gives a pass the node's random numbers. With a seed they are a stream of its own.
func (n *Node) seeded() func(*nn.Pass) *nn.Pass {
	var own *tensor.Generator
	if a := n.Attribute("seed", wire.FloatKind, wire.IntKind); a != nil {
		own = tensor.NewGenerator(uint64(a.Int + int64(a.Float)))
	}
	n.bound.Random = true
	return func(p *nn.Pass) *nn.Pass { return p.WithGenerator(own) }
}
