package graph

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/format/array"
	"github.com/adjoint-go/adjoint/nn/onnx/internal/operators"
	"github.com/adjoint-go/adjoint/nn/onnx/internal/wire"
	"github.com/adjoint-go/adjoint/tensor"
)

// The limits of a model.
const (
	// NewestOpset is the last version of the default domain whose operators are known.
	NewestOpset = 26
	// MaxSize bounds the nodes with their inputs, outputs and attributes, counted anew for each call of a function.
	MaxSize = 1 << 22
	// MaxDepth bounds graphs and function calls within each other.
	MaxDepth = 64
	// maxDetour bounds a chain of nodes of which each comes before the one that it reads from.
	maxDetour = 1 << 14
)

// Unsupported is the error that lists all that a model needs and this package lacks.
type Unsupported []string

func (u Unsupported) Error() string { return "not supported: " + strings.Join(u, "; ") }

// Is makes it an errors.ErrUnsupported.
func (Unsupported) Is(target error) bool { return target == errors.ErrUnsupported }

type builder struct {
	model     *Model
	file      *wire.Model
	budget    *array.Budget
	functions map[functionName]*wire.Function
	decoded   map[*wire.Tensor]*tensor.Tensor
	constants []*value
	refused   map[string]bool

	size, detour int
}

type functionName struct{ domain, name, overload string }

// scope is the names of a graph, or of one call of a function.
type scope struct {
	*builder
	graph   *graph // where its nodes go
	parent  *scope
	values  map[string]*value
	pending map[string]*wire.Node // by the names of their outputs
	depth   int

	opset     int64                      // of the default domain
	arguments map[string]*wire.Attribute // nil outside a function
	leftOut   map[string]bool            // the inputs of that function which its caller did not give
}

// Build checks a model and prepares it.
func Build(file *wire.Model, budget *array.Budget) (m *Model, err error) {
	defer fault.Recover(&err)
	m = &Model{Outputs: file.Graph.Outputs, Members: map[string]any{}, Operators: map[string]int{}}
	b := &builder{
		model: m, file: file, budget: budget,
		functions: map[functionName]*wire.Function{}, decoded: map[*wire.Tensor]*tensor.Tensor{}, refused: map[string]bool{},
	}
	for _, f := range file.Functions {
		b.functions[functionName{f.Domain, f.Name, f.Overload}] = f
	}
	m.Inputs = withoutInitializers(file.Graph)
	for _, v := range slices.Concat(m.Inputs, m.Outputs) {
		b.checkType(v)
	}
	m.main, err = (&scope{builder: b, opset: defaultOpset(file.Opsets)}).body(file.Graph)
	switch {
	case len(b.refused) > 0: // other errors may only follow from these
		return nil, Unsupported(slices.Sorted(maps.Keys(b.refused)))
	case err != nil:
		return nil, err
	case len(m.Outputs) == 0:
		return nil, errors.New("its graph has no outputs")
	}
	for i, v := range m.main.inputs {
		v.known = isOneInteger(m.Inputs[i].Type)
	}
	b.findWeights()
	m.main.plan()
	return m, nil
}

func defaultOpset(opsets []wire.Opset) (version int64) {
	for _, opset := range opsets {
		if opset.Domain == "" {
			version = max(version, opset.Version)
		}
	}
	return version
}

func withoutInitializers(g *wire.Graph) []wire.Value {
	stored := map[string]bool{}
	for _, t := range g.Initializers {
		stored[t.Name] = true
	}
	return slices.DeleteFunc(slices.Clone(g.Inputs), func(v wire.Value) bool { return stored[v.Name] })
}

func isOneInteger(t *wire.Type) bool {
	return t != nil && t.Ranked && !t.Element.DType().IsFloat() && !slices.ContainsFunc(t.Shape, func(d wire.Dim) bool { return d.Size != 1 })
}

func (b *builder) refuse(what string) { b.refused[what] = true }

func (b *builder) grow(by int) error {
	if b.size += by; b.size > MaxSize {
		return fmt.Errorf("its nodes with their inputs, outputs and attributes exceed the limit of %d", MaxSize)
	}
	return nil
}

func (b *builder) checkType(v wire.Value) {
	t := v.Type
	if t != nil && t.Class == wire.OptionalClass {
		t = t.Inner
	}
	switch {
	case t == nil:
	case t.Class != wire.TensorClass:
		b.refuse("inputs and outputs that are not tensors")
	case t.Element != 0 && t.Element.DType() == 0:
		b.refuse("dtype " + t.Element.String())
	}
}

func (b *builder) decode(stored *wire.Tensor) (t *tensor.Tensor, err error) {
	if stored.Type.DType() == 0 {
		b.refuse("dtype " + stored.Type.String())
		return nil, nil
	}
	if t = b.decoded[stored]; t == nil {
		t, err = stored.Decode(b.budget)
		b.decoded[stored] = t
	}
	return t, err
}

