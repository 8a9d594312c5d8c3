package gorgonia

import (
	"fmt"
	"runtime"
	"slices"
	"sync"

	"gonum.org/v1/gonum/graph"
	"gorgonia.org/gorgonia"
	gotensor "gorgonia.org/tensor"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/tensor"
	"github.com/adjoint-go/adjoint/tensor/interop"
)

// Function returns a gorgonia expression as an operation on tensors, so that a model can move over
// piece by piece. Gorgonia computes both the value and the gradient. Its result is on the first
// input's backend, and misuse panics with a *tensor.Error.
//
// Build gets one node for each input, in a fresh graph, and returns the result; Int64 arrives as Int.
// It is called for the value and again for a gradient, so shapes may vary between calls, but the
// expression must not be random. Weights that are to be trained must be among the inputs. There is no
// second derivative and no forward mode: either is an error. Calls take turns, as gorgonia's graphs
// share global state.
func Function(build func(inputs ...*gorgonia.Node) (*gorgonia.Node, error)) func(inputs ...*tensor.Tensor) *tensor.Tensor {
	if build == nil {
		panic(fault.New(name, "the function is nil"))
	}
	refuseHigher := func(_, _, _ []*tensor.Tensor) []*tensor.Tensor {
		panic(fault.New(name, "an expression has first derivatives in reverse mode only"))
	}
	// The gradient is an operation too, so that differentiating it fails rather than gives zero.
	gradient := autodiff.Custom{Name: name, Forward: builder(build).gradients, Backward: refuseHigher}
	value := autodiff.Custom{
		Name:    name,
		Forward: builder(build).value,
		Backward: func(xs, _, grads []*tensor.Tensor) []*tensor.Tensor {
			return gradient.Apply(slices.Concat(grads, xs)...)
		},
	}
	return func(inputs ...*tensor.Tensor) *tensor.Tensor { return value.Apply(inputs...)[0] }
}

type builder func(inputs ...*gorgonia.Node) (*gorgonia.Node, error)

var graphs sync.Mutex

func (build builder) value(xs ...*tensor.Tensor) []*tensor.Tensor {
	graphs.Lock()
	defer graphs.Unlock()
	defer translatePanic()
	_, output := build.expression(xs)
	y := evaluate(output)[0]
	if output.Shape().TotalSize() == y.NumElements() { // values and nodes can disagree on dims of size 1
		y = y.Reshape(output.Shape()...)
	}
	place := xs[0].Spec()
	place.DType = 0
	return []*tensor.Tensor{y.To(place)}
}

// gradients takes the result's cotangent and then the inputs.
func (build builder) gradients(operands ...*tensor.Tensor) []*tensor.Tensor {
	graphs.Lock()
	defer graphs.Unlock()
	defer translatePanic()
	cotangent, xs := operands[0], operands[1:]
	inputs, output := build.expression(xs)
	reached := map[*gorgonia.Node]bool{}
	markDependencies(output, reached)
	var sources gorgonia.Nodes
	for i, input := range inputs {
		if reached[input] && xs[i].DType().IsFloat() {
			sources = append(sources, input)
		}
	}
	var found []*tensor.Tensor
	if len(sources) > 0 {
		seed := inputNode(output.Graph(), "adjoint cotangent", cotangent)
		nodes, err := gorgonia.Backpropagate(gorgonia.Nodes{output}, gorgonia.Nodes{seed}, sources)
		check(err)
		found = evaluate(nodes...)
	}
	results := make([]*tensor.Tensor, len(xs))
	for i, x := range xs {
		if at := slices.Index(sources, inputs[i]); at >= 0 {
			results[i] = found[at].Reshape(x.Shape()...).To(x.Spec())
		} else {
			results[i] = x.Spec().Zeros(x.Shape()...)
		}
	}
	return results
}

func (build builder) expression(xs []*tensor.Tensor) (inputs gorgonia.Nodes, output *gorgonia.Node) {
	g := gorgonia.NewGraph()
	for i, x := range xs {
		inputs = append(inputs, inputNode(g, fmt.Sprint("adjoint input ", i), x))
	}
	output, err := build(slices.Clone(inputs)...)
	check(err)
	if output == nil || output.Graph() != g {
		panic(fault.New(name, "the function did not return a node of its inputs' graph"))
	}
	return inputs, output
}

// translatePanic, when deferred, makes a *tensor.Error of an error that gorgonia panics with, as its Must does.
func translatePanic() {
	switch r := recover().(type) {
	case nil:
	case *tensor.Error, runtime.Error:
		panic(r)
	case error:
		check(r)
	default:
		panic(r)
	}
}

// inputNode binds a copy of x, which gorgonia is free to overwrite. Equal labels would merge nodes.
func inputNode(g *gorgonia.ExprGraph, label string, x *tensor.Tensor) *gorgonia.Node {
	if x.NumElements() == 0 {
		panic(fault.With(fault.New(name, "an expression cannot take an empty tensor"), x.Shape()))
	}
	d, err := interop.To[*gotensor.Dense](x)
	check(err)
	if x.DType() == tensor.Int64 { // gorgonia's indices are of type int
		d = dense(tensor.Values[int](x), x.NumElements())
		check(d.Reshape(x.Shape()...))
	}
	if x.Rank() == 0 {
		return gorgonia.NewScalar(g, d.Dtype(), gorgonia.WithName(label), gorgonia.WithValue(d.Data()))
	}
	return gorgonia.NewTensor(g, d.Dtype(), x.Rank(), gorgonia.WithName(label), gorgonia.WithShape(x.Shape()...), gorgonia.WithValue(d))
}

// markDependencies marks the nodes that a gradient flows to from n. It passes through an operation
// without a rule, so that gorgonia reports it.
func markDependencies(n *gorgonia.Node, reached map[*gorgonia.Node]bool) {
	if reached[n] {
		return
	}
	reached[n] = true
	children := graph.NodesOf(n.Graph().From(n.ID()))
	op, hasRule := n.Op().(gorgonia.SDOp)
	for i, child := range children {
		if !hasRule || op.DiffWRT(len(children))[i] {
			markDependencies(child.(*gorgonia.Node), reached)
		}
	}
}

// evaluate runs the nodes' graph. It reads each as it is computed, before its memory is reused.
func evaluate(nodes ...*gorgonia.Node) []*tensor.Tensor {
	values := make([]gorgonia.Value, len(nodes))
	for i, n := range nodes {
		if first := slices.Index(nodes, n); first == i { // two reads of one node would merge
			gorgonia.Read(n, &values[i])
		}
	}
	machine := gorgonia.NewTapeMachine(nodes[0].Graph())
	defer func() { check(machine.Close()) }()
	check(machine.RunAll())
	results := make([]*tensor.Tensor, len(nodes))
	for i, n := range nodes {
		var value any = values[slices.Index(nodes, n)]
		if number, ok := value.(gorgonia.Scalar); ok {
			value = number.Data()
		}
		var err error
		results[i], err = interop.From(value)
		check(err)
	}
	return results
}
