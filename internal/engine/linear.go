package engine

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// Accumulate adds two derivatives of one shape and dtype. Nil stands for zero.
func Accumulate(a, b *Value) *Value {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	return Apply(accumulate{}, a, b)
}

type accumulate struct{}

func (accumulate) Name() string                        { return "Add" }
func (accumulate) VJP(_ *Node, _ int, g *Value) *Value { return g }
func (accumulate) JVP(_ *Node, _ int, t *Value) *Value { return t }

func (accumulate) Forward(f Frame, in []*Value) *raw.Tensor {
	return Compute(kernel.Map{Func: scalar.Add}, f.NewLike(in[0].DType(), in[0].Shape(), in...), in...)
}

// Filled returns a constant with the dtype and place of like, all of whose elements are one stored number.
func Filled(like *Value, value float64, shape ...int) *Value {
	return FilledAs(like, like.DType(), value, shape...)
}

// FilledAs is Filled with another dtype.
func FilledAs(like *Value, dtype raw.DType, value float64, shape ...int) *Value {
	r := new(Room)
	one := Frame{Op: "Full", Place: like.Place()}.NewIn(r, dtype)
	r.value.raw, r.value.arena = Compute(kernel.Fill{Value: value}, one).Expand(shape), like.arena
	return &r.value
}

// OrZeros returns a derivative of like, with nil spelled out.
func OrZeros(derivative, like *Value) *Value {
	if derivative == nil {
		return Filled(like, 0, like.Shape()...)
	}
	return derivative
}

// Transpose derives a JVP from a VJP. The VJP is linear in the cotangents, so its own VJP, at any
// point, is the map that is wanted.
func Transpose(op MultiOp, n *Node, tangents []*Value) []*Value {
	tape := NewTape()
	defer tape.Close()
	var probes []*Value
	cotangents, needed := make([]*Value, len(n.Out)), make([]bool, len(n.In))
	for i, out := range n.Out {
		if out.DType().IsFloat() {
			cotangents[i] = tape.Watch(op.Name(), Filled(out, 1, out.Shape()...))
			probes = append(probes, cotangents[i])
		}
	}
	for i, t := range tangents {
		needed[i] = t != nil
	}
	var ys, seeds []*Value
	for i, g := range op.VJP(n, cotangents, needed) {
		if g != nil && needed[i] {
			ys, seeds = append(ys, g), append(seeds, tangents[i])
		}
	}
	results := tape.Backward(ys, seeds, probes)
	for i, probe := range cotangents {
		if probe != nil {
			cotangents[i], results = results[0], results[1:]
		}
	}
	return cotangents
}

// Unit returns the cotangent that starts the gradient of y, which must be a single float.
func Unit(op string, y *Value) *Value {
	switch {
	case y == nil:
		panic(Refuse(op, nil, "the function returned nil"))
	case y.Size() != 1:
		panic(Refuse(op, []*Value{y}, "a gradient needs a result of one element; reduce it with Sum or Mean"))
	case !y.DType().IsFloat():
		panic(Refuse(op, []*Value{y}, "a gradient needs a float result, not %s", y.DType()))
	}
	cached := &y.Place().Ones[y.DType()]
	if cached.Load() == nil {
		cached.Store(Compute(kernel.Fill{Value: 1}, Frame{Op: op, Place: y.Place()}.New(y.DType())))
	}
	return &Value{raw: cached.Load().Expand(y.Shape()), arena: y.arena}
}
