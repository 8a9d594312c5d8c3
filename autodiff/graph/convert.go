package graph

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/tensor"
)

// Slice evaluates a node and returns its elements in row-major order, converted as by Cast.
func Slice[E tensor.Element](n *Node, feeds ...Feed) ([]E, error) {
	t, err := n.Eval(feeds...)
	if err != nil {
		return nil, err
	}
	return tensor.Values[E](t), nil
}

// Float evaluates a node that has one element.
func (n *Node) Float(feeds ...Feed) (float64, error) {
	t, err := n.single("Float", feeds)
	if err != nil {
		return 0, err
	}
	return t.Item(), nil
}

// Int evaluates a node that has one element. A float is truncated, and must then fit.
func (n *Node) Int(feeds ...Feed) (int, error) {
	t, err := n.single("Int", feeds)
	if err != nil {
		return 0, err
	}
	whole := tensor.Values[int64](t)[0]
	if v := math.Trunc(t.Item()); int64(int(whole)) != whole || t.DType().IsFloat() && !raw.Holds(raw.Int64, v) {
		return 0, fault.New("Int", "%v, the value of %s, does not fit int", v, n.name)
	}
	return int(whole), nil
}

func (n *Node) single(op string, feeds []Feed) (array, error) {
	t, err := n.Eval(feeds...)
	if err == nil && t.NumElements() != 1 {
		return nil, fault.With(fault.New(op, "%s has %d elements, not one", n.name, t.NumElements()), t.Shape())
	}
	return t, err
}

// Map describes the node without evaluating it, in values that encoding/json takes. The keys are
// "name", "operation", "dtype", "shape" and "inputs", which holds names. A constant or a variable also
// has "value": a bool, int64 or float64, in slices of any nested to its rank.
func (n *Node) Map() map[string]any {
	inputs := make([]string, len(n.inputs))
	for i, input := range n.inputs {
		inputs[i] = input.name
	}
	m := map[string]any{"name": n.name, "operation": n.op, "dtype": n.spec.DType.String(), "shape": n.Shape(), "inputs": inputs}
	switch t := n.Value(); {
	case t == nil:
	case t.DType().IsFloat():
		m["value"] = nest(tensor.Values[float64](t), n.shape)
	case t.DType().IsInteger():
		m["value"] = nest(tensor.Values[int64](t), n.shape)
	default:
		m["value"] = nest(tensor.Values[bool](t), n.shape)
	}
	return m
}

func nest[E tensor.Element](values []E, shape []int) any {
	if len(shape) == 0 {
		return values[0]
	}
	list := make([]any, shape[0])
	for i := range list {
		width := len(values) / len(list)
		list[i] = nest(values[i*width:][:width], shape[1:])
	}
	return list
}
