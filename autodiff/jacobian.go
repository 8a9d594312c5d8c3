package autodiff

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

// Jacobian returns the derivative of every element of f(x) with respect to every element of x, in
// the shape of f(x) followed by the shape of x. It runs f once, and then one pass for each element
// of x or of f(x), whichever are fewer.
func Jacobian(f Func) Func {
	return func(x *tensor.Tensor) *tensor.Tensor {
		tape := engine.NewTape()
		defer tape.Close()
		input := tape.Watch("Jacobian", unwrap(x))
		output := unwrap(f(wrap(input)))
		shape := slices.Concat(output.Shape(), input.Shape())
		switch {
		case !tape.Tracks(output) || input.Size() == 0 || output.Size() == 0:
			return wrap(engine.Filled(input, 0, shape...))
		case output.Size() <= 2*input.Size() || tape.RecordedForeign():
			return rows(tape, output, input).Reshape(shape...)
		}
		// The backward pass is linear in its seed, so differentiating it gives the columns.
		transposed := engine.NewTape()
		defer transposed.Close()
		seed := transposed.Watch("Jacobian", engine.Filled(output, 1, output.Shape()...))
		pulled := pullBack(tape, output, seed, []*engine.Value{input})[0]
		return rows(transposed, pulled, seed).T().To(x.Spec()).Reshape(shape...)
	}
}

// rows returns the Jacobian of y in x as a matrix, by one backward pass for each element of y.
func rows(tape *engine.Tape, y, x *engine.Value) *tensor.Tensor {
	positions, rows := ops.Reshape(ops.Count("Jacobian", y, y.Size()), y.Shape()...), make([]*tensor.Tensor, y.Size())
	for i := range rows {
		unit := ops.Compare("Jacobian", kernel.Equal, positions, engine.Filled(positions, float64(i)))
		rows[i] = wrap(pullBack(tape, y, ops.Cast(unit, y.DType()), []*engine.Value{x})[0]).Reshape(1, x.Size())
	}
	return tensor.Concat(0, rows...)
}

// Hessian returns the second derivatives of f, whose result has one element, in the shape of x twice over.
func Hessian(f Func) Func { return Jacobian(Grad(f)) }

// HVP returns the gradient of f at x, and the product of its Hessian there with v. It never forms the Hessian.
func HVP(f Func, x, v *tensor.Tensor) (gradient, product *tensor.Tensor) { return JVP(Grad(f), x, v) }
