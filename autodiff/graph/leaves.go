package graph

import (
	"cmp"
	"errors"
	"slices"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/tensor"
)

// Open stands in a shape for a size that is known only at Eval.
const Open = -1

// Option is a setting of a new node.
type Option func(*settings)

type settings struct {
	name  string
	shape []int // nil unless given
	spec  tensor.Spec
}

// Name asks for a name. If it is taken, the node gets the first free suffix.
func Name(name string) Option { return func(s *settings) { s.name = name } }

// Shape sets the shape. A scalar value fills it, and a list is reshaped to it.
func Shape(dims ...int) Option {
	dims = append([]int{}, dims...)
	return func(s *settings) { s.shape = dims }
}

// DType sets the element type, to which a value is cast.
func DType(dtype tensor.DType) Option { return func(s *settings) { s.spec.DType = dtype } }

// WithSpec sets the backend and the device, and the dtype if the Spec has one.
func WithSpec(spec tensor.Spec) Option {
	return func(s *settings) {
		dtype := cmp.Or(spec.DType, s.spec.DType)
		s.spec = spec
		s.spec.DType = dtype
	}
}

func configure(opts []Option) (s settings) {
	for _, opt := range opts {
		if opt != nil {
			opt(&s)
		}
	}
	return s
}

// Constant makes a constant in the default graph.
func Constant(value any, opts ...Option) *Node { return Default().Constant(value, opts...) }

// Variable makes a variable in the default graph.
func Variable(value any, opts ...Option) *Node { return Default().Variable(value, opts...) }

// Placeholder makes a placeholder in the default graph.
func Placeholder(opts ...Option) *Node { return Default().Placeholder(opts...) }

// Constant makes a node of a tensor, or of a Go number or bool, or nested slices of them. Unless a
// dtype is given, a tensor keeps its own, floats are Float32, and integers are Int32 if that holds
// them and Int64 if not.
func (g *Graph) Constant(value any, opts ...Option) *Node {
	s := configure(opts)
	return g.add(holding(constant, "Const", s.name, s.initial("Constant", value)))
}

// Variable makes a node that starts as Constant would, and that Assign changes.
func (g *Graph) Variable(value any, opts ...Option) *Node {
	s := configure(opts)
	return g.add(holding(variable, "Variable", s.name, s.initial("Variable", value)))
}

// Variable evaluates n now, without feeds, and makes a variable that starts at its value.
func (n *Node) Variable(opts ...Option) *Node {
	value, err := n.Eval()
	if err != nil {
		panic(err)
	}
	return n.view.Variable(value, opts...)
}

// Placeholder makes a node whose value is fed to each Eval. It is a Float32 scalar unless the
// options say otherwise, and any of its sizes may be Open.
func (g *Graph) Placeholder(opts ...Option) *Node {
	s := configure(opts)
	checkShape("Placeholder", s.shape)
	return g.add(&Node{kind: placeholder, op: "Placeholder", given: s.name, shape: s.shape, spec: s.spec.Zeros().Spec()})
}

func holding(k kind, op, name string, value array) *Node {
	return &Node{kind: k, op: op, given: name, value: value.Detach(), shape: value.Shape(), spec: value.Spec()}
}

// initial converts the value of a constant or a variable.
func (s settings) initial(op string, value any) array {
	t, isTensor := read(op, value)
	switch dtype := s.spec.DType; {
	case isTensor:
	case dtype == 0:
		s.spec.DType = detect(t)
	case dtype.IsInteger() && !holds(dtype, t.Trunc()):
		panic(fault.New(op, "a value does not fit %s", dtype))
	}
	if t = t.To(s.spec); s.shape == nil {
		return t
	}
	size, err := raw.Count(s.shape)
	switch {
	case err != nil:
		panic(fault.With(fault.New(op, "%w", err), s.shape))
	case t.Rank() == 0:
		return t.Expand(s.shape...)
	case size != t.NumElements():
		panic(fault.With(fault.New(op, "the shape takes %d elements, and the value has %d", size, t.NumElements()), s.shape))
	}
	return t.Reshape(s.shape...)
}

// read returns a tensor as it is, and Go values in a dtype that keeps all their digits.
func read(op string, value any) (t array, isTensor bool) {
	if t, ok := value.(array); ok {
		return t, true
	}
	t, err := tensor.New(value)
	if err != nil {
		panic(fault.New(op, "%w", errors.Unwrap(err)))
	}
	return t, false
}

func detect(t array) tensor.DType {
	switch dtype := t.DType(); {
	case dtype.IsFloat():
		return tensor.Float32
	case dtype == tensor.Bool:
		return dtype
	case holds(tensor.Int32, t):
		return tensor.Int32
	}
	return tensor.Int64
}

// holds reports whether a cast to dtype changes t's elements by no more than a float's rounding.
func holds(dtype tensor.DType, t array) bool {
	if dtype.IsFloat() || raw.Promote(dtype, t.DType()) == dtype {
		return true
	}
	return !slices.ContainsFunc(tensor.Values[float64](t), func(v float64) bool { return !raw.Holds(dtype, v) })
}

// operand returns y as an input of an operation on n. Go values adopt n's dtype if it holds them.
// Fractions that it cannot hold take the given float type.
func (n *Node) operand(op string, y any, fractions tensor.DType) *Node {
	g := n.home(op)
	if node, ok := y.(*Node); ok {
		g.own(op, node)
		return node
	}
	t, isTensor := read(op, y)
	if !isTensor {
		spec := n.spec
		switch {
		case holds(spec.DType, t) && spec.DType != tensor.Bool:
		case t.DType().IsFloat():
			spec.DType = fractions
		default:
			spec.DType = raw.Promote(spec.DType, detect(t))
		}
		t = t.To(spec)
	}
	return holding(literal, "Const", "literal", t)
}

// conform converts a value that is fed or assigned to n.
func (n *Node) conform(op string, t array) array {
	if !compatible(n.shape, t.Shape()) {
		panic(fault.With(fault.New(op, "the value does not have the shape of %s", n.name), t.Shape(), n.shape))
	}
	if !holds(n.spec.DType, t) {
		panic(fault.New(op, "a value does not fit %s, the dtype of %s", n.spec.DType, n.name))
	}
	return t.To(n.spec)
}

// Assign returns a node that gives y, and whose Eval stores that in n, a variable. Assignments take
// effect together when an Eval succeeds, so all nodes within it see the old values.
func (n *Node) Assign(y any) *Node {
	const op = "Assign"
	value := n.operand(op, y, tensor.Float64)
	switch {
	case n.kind != variable:
		panic(refuse(op, nil, "%s is not a variable", n.name))
	case !compatible(n.shape, value.shape):
		panic(refuse(op, []*Node{n, value}, "the value does not have the shape of %s", n.name))
	}
	return n.view.add(&Node{
		kind: assignment, op: "assign", target: n, inputs: []*Node{n, value}, shape: n.shape, spec: n.spec,
		compute: func(in ...array) array { return n.conform(op, in[1]) },
	})
}
