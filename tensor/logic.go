package tensor

import (
	"math"
	"slices"

	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
)

// Not returns, as Bool, where t is zero.
func (t *Tensor) Not() *Tensor { return t.EqScalar(0) }

// And returns, as Bool, where both t and y are nonzero.
func (t *Tensor) And(y *Tensor) *Tensor { return t.Cast(Bool).Minimum(y.Cast(Bool)) }

// Or returns, as Bool, where t or y is nonzero.
func (t *Tensor) Or(y *Tensor) *Tensor { return t.Cast(Bool).Maximum(y.Cast(Bool)) }

// Xor returns, as Bool, where exactly one of t and y is nonzero.
func (t *Tensor) Xor(y *Tensor) *Tensor { return t.Cast(Bool).Ne(y.Cast(Bool)) }

// IsNaN returns, as Bool, where t is NaN.
func (t *Tensor) IsNaN() *Tensor { return t.Ne(t) }

// IsInf returns, as Bool, where t is infinite.
func (t *Tensor) IsInf() *Tensor { return t.EqScalar(math.Inf(1)).Or(t.EqScalar(math.Inf(-1))) }

// IsFinite returns, as Bool, where t is neither infinite nor NaN.
func (t *Tensor) IsFinite() *Tensor { return t.LtScalar(math.Inf(1)).And(t.GtScalar(math.Inf(-1))) }

// AllClose reports whether |t - y| ≤ atol + rtol·|y| everywhere, after broadcasting. Equal infinities
// are close, and NaN is close to nothing.
func (t *Tensor) AllClose(y *Tensor, rtol, atol float64) bool {
	shape := ops.BroadcastShape("AllClose", nil, t.value(), y.value())
	return slices.EqualFunc(Values[float64](t.Expand(shape...)), Values[float64](y.Expand(shape...)), func(a, b float64) bool {
		return a == b || !math.IsInf(b, 0) && math.Abs(a-b) <= atol+rtol*math.Abs(b)
	})
}

// Equal reports whether t and y have the same shape and equal elements.
func (t *Tensor) Equal(y *Tensor) bool {
	return slices.Equal(t.value().Shape(), y.value().Shape()) && t.Ne(y).Any().Item() == 0
}

func (t *Tensor) requireMask(op string, mask *Tensor) {
	if mask.DType() != Bool {
		panic(engine.Refuse(op, unwrapAll([]*Tensor{t, mask}), "the mask is %s, not bool", mask.DType()))
	}
}

// filler returns v in t's dtype, which must be able to hold it.
func (t *Tensor) filler(op string, v float64, shape ...int) *Tensor {
	if dtype := t.DType(); !dtype.IsFloat() && !raw.Holds(dtype, v) {
		panic(t.refuse(op, "%v does not fit %s", v, dtype))
	}
	return wrap(engine.Filled(t.value(), v, shape...))
}

// MaskedFill returns t with v wherever the Bool mask, which broadcasts to t, is true.
func (t *Tensor) MaskedFill(mask *Tensor, v float64) *Tensor {
	t.requireMask("MaskedFill", mask)
	return Where(mask.Expand(t.Shape()...), t.filler("MaskedFill", v), t)
}

// requireKnownCount refuses to count the nonzero elements of a tensor that Vmap or Compile hides.
func (t *Tensor) requireKnownCount(op string) {
	if why := t.value().WhyHidden(); why != nil {
		panic(t.refuse(op, "the shape of the result depends on the data: %w", why))
	}
}

// MaskedSelect returns the vector of the elements where the Bool mask is true. The two broadcast.
func (t *Tensor) MaskedSelect(mask *Tensor) *Tensor {
	t.requireMask("MaskedSelect", mask)
	mask.requireKnownCount("MaskedSelect")
	shape := ops.BroadcastShape("MaskedSelect", nil, t.value(), mask.value())
	flat := t.Expand(shape...).Reshape(-1)
	return flat.IndexSelect(0, mask.Expand(shape...).Reshape(-1).Nonzero().Squeeze(1))
}

// Nonzero returns the Int64 indices of the nonzero elements, one row for each, in row-major order.
func (t *Tensor) Nonzero() *Tensor {
	t.requireKnownCount("Nonzero")
	var indices []int
	count, shape := 0, t.Shape()
	for position, set := range Values[bool](t) {
		if !set {
			continue
		}
		count++
		for _, size := range slices.Backward(shape) {
			indices, position = append(indices, position%size), position/size
		}
		slices.Reverse(indices[len(indices)-len(shape):])
	}
	return wrap(ops.Positions("Nonzero", t.value(), len(indices), func(i int) int { return indices[i] })).Reshape(count, len(shape))
}
