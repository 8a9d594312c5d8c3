// Package special has the special functions of statistics and physics, with the meanings that
// torch.special gives them.
//
// Each works elementwise and is differentiable to any order in every real argument. Tensors
// broadcast and promote; integers and bools become Float32. At a pole, an infinity or the end of a
// domain the result is the limit, where there is one, and outside the domain it is NaN. Misuse
// panics with a [*tensor.Error]. docs/accuracy.md has the error bounds.
package special

import (
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/internal/scalar"
	"github.com/adjoint-go/adjoint/tensor"
)

func apply(f *scalar.Function, args ...*tensor.Tensor) *tensor.Tensor {
	values := make([]*engine.Value, len(args))
	for i, arg := range args {
		values[i] = (*engine.Value)(arg)
	}
	return (*tensor.Tensor)(ops.Map(f, values...))
}

func applyWithLast(f *scalar.Function, x *tensor.Tensor, y float64) *tensor.Tensor {
	return (*tensor.Tensor)(ops.MapScalar(f, (*engine.Value)(x), y))
}

func applyWithFirst(f *scalar.Function, x float64, y *tensor.Tensor) *tensor.Tensor {
	return (*tensor.Tensor)(ops.ScalarMap(f, x, (*engine.Value)(y)))
}

func refuse(op string, x *tensor.Tensor, format string, args ...any) *tensor.Error {
	return engine.Refuse(op, []*engine.Value{(*engine.Value)(x)}, format, args...)
}
