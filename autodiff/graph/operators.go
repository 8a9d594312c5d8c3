package graph

import (
	"fmt"
	"slices"
	"strings"

	"github.com/adjoint-go/adjoint/internal/core/formula"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/tensor"
)

// derive adds an operation whose shape is known. A trial on single elements finds its dtype, and
// lets the tensor operation refuse what it does not take.
func (n *Node) derive(node *Node) *Node {
	samples := make([]array, len(node.inputs))
	for i, input := range node.inputs {
		samples[i] = input.spec.Ones(slices.Repeat([]int{1}, input.Rank())...)
	}
	node.spec = node.compute(samples...).Spec()
	return n.view.add(node)
}

func (n *Node) unary(op string, f func(array) array) *Node {
	n.home(op)
	return n.derive(&Node{op: op, inputs: []*Node{n}, shape: n.shape, compute: func(in ...array) array { return f(in[0]) }})
}

// binary describes an operator with two operands.
type binary struct {
	op, symbol string
	level      formula.Level
	apply      func(x, y array) array
}

func (n *Node) elementwise(b binary, y any) *Node { return n.binary(b, broadcastShape, y) }

func (n *Node) binary(b binary, rule func(a, b []int) ([]int, error), y any) *Node {
	fractions := tensor.Float32
	if b.level == formula.Comparison { // Float32 would round large integers
		fractions = tensor.Float64
	}
	inputs := []*Node{n, n.operand(b.op, y, fractions)}
	shape, err := rule(n.shape, inputs[1].shape)
	if err != nil {
		panic(refuse(b.op, inputs, "%w", err))
	}
	// Go values that n's dtype cannot hold widen it, where a tensor of rank 0 would wrap.
	dtype := n.spec.DType
	if _, isTensor := y.(array); !isTensor && inputs[1].kind == literal {
		dtype = raw.Promote(dtype, inputs[1].spec.DType)
	}
	return n.derive(&Node{
		op: b.op, inputs: inputs, shape: shape,
		compute: func(in ...array) array { return b.apply(in[0].Cast(dtype), in[1]) },
		write:   func(in ...formula.Formula) formula.Formula { return formula.Infix(in[0], b.symbol, b.level, in[1]) },
	})
}

// Add returns n + y. Here and in every operator, y is a node, a tensor or Go values. Go values adopt
// n's dtype, unless it cannot hold them, as with 0.5 and Int32; then both are promoted.
func (n *Node) Add(y any) *Node { return n.elementwise(binary{"add", "+", formula.Sum, array.Add}, y) }

// Sub returns n - y.
func (n *Node) Sub(y any) *Node {
	return n.elementwise(binary{"sub", "-", formula.Sum, array.Sub}, y)
}

// Mul returns n · y, element by element.
func (n *Node) Mul(y any) *Node {
	return n.elementwise(binary{"mul", "*", formula.Product, array.Mul}, y)
}

// Div returns n / y. Integers divide as floats.
func (n *Node) Div(y any) *Node {
	return n.elementwise(binary{"div", "/", formula.Product, array.Div}, y)
}

// Mod returns the remainder of n / y, with the sign of y.
func (n *Node) Mod(y any) *Node {
	return n.elementwise(binary{"mod", "%", formula.Product, array.Mod}, y)
}

// Pow returns n to the power y.
func (n *Node) Pow(y any) *Node {
	return n.elementwise(binary{"pow", "^", formula.Power, array.Pow}, y)
}

// Eq returns n = y as Bool.
func (n *Node) Eq(y any) *Node {
	return n.elementwise(binary{"equal", "==", formula.Comparison, array.Eq}, y)
}

// Ne returns n ≠ y as Bool.
func (n *Node) Ne(y any) *Node {
	return n.elementwise(binary{"not_equal", "!=", formula.Comparison, array.Ne}, y)
}

// Lt returns n < y as Bool.
func (n *Node) Lt(y any) *Node {
	return n.elementwise(binary{"less", "<", formula.Comparison, array.Lt}, y)
}

// Le returns n ≤ y as Bool.
func (n *Node) Le(y any) *Node {
	return n.elementwise(binary{"less_equal", "<=", formula.Comparison, array.Le}, y)
}

// Gt returns n > y as Bool.
func (n *Node) Gt(y any) *Node {
	return n.elementwise(binary{"greater", ">", formula.Comparison, array.Gt}, y)
}

// Ge returns n ≥ y as Bool.
func (n *Node) Ge(y any) *Node {
	return n.elementwise(binary{"greater_equal", ">=", formula.Comparison, array.Ge}, y)
}

// And returns where both n and y are nonzero, as Bool.
func (n *Node) And(y any) *Node {
	return n.elementwise(binary{"logical_and", "&&", formula.Logic, array.And}, y)
}

// Ceil returns the least whole number not below each element.
func (n *Node) Ceil() *Node { return n.unary("ceil", array.Ceil) }