func (s *scope) inner(g *graph, parent *scope) (*scope, error) {
	if s.depth >= MaxDepth {
		return nil, fmt.Errorf("graphs and functions nest deeper than the limit of %d", MaxDepth)
	}
	inner := *s
	inner.graph, inner.parent, inner.depth = g, parent, s.depth+1
	inner.values, inner.pending = map[string]*value{}, map[string]*wire.Node{}
	return &inner, nil
}

// body builds a graph that can see the scope's names.
func (s *scope) body(stored *wire.Graph) (*graph, error) {
	g := &graph{declared: stored.Outputs}
	s, err := s.inner(g, s)
	if err != nil {
		return nil, err
	}
	s.size += len(stored.Initializers) + len(stored.Inputs) + len(stored.Outputs)
	for _, t := range stored.Initializers {
		decoded, err := s.decode(t)
		if err != nil {
			return nil, fmt.Errorf("initializer %q: %w", t.Name, err)
		}
		s.values[t.Name] = s.newConstant(t.Name, decoded, initializer)
	}
	for _, declared := range withoutInitializers(stored) {
		v := s.newValue(declared.Name, nil)
		v.boxed = declared.Type != nil && declared.Type.Class != wire.TensorClass
		if err := s.define(declared.Name, v); err != nil {
			return nil, err
		}
		g.inputs = append(g.inputs, v)
	}
	if err := s.addAll(stored.Nodes); err != nil {
		return nil, err
	}
	for _, declared := range stored.Outputs {
		v, err := s.find(declared.Name)
		if err != nil {
			return nil, err
		}
		g.outputs = append(g.outputs, v)
	}
	return g, nil
}

func (s *scope) newValue(name string, producer *node) *value {
	s.model.slots++
	return &value{name: name, graph: s.graph, producer: producer, slot: s.model.slots - 1}
}

func (s *scope) newConstant(name string, t *tensor.Tensor, from source) *value {
	v := &value{name: name, constant: func() *tensor.Tensor { return t }}
	if s.arguments == nil {
		v.storedIn = from
	}
	s.constants = append(s.constants, v)
	return v
}

func (s *scope) define(name string, v *value) error {
	if name != "" && s.values[name] != nil {
		return fmt.Errorf("two values are named %q", name)
	}
	s.values[name] = v
	return nil
}

// find returns the value of a name. If its node comes later in the file, that is added first.
func (s *scope) find(name string) (*value, error) {
	for ; s != nil && name != ""; s = s.parent {
		if n := s.pending[name]; n != nil {
			if s.detour++; s.detour > maxDetour {
				return nil, errors.New("its nodes are not in order")
			}
			if err := s.add(n); err != nil {
				return nil, err
			}
			s.detour--
		}
		if v := s.values[name]; v != nil {
			return v, nil
		}
	}
	return nil, fmt.Errorf("no input, initializer or earlier node gives the value %q", name)
}

func (s *scope) addAll(nodes []*wire.Node) error {
	for _, n := range nodes {
		if err := s.grow(1 + len(n.Inputs) + len(n.Outputs) + len(n.Attributes)); err != nil {
			return err
		}
		for _, name := range n.Outputs {
			if name != "" && s.pending[name] != nil {
				return fmt.Errorf("two values are named %q", name)
			}
			s.pending[name] = n
		}
	}
	for _, n := range nodes {
		if slices.ContainsFunc(n.Outputs, func(name string) bool { return name != "" && s.pending[name] == n }) {
			if err := s.add(n); err != nil {
				return err
			}
		}
	}
	return nil
}

// nodeError is a mistake in one node.
type nodeError struct{ error }

func (s *scope) add(stored *wire.Node) error {
	if err := s.grow(0); err != nil {
		return err
	}
	for _, name := range stored.Outputs {
		delete(s.pending, name)
	}
	n := &node{label: fmt.Sprintf("%s node %q", stored.Op, cmp.Or(stored.Name, cmp.Or(stored.Outputs...)))}
	err := s.fill(n, stored)
	for i, name := range stored.Outputs {
		if err == nil && name != "" {
			err = s.define(name, n.out[i])
		}
	}
	if err != nil && !errors.As(err, new(nodeError)) {
		return nodeError{fmt.Errorf("%s: %w", n.label, err)}
	}
	return err
}

// fill sets the node's outputs, and adds it to the graph if it has work to do.
func (s *scope) fill(n *node, stored *wire.Node) (err error) {
	attributes := s.attributesOf(stored)
	n.in, attributes.Inputs = make([]*value, len(stored.Inputs)), slices.Clone(stored.Inputs)
	for i, name := range stored.Inputs {
		if name == "" || s.leftOut[name] {
			attributes.Inputs[i] = ""
		} else if n.in[i], err = s.find(name); err != nil {
			return err
		}
	}
	if f := s.functions[functionName{stored.Domain, stored.Op, stored.Overload}]; f != nil {
		return s.call(f, n, attributes)
	}
	s.model.Operators[stored.Op]++
	switch isDefault := stored.Domain == ""; {
	case isDefault && (stored.Op == "Constant" || stored.Op == "Identity"):
		return s.alias(n, attributes)
	case isDefault && controls[stored.Op] != nil:
		s.newOutputs(n, stored)
		err = controls[stored.Op](s, n, attributes)
		err = cmp.Or(attributes.Finish(), err)
	case operators.Exists(qualified(stored)):
		s.newOutputs(n, stored)
		attributes.Op = qualified(stored)
		err = s.bind(n, attributes)
	default:
		s.newOutputs(n, stored)
		s.refuse("operator " + qualified(stored))
	}
	s.graph.nodes = append(s.graph.nodes, n)
	return err
}

