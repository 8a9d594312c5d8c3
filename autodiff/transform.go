package autodiff

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

// Func is a function of one tensor.
type Func = func(x *tensor.Tensor) *tensor.Tensor

// Grad returns the gradient of f, whose result has one element.
func Grad(f Func) Func {
	return func(x *tensor.Tensor) *tensor.Tensor {
		_, gradients := valueAndGrad("Grad", func(xs ...*tensor.Tensor) *tensor.Tensor { return f(xs[0]) }, x)
		return gradients[0]
	}
}

// ValueAndGrad returns f(xs...), which has one element, and its gradient with respect to each of xs.
func ValueAndGrad(f func(xs ...*tensor.Tensor) *tensor.Tensor, xs ...*tensor.Tensor) (*tensor.Tensor, []*tensor.Tensor) {
	return valueAndGrad("ValueAndGrad", f, xs...)
}

func valueAndGrad(op string, f func(xs ...*tensor.Tensor) *tensor.Tensor, xs ...*tensor.Tensor) (*tensor.Tensor, []*tensor.Tensor) {
	tape := engine.NewTape()
	defer tape.Close()
	inputs := watchAll(op, tape, unwrapAll(xs))
	y := unwrap(f(slices.Clone(wrapAll(inputs))...))
	gradients := pullBack(tape, y, engine.Unit(op, y), inputs)
	y = tape.Unwrap(y)
	return wrap(y), wrapAll(gradients)
}

// watchAll watches the float values, and refuses any other.
func watchAll(op string, tape *engine.Tape, xs []*engine.Value) []*engine.Value {
	inputs := make([]*engine.Value, len(xs))
	for i, x := range xs {
		inputs[i] = tape.Watch(op, x)
	}
	return inputs
}

// VJP returns y = f(x) and the product of w, which has y's shape, with f's Jacobian at x.
// It costs one backward pass, however large x is.
func VJP(f Func, x, w *tensor.Tensor) (y, dx *tensor.Tensor) {
	const op = "VJP"
	tape := engine.NewTape()
	defer tape.Close()
	input := tape.Watch(op, unwrap(x))
	output := unwrap(f(wrap(input)))
	gradients := pullBack(tape, output, matching(op, "the cotangent", unwrap(w), output), []*engine.Value{input})
	output = tape.Unwrap(output)
	return wrap(output), wrap(gradients[0])
}

// JVP returns y = f(x) and the product of f's Jacobian at x with v, which has x's shape.
// It records nothing, and costs a small multiple of f however large y is.
func JVP(f Func, x, v *tensor.Tensor) (y, dy *tensor.Tensor) {
	const op = "JVP"
	tape := engine.NewForwardTape()
	defer tape.Close()
	input := tape.Seed(op, unwrap(x), matching(op, "the tangent", unwrap(v), unwrap(x)))
	result := unwrap(f(wrap(input)))
	output, tangent := tape.Unwrap(result), tape.Tangent(result)
	return wrap(output), wrap(engine.OrZeros(tangent, output))
}

// matching checks that a derivative has the shape and place of its value, and gives it that dtype.
func matching(op, what string, derivative, value *engine.Value) *engine.Value {
	if !slices.Equal(derivative.Shape(), value.Shape()) {
		panic(engine.Refuse(op, []*engine.Value{derivative, value}, "%s and its tensor differ in shape", what))
	}
	if derivative.Place() != value.Place() {
		panic(engine.Refuse(op, []*engine.Value{derivative, value}, "%s is in %s and its tensor in %s", what, derivative.Place(), value.Place()))
	}
	return ops.Cast(derivative, value.DType())
}

// CheckFinite returns x with a mark that all tensors computed from it inherit. The first operation
// on a marked tensor to make a NaN or an infinity, forward or backward, panics with a *tensor.Error
// that names it and the line that applied it. So does an infinite slope, in the backward pass, whose
// cotangent is zero although nothing masks it. Marked operations are many times slower.
func CheckFinite(x *tensor.Tensor) *tensor.Tensor { return wrap(unwrap(x).Checked()) }
