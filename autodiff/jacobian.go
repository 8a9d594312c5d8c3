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
// of x or of f(x), whichever are fewer. The passes run in batches, as under Vmap.
func Jacobian(f Func) Func {
	return func(x *tensor.Tensor) *tensor.Tensor {
		return jacobians("Jacobian", func(xs ...*tensor.Tensor) []*tensor.Tensor { return []*tensor.Tensor{f(xs[0])} }, x)[0][0]
	}
}

// Jacobians is Jacobian for several inputs and results. Block [i][j] is the derivative of result i
// with respect to xs[j].
func Jacobians(f Program, xs ...*tensor.Tensor) [][]*tensor.Tensor {
	return jacobians("Jacobians", f, xs...)
}

// Hessian returns the second derivatives of f, whose result has one element, in the shape of x twice over.
func Hessian(f Func) Func { return Jacobian(Grad(f)) }

// Hessians is Hessian for several inputs. Block [i][j] has the shape of xs[i] followed by that of xs[j].
func Hessians(f func(xs ...*tensor.Tensor) *tensor.Tensor, xs ...*tensor.Tensor) [][]*tensor.Tensor {
	const op = "Hessians"
	return jacobians(op, func(xs ...*tensor.Tensor) []*tensor.Tensor {
		_, gradients := valueAndGrad(op, f, xs...)
		return gradients
	}, xs...)
}

// HVP returns the gradient of f at x, and the product of its Hessian there with v. It never forms the Hessian.
func HVP(f Func, x, v *tensor.Tensor) (gradient, product *tensor.Tensor) { return JVP(Grad(f), x, v) }

func jacobians(op string, f Program, xs ...*tensor.Tensor) [][]*tensor.Tensor {
	tape := engine.NewTape()
	defer tape.Close()
	inputs := watchAll(op, tape, unwrapAll(xs))
	outputs := unwrapAll(f(slices.Clone(wrapAll(inputs))...))
	blocks := make([][]*tensor.Tensor, len(outputs))
	for i, output := range outputs {
		tape.RequireUncut(output)
		blocks[i] = make([]*tensor.Tensor, len(inputs))
		for j, matrix := range matrices(op, tape, output, inputs) {
			blocks[i][j] = wrap(matrix).Reshape(slices.Concat(output.Shape(), inputs[j].Shape())...)
		}
	}
	return blocks
}

// matrices returns the Jacobian of y in each of xs, with a row for each element of y.
func matrices(op string, tape *engine.Tape, y *engine.Value, xs []*engine.Value) []*engine.Value {
	columns := 0
	for _, x := range xs {
		columns += x.Size()
	}
	switch {
	case !tape.Tracks(y) || columns == 0 || y.Size() == 0:
		return zeroMatrices(y, xs)
	case y.Size() <= 2*columns || tape.RecordedForeign():
		return byRows(op, tape, y, xs)
	}
	// The backward pass is linear in its seed, so differentiating it gives the columns.
	transposed := engine.NewTape()
	defer transposed.Close()
	seed := transposed.Watch(op, engine.Filled(y, 1, y.Shape()...))
	found := zeroMatrices(y, xs)
	for j, pulled := range pullBack(tape, y, seed, xs) {
		if pulled.Size() > 0 {
			matrix := byRows(op, transposed, pulled, []*engine.Value{seed})[0]
			found[j] = unwrap(wrap(matrix).T().To(wrap(xs[j]).Spec()))
		}
	}
	return found
}

func zeroMatrices(y *engine.Value, xs []*engine.Value) []*engine.Value {
	zeros := make([]*engine.Value, len(xs))
	for j, x := range xs {
		zeros[j] = engine.Filled(x, 0, y.Size(), x.Size())
	}
	return zeros
}

// A batch of backward passes has at most so many rows, and so many elements at its widest operation.
const (
	rowsPerBatch     = 128
	elementsPerBatch = 1 << 20
)

// byRows is matrices by one backward pass for each element of y, which is not empty.
func byRows(op string, tape *engine.Tape, y *engine.Value, xs []*engine.Value) []*engine.Value {
	count := ops.Count(op, y, y.Size())
	positions := ops.Reshape(count, y.Shape()...)
	row := func(index ...*tensor.Tensor) []*tensor.Tensor {
		unit := ops.Cast(ops.Compare(op, kernel.Equal, positions, unwrap(index[0])), y.DType())
		return wrapAll(pullBack(tape, y, unit, xs))
	}
	step := min(max(elementsPerBatch/max(tape.Widest(), y.Size()), 1), rowsPerBatch)
	parts := make([][]*engine.Value, len(xs))
	for start := 0; start < y.Size(); start += step {
		n := min(step, y.Size()-start)
		indices, rows := wrap(ops.Narrow(count, 0, start, n)), Vmap(row)
		if n == 1 { // without a batch, fused kernels serve
			indices, rows = indices.Squeeze(0), row
		}
		for j, part := range rows(indices) {
			parts[j] = append(parts[j], unwrap(part.Reshape(n, xs[j].Size())))
		}
	}
	found := make([]*engine.Value, len(xs))
	for j := range found {
		found[j] = ops.Concat(0, parts[j]...)
	}
	return found
}
