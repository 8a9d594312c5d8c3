package tensor

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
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

// Prod multiplies along the dims, or along all. Its derivatives are exact at zeros.
func (t *Tensor) Prod(dims ...int) *Tensor { return wrap(ops.Prod(t.value(), t.over("Prod", dims))) }

// Var returns the sample variance along the dims, or of all. It divides by n-1.
func (t *Tensor) Var(dims ...int) *Tensor { return wrap(ops.Var(t.value(), t.over("Var", dims))) }

// Std returns the square root of Var. Its derivative where all elements are equal is 0.
func (t *Tensor) Std(dims ...int) *Tensor { return wrap(ops.Std(t.value(), t.over("Std", dims))) }

// Norm returns the Euclidean norm along the dims, or of all, without overflow or underflow on the
// way. Its derivative at 0 is 0.
func (t *Tensor) Norm(dims ...int) *Tensor { return wrap(ops.Norm(t.value(), t.over("Norm", dims))) }

// LogSumExp returns Log(Sum(Exp(t))) along the dims, or of all, without overflow.
func (t *Tensor) LogSumExp(dims ...int) *Tensor {
	return wrap(ops.LogSumExp(t.value(), t.over("LogSumExp", dims)))
}

// Any reports, as Bool, whether an element along the dims, or of all, is nonzero.
func (t *Tensor) Any(dims ...int) *Tensor {
	return wrap(ops.Sum(t.Cast(Bool).value(), t.over("Any", dims))).Cast(Bool)
}

// All reports, as Bool, whether every element along the dims, or of all, is nonzero.
func (t *Tensor) All(dims ...int) *Tensor { return t.Not().Any(dims...).Not() }

// KeepDims applies a reduction and leaves the reduced dims in place with size 1, so that the result
// broadcasts against t:
//
//	centred := x.Sub(x.KeepDims((*tensor.Tensor).Mean, 1))
//
// SumKeep, MeanKeep, MaxKeep and MinKeep are short forms.
func (t *Tensor) KeepDims(reduction func(t *Tensor, dims ...int) *Tensor, dims ...int) *Tensor {
	return wrap(t.over("KeepDims", dims).Restore(reduction(t, dims...).value(), t.value()))
}

// SumKeep is Sum that keeps the dims, with size 1.
func (t *Tensor) SumKeep(dims ...int) *Tensor { return t.KeepDims((*Tensor).Sum, dims...) }

// MeanKeep is Mean that keeps the dims, with size 1.
func (t *Tensor) MeanKeep(dims ...int) *Tensor { return t.KeepDims((*Tensor).Mean, dims...) }

// MaxKeep is Max that keeps the dims, with size 1.
func (t *Tensor) MaxKeep(dims ...int) *Tensor { return t.KeepDims((*Tensor).Max, dims...) }

// MinKeep is Min that keeps the dims, with size 1.
func (t *Tensor) MinKeep(dims ...int) *Tensor { return t.KeepDims((*Tensor).Min, dims...) }

// CumSum returns the running sum along a dim. Bools and integers give Int64.
func (t *Tensor) CumSum(dim int) *Tensor {
	return wrap(ops.Scan(t.value(), kernel.Scan{Fold: kernel.Sum, Dim: ops.Axis("CumSum", t.value(), dim)}))
}

// CumProd returns the running product along a dim. Its derivatives are exact at zeros.
func (t *Tensor) CumProd(dim int) *Tensor {
	return wrap(ops.Scan(t.value(), kernel.Scan{Fold: kernel.Prod, Dim: ops.Axis("CumProd", t.value(), dim)}))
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