func qualified(n *wire.Node) string { return strings.TrimPrefix(n.Domain+"."+n.Op, ".") }

func (s *scope) newOutputs(n *node, stored *wire.Node) {
	n.out = make([]*value, len(stored.Outputs))
	for i, name := range stored.Outputs {
		if name != "" {
			n.out[i] = s.newValue(name, n)
		}
	}
}

// attributesOf puts the arguments of the function around a node in the place of references to them.
func (s *scope) attributesOf(stored *wire.Node) *operators.Node {
	n := &operators.Node{Node: *stored, Producer: s.file.Producer, Refuse: s.refuse, Decode: s.decode}
	n.Attributes = nil
	for _, a := range stored.Attributes {
		if a.Reference == "" {
			n.Attributes = append(n.Attributes, a)
		} else if argument := s.arguments[a.Reference]; argument != nil {
			renamed := *argument
			renamed.Name = a.Name
			n.Attributes = append(n.Attributes, &renamed)
		}
	}
	for _, a := range n.Attributes {
		if s.arguments != nil { // each call of a function copies its lists
			s.size += len(a.Ints) + len(a.Floats) + len(a.Strings)
		}
	}
	if n.Opset = int(min(s.opset, NewestOpset)); stored.Domain == "" && (s.opset < 1 || s.opset > NewestOpset) {
		s.refuse(fmt.Sprintf("opset %d, which is not from 1 to %d", s.opset, NewestOpset))
	}
	return n
}

// alias handles the two operators that compute nothing.
func (s *scope) alias(n *node, attributes *operators.Node) error {
	if len(attributes.Outputs) != 1 {
		return errors.New("it must have one output")
	}
	switch name := attributes.Outputs[0]; {
	case attributes.Op == "Constant":
		n.out = []*value{s.newConstant(name, attributes.Constant(), constantNode)}
	case len(n.in) != 1 || n.in[0] == nil:
		return errors.New("it must have one input")
	case attributes.FromPyTorch() && isStoredVector(n.in[0]):
		// PyTorch stores equal weights once, such as the zeros of new biases. They must still train apart.
		vector := n.in[0].constant()
		if err := s.budget.Spend(int64(vector.NumElements() * vector.DType().Size())); err != nil {
			return err
		}
		n.out = []*value{s.newConstant(name, vector, initializer)}
	default:
		n.out = n.in
	}
	return attributes.Finish()
}

func isStoredVector(v *value) bool {
	return v.storedIn == initializer && v.constant() != nil && v.constant().Rank() == 1
}

func (s *scope) bind(n *node, attributes *operators.Node) (err error) {
	if n.op, err = operators.Bind(attributes); err != nil {
		return err
	}
	n.inputs = n.op.Inputs
	n.in = append(n.in, make([]*value, len(n.inputs)-len(n.in))...)
	for i, input := range n.inputs {
		if input.Given != nil {
			n.in[i] = s.newConstant(input.Name, input.Given, elsewhere)
		}
	}
	return nil
}

// call puts a function's nodes in the place of one that calls it.
func (s *scope) call(f *wire.Function, n *node, caller *operators.Node) error {
	if len(n.in) > len(f.Inputs) || len(caller.Outputs) > len(f.Outputs) {
		return errors.New("it has more inputs or outputs than its function")
	}
	s, err := s.inner(s.graph, nil)
	if err != nil {
		return err
	}
	s.size += len(f.Inputs) + len(f.Defaults) + len(f.Opsets)
	s.opset, s.arguments, s.leftOut = cmp.Or(defaultOpset(f.Opsets), s.opset), map[string]*wire.Attribute{}, map[string]bool{}
	for _, a := range slices.Concat(f.Defaults, caller.Attributes) {
		if s.arguments[a.Name] = a; a.Graph != nil {
			s.refuse("a graph as the attribute of a function")
		}
	}
	for i, name := range f.Inputs {
		if s.leftOut[name] = i >= len(n.in) || n.in[i] == nil; !s.leftOut[name] {
			s.values[name] = n.in[i]
		}
	}
	if err := s.addAll(f.Nodes); err != nil {
		return err
	}
	for _, name := range f.Outputs[:len(caller.Outputs)] {
		v, err := s.find(name)
		if err != nil {
			return err
		}
		n.out = append(n.out, v)
	}
	return nil
}
