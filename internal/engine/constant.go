package engine

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// Allocate returns a row-major tensor with arbitrary contents, which belongs to no pass.
func Allocate(op string, place *raw.Place, dtype raw.DType, shape ...int) *raw.Tensor {
	t, err := raw.New(place, dtype, shape, nil, raw.Collected)
	if err != nil {
		panic(fault.With(fault.New(op, "%w", err), shape))
	}
	return t
}

// Loaded returns a constant whose elements fill sets. It is stored where results of like are.
func Loaded(op string, like *Value, dtype raw.DType, shape []int, fill func(host *raw.Tensor)) *Value {
	v, arena := new(valueWithHeader), like.Arena()
	t, err := v.header.Describe(like.Place(), dtype, shape, nil)
	if err == nil {
		err = t.Allocate(arena.lifetimeFor(t))
	}
	if err != nil {
		panic(fault.With(fault.New(op, "%w", err), shape))
	}
	if arena != nil {
		defer arena.own(t)
	}
	kernel.Load(t, fill)
	v.raw, v.arena = t, arena
	return &v.Value
}

// Filled returns a constant with the dtype and place of like, all of whose elements are one stored number.
func Filled(like *Value, value float64, shape ...int) *Value {
	return FilledAs(like, like.DType(), value, shape...)
}

// FilledAs is Filled with another dtype.
func FilledAs(like *Value, dtype raw.DType, value float64, shape ...int) *Value {
	v := new(valueWithHeader)
	one, err := v.header.Describe(like.Place(), dtype, nil, nil)
	if err == nil {
		err = one.Allocate(raw.Collected)
	}
	if err != nil {
		panic(fault.New("Full", "%w", err))
	}
	v.raw, v.arena = kernel.Compute(kernel.Fill{Value: value}, one).Expand(shape), like.arena
	return &v.Value
}

// OrZeros returns a derivative of like, with nil spelled out.
func OrZeros(derivative, like *Value) *Value {
	if derivative == nil {
		return Filled(like, 0, like.Shape()...)
	}
	return derivative
}

// EachOrZeros is OrZeros for the derivatives of a list of values.
func EachOrZeros(derivatives, like []*Value) []*Value {
	full := make([]*Value, len(like))
	for i, v := range like {
		full[i] = OrZeros(derivatives[i], v)
	}
	return full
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
		cached.Store(kernel.Compute(kernel.Fill{Value: 1}, Allocate(op, y.Place(), y.DType())))
	}
	return &Value{raw: cached.Load().Expand(y.Shape()), arena: y.arena}
}

// IsUnit reports whether g is a cotangent that Unit returned, and no level follows it.
func IsUnit(g *Value) bool {
	one := g.Place().Ones[g.DType()].Load()
	return one != nil && g.raw.Storage() == one.Storage() && Bare(g)
}