// Floor returns the greatest whole number not above each element.
func (n *Node) Floor() *Node { return n.unary("floor", array.Floor) }

// Round returns the nearest whole number, with halves to even.
func (n *Node) Round() *Node { return n.unary("round", array.Round) }

// Log returns the natural logarithm.
func (n *Node) Log() *Node { return n.unary("log", array.Log) }

// Neg returns -n.
func (n *Node) Neg() *Node {
	n.home("negate")
	return n.derive(&Node{
		op: "negate", inputs: []*Node{n}, shape: n.shape,
		compute: func(in ...array) array { return in[0].Neg() },
		write:   func(in ...formula.Formula) formula.Formula { return formula.Negative(in[0]) },
	})
}

// IsZero returns where the elements are zero, as Bool.
func (n *Node) IsZero() *Node { return n.unary("is_zero", array.Not) }

// Cast converts the elements, as a tensor's Cast does.
func (n *Node) Cast(dtype tensor.DType) *Node {
	return n.unary("cast", func(x array) array { return x.Cast(dtype) })
}

// MatMul returns the matrix product, as a tensor's MatMul does.
func (n *Node) MatMul(y any) *Node {
	return n.binary(binary{"matmul", "@", formula.Product, array.MatMul}, productShape, y)
}

// Dot is MatMul with a vector or a matrix, so two vectors give their inner product. A scalar scales.
func (n *Node) Dot(y any) *Node {
	return n.binary(binary{"dot", "·", formula.Product, func(x, y array) array {
		if x.Rank() == 0 || y.Rank() == 0 {
			return x.Mul(y)
		}
		return x.MatMul(y)
	}}, dotShape, y)
}

// Reduction is a way to combine elements.
type Reduction uint8

// The reductions.
const (
	Sum Reduction = iota
	Mean
	Prod
	Max
	Min
)

var reductions = [...]struct {
	op    string
	apply func(array, ...int) array
}{Sum: {"sum", array.Sum}, Mean: {"mean", array.Mean}, Prod: {"prod", array.Prod}, Max: {"max", array.Max}, Min: {"min", array.Min}}

// Reduce combines the elements along dims, which it drops. No dims means all.
func (n *Node) Reduce(r Reduction, dims ...int) *Node {
	if n.home("Reduce"); int(r) >= len(reductions) {
		panic(refuse("Reduce", nil, "%d is not a reduction", r))
	}
	dims = slices.Clone(dims)
	return n.derive(&Node{
		op: reductions[r].op, inputs: []*Node{n}, shape: reducedShape(n.shape, dims),
		compute: func(in ...array) array { return reductions[r].apply(in[0], dims...) },
		write:   callWith(reductions[r].op, dims),
	})
}

// Reshape returns the elements, in row-major order, in another shape. One size may be Open, to be worked out.
func (n *Node) Reshape(dims ...int) *Node {
	g := n.home("reshape")
	dims = slices.Clone(dims)
	shape, err := reshapedShape(n.shape, dims)
	if err != nil {
		panic(refuse("reshape", []*Node{n}, "%w", err))
	}
	return g.add(&Node{
		op: "reshape", inputs: []*Node{n}, shape: shape, spec: n.spec,
		compute: func(in ...array) array { return in[0].Reshape(dims...) },
		write:   callWith("reshape", dims),
	})
}

// Index picks one position on each of the leading dims, and drops them. A negative one counts from the end.
func (n *Node) Index(indices ...int) *Node {
	g := n.home("index")
	if len(indices) > n.Rank() {
		panic(refuse("index", []*Node{n}, "there are %d indices for rank %d", len(indices), n.Rank()))
	}
	indices = slices.Clone(indices)
	for axis, i := range indices {
		if size := n.shape[axis]; size != Open && (i < -size || i >= size) {
			panic(refuse("index", []*Node{n}, "index %d is out of range for dim %d of size %d", i, axis, size))
		}
	}
	return g.add(&Node{
		op: "index", inputs: []*Node{n}, shape: n.shape[len(indices):], spec: n.spec,
		compute: func(in ...array) array {
			x := in[0]
			for _, i := range indices {
				x = x.Select(0, i)
			}
			return x
		},
		write: func(in ...formula.Formula) formula.Formula { return formula.Postfix(in[0], listed(indices)) },
	})
}

// First is Index(0).
func (n *Node) First() *Node { return n.Index(0) }

func listed(numbers []int) string { return strings.ReplaceAll(fmt.Sprint(numbers), " ", ", ") }

// callWith writes a call whose last argument is a list, unless that is empty.
func callWith(op string, numbers []int) func(...formula.Formula) formula.Formula {
	if len(numbers) == 0 {
		return nil
	}
	return func(in ...formula.Formula) formula.Formula {
		return formula.Call(op, in[0], formula.Atom(listed(numbers)))
	}
}
