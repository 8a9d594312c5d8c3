package tensor

import (
	"github.com/adjoint-go/adjoint/internal/kernel"
	"github.com/adjoint-go/adjoint/internal/ops"
)

func (t *Tensor) over(op string, dims []int) ops.Reduction {
	return ops.Reduction{Axes: ops.AxesOf(op, t.value(), dims)}
}

// Sum adds the elements along the dims, or along all if none is given, and drops those dims.
// It stays accurate over millions of elements. Bools and integers add as Int64.
func (t *Tensor) Sum(dims ...int) *Tensor { return wrap(ops.Sum(t.value(), t.over("Sum", dims))) }

// Mean averages along the dims, or along all. Bools and integers give Float32.
func (t *Tensor) Mean(dims ...int) *Tensor { return wrap(ops.Mean(t.value(), t.over("Mean", dims))) }

// Max returns the greatest element along the dims, or of all. NaN wins; ties share the derivative evenly.
func (t *Tensor) Max(dims ...int) *Tensor {
	return wrap(ops.Extreme(t.value(), kernel.Max, t.over("Max", dims)))
}

// Min returns the least element along the dims, or of all. NaN wins; ties share the derivative evenly.
func (t *Tensor) Min(dims ...int) *Tensor {
	return wrap(ops.Extreme(t.value(), kernel.Min, t.over("Min", dims)))
}

// ArgMax returns the Int64 position of the first greatest element along a dim, and drops that dim.
func (t *Tensor) ArgMax(dim int) *Tensor {
	return wrap(ops.ArgExtreme("ArgMax", t.value(), kernel.Max, dim))
}

// ArgMin returns the Int64 position of the first least element along a dim, and drops that dim.
func (t *Tensor) ArgMin(dim int) *Tensor {
	return wrap(ops.ArgExtreme("ArgMin", t.value(), kernel.Min, dim))
}

// Softmax returns Exp(t), scaled to add up to 1 along a dim. Where all are -Inf it gives zeros.
func (t *Tensor) Softmax(dim int) *Tensor { return wrap(ops.Softmax(t.value(), dim, false)) }

// LogSoftmax returns the logarithm of Softmax, without its underflow.
func (t *Tensor) LogSoftmax(dim int) *Tensor { return wrap(ops.Softmax(t.value(), dim, true)) }
