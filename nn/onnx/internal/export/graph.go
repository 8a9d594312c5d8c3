package export

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/nn/onnx/internal/wire"
	"github.com/adjoint-go/adjoint/tensor"
)

// oldestOpset is that of a file, unless one of its operators needs a later one.
const oldestOpset = 20

// graph is a list of ONNX nodes for one set of sizes. Whatever may depend on those sizes is a
// constant, never an attribute, so that the graphs for other sizes differ only in their constants.
type graph struct {
	constants       constants
	nodes           []*node
	inputs, outputs []*value
	opset           int64
	origin          string // of the nodes that are being added
}

type node struct {
	op         string
	in, out    []*value // an input that is left out is nil
	attributes []*wire.Attribute
	origin     string // the operation and the user's line, for messages

	constant *wire.Tensor // of a Constant
	holds    contents
}

// contents says what a constant holds.
type contents uint8

const (
	elements contents = iota
	sizes             // or positions along axes
	newShape          // for Reshape, which can work out one of the sizes
)

// value is an input, a weight or a node's result. Half floats are float32 as soon as they enter a graph.
type value struct {
	graph  *graph
	node   *node
	name   string       // of an input
	weight *wire.Tensor // if it is one
	dtype  raw.DType
	shape  []int // nil unless the recording saw the value

	// What it was made from, for the rules that can use that instead.
	reshaped, expanded *value
	linear             []*value // the rows, the weight and perhaps a bias
}

// constants holds each distinct tensor once for all graphs, so equal ones have equal pointers.
type constants map[string]*wire.Tensor

func (c constants) intern(t *tensor.Tensor) *wire.Tensor {
	stored := must(wire.FromTensor("", t))
	key := fmt.Sprint(stored.Type, stored.Dims, sha256.Sum256(stored.Data))
	if c[key] == nil {
		stored.Data = bytes.Clone(stored.Data)
		c[key] = stored
	}
	return c[key]
}

func must[V any](v V, err error) V {
	if located, ok := errors.AsType[*fault.Error](err); ok {
		panic(located)
	}
	if err != nil {
		panic(refuse("%w", err))
	}
	return v
}

// add appends a node with some results, which have the first input's dtype until they are given another.
func (g *graph) add(op string, results int, in []*value, attributes ...*wire.Attribute) []*value {
	n := &node{op: op, in: in, attributes: attributes, origin: g.origin}
	for range results {
		y := &value{graph: g, node: n}
		if len(in) > 0 {
			y.dtype = in[0].dtype
		}
		n.out = append(n.out, y)
	}
	g.nodes = append(g.nodes, n)
	return n.out
}

// needs raises the opset.
func (g *graph) needs(opset int64) { g.opset = max(g.opset, opset) }

func (g *graph) stored(t *wire.Tensor) *value {
	y := g.add("Constant", 1, nil)[0].of(t.Type.DType())
	y.node.constant = t
	return y
}

func (g *graph) constant(t *tensor.Tensor) *value { return g.stored(g.constants.intern(t)) }

func (g *graph) number(dtype raw.DType, v float64) *value {
	return g.constant(tensor.FromSlice([]float64{v}).Reshape().Cast(dtype))
}

// ints returns an int64 vector of sizes or positions.
func (g *graph) ints(list ...int) *value {
	y := g.constant(tensor.FromSlice(int64s(list), len(list)))
	y.node.holds = sizes
	return y
}

// count returns the int64 vector 0, ..., n-1, for a size as ints gives it.
func (g *graph) count(n *value) *value {
	return g.number(raw.Int64, 0).op("Range", n.reshape(), g.number(raw.Int64, 1))
}

func int64s(list []int) []int64 {
	wide := make([]int64, len(list))
	for i, n := range list {
		wide[i] = int64(n)
	}
	return wide
}

func intAttribute(name string, n int) *wire.Attribute { return wire.Int(name, int64(n)) }

func listAttribute(name string, list ...int) *wire.Attribute { return wire.Ints(name, int64s(list)...) }

func flagAttribute(name string, set bool) *wire.Attribute {
	if set {
		return wire.Int(name, 1)
	}
	return wire.Int(name, 0)
}

// op applies an operator to x and further inputs.
func (x *value) op(op string, others ...*value) *value {
	return x.graph.add(op, 1, append([]*value{x}, others...))[0]
}

// with gives attributes to the node that has just made x.
func (x *value) with(attributes ...*wire.Attribute) *value {
	x.node.attributes = append(x.node.attributes, attributes...)
	return x
}

// of declares the dtype of a new value.
func (x *value) of(dtype raw.DType) *value {
	x.dtype = dtype
	return x
}

func (x *value) cast(dtype raw.DType) *value {
	if x.dtype == dtype {
		return x
	}
	if raw.IsHalf(dtype) && x.node != nil && x.node.op == "Cast" && x.dtype == raw.Float32 && x.node.in[0].dtype == dtype {
		return x.node.in[0]
	}
	return x.op("Cast").with(wire.Int("to", int64(wire.DataTypeOf(dtype)))).of(dtype)
}

// computed is the dtype in which a graph holds another. Many runtimes lack operators for half floats.
func computed(dtype raw.DType) raw.DType {
	if raw.IsHalf(dtype) {
		return raw.Float32
	}
	return dtype
}

// wide returns bools and narrow integers as int32, for which runtimes have arithmetic.
func (x *value) wide() *value { return x.cast(max(x.dtype, raw.Int32)) }

// number returns a constant of x's dtype.
func (x *value) number(v float64) *value { return x.graph.number(x.dtype, v) }

func (x *value) plus(y *value) *value  { return x.op("Add", y) }
func (x *value) minus(y *value) *value { return x.op("Sub", y) }
func (x *value) times(y *value) *value { return x.op("Mul", y) }
func (x *value) over(y *value) *value  { return x.op("Div", y) }
func (x *value) less(y *value) *value  { return x.op("Less", y).of(raw.Bool) }
func (x *value) equal(y *value) *value { return x.op("Equal", y).of(raw.Bool) }

// choose picks from a where the bools x hold, and from b elsewhere.
func (x *value) choose(a, b *value) *value {
	wide := a.wide()
	return x.op("Where", wide, b.wide()).of(wide.dtype).cast(a.dtype)
}

func (x *value) reshape(shape ...int) *value {
	if x.reshaped != nil {
		x = x.reshaped
	}
	if x.shape != nil && slices.Equal(x.shape, shape) {
		return x
	}
	target := x.graph.ints(shape...)
	target.node.holds = newShape
	y := x.op("Reshape", target).with(wire.Int("allowzero", 1))
	y.reshaped = x
	return y
}

func (x *value) expand(shape ...int) *value {
	y := x.op("Expand", x.graph.ints(shape...))
	y.expanded = x
	return y
}

func (x *value) unsqueeze(axes ...int) *value { return x.op("Unsqueeze", x.graph.ints(axes...)) }
func (x *value) squeeze(axes ...int) *value   { return x.op("Squeeze", x.graph.ints(axes...)) }

func (x *value) permute(order ...int) *value {
	return x.op("Transpose").with(listAttribute("perm", order...))
}

func (x *value) gather(axis int, indices *value) *value {
	return x.op("Gather", indices).with(intAttribute("axis", axis))
}

func (x *value) reduce(op string, keep bool, axes ...int) *value {
	return x.op(op, x.graph.ints(axes...)).with(flagAttribute("keepdims", keep))
}

func concat(axis int, parts ...*value) *value {
	if len(parts) == 1 {
		return parts[0]
	}
	return parts[0].op("Concat", parts[1:]...).with(intAttribute("axis", axis))
}
