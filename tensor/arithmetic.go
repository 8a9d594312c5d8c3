package tensor

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

func (t *Tensor) unary(f *scalar.Function) *Tensor { return wrap(ops.Map(f, t.value())) }

func (t *Tensor) binary(f *scalar.Function, y *Tensor) *Tensor {
	return wrap(ops.Map(f, t.value(), y.value()))
}

func (t *Tensor) withScalar(f *scalar.Function, v float64) *Tensor {
	return wrap(ops.MapScalar(f, t.value(), v))
}

// Add returns t + y.
func (t *Tensor) Add(y *Tensor) *Tensor { return t.binary(scalar.Add, y) }

// Sub returns t - y.
func (t *Tensor) Sub(y *Tensor) *Tensor { return t.binary(scalar.Sub, y) }

// Mul returns t · y, element by element.
func (t *Tensor) Mul(y *Tensor) *Tensor { return t.binary(scalar.Mul, y) }

// Div returns t / y. Integers divide as floats.
func (t *Tensor) Div(y *Tensor) *Tensor { return t.binary(scalar.Div, y) }

// Pow returns t to the power y. Integers take no negative power.
func (t *Tensor) Pow(y *Tensor) *Tensor { return t.binary(scalar.Pow, y) }

// Mod returns the remainder of t / y, with the sign of y.
func (t *Tensor) Mod(y *Tensor) *Tensor { return t.binary(scalar.Mod, y) }

// Fmod returns the remainder of t / y, with the sign of t.
func (t *Tensor) Fmod(y *Tensor) *Tensor { return t.binary(scalar.Fmod, y) }

// Maximum returns the greater of t and y. NaN wins, and a tie splits the derivative evenly.
func (t *Tensor) Maximum(y *Tensor) *Tensor { return t.binary(scalar.Maximum, y) }

// Minimum returns the lesser of t and y. NaN wins, and a tie splits the derivative evenly.
func (t *Tensor) Minimum(y *Tensor) *Tensor { return t.binary(scalar.Minimum, y) }

// AddScalar returns t + v. In all the Scalar methods v adopts t's dtype; an integer tensor
// becomes Int64 if its dtype cannot hold v, and Float32 if v is not whole.
func (t *Tensor) AddScalar(v float64) *Tensor { return t.withScalar(scalar.Add, v) }

// SubScalar returns t - v.
func (t *Tensor) SubScalar(v float64) *Tensor { return t.withScalar(scalar.Sub, v) }

// MulScalar returns t · v.
func (t *Tensor) MulScalar(v float64) *Tensor { return t.withScalar(scalar.Mul, v) }

// DivScalar returns t / v.
func (t *Tensor) DivScalar(v float64) *Tensor { return t.withScalar(scalar.Div, v) }

// PowScalar returns t to the power v.
func (t *Tensor) PowScalar(v float64) *Tensor { return t.withScalar(scalar.Pow, v) }

// ModScalar returns the remainder of t / v, with the sign of v.
func (t *Tensor) ModScalar(v float64) *Tensor { return t.withScalar(scalar.Mod, v) }

// MaximumScalar returns the greater of t and v.
func (t *Tensor) MaximumScalar(v float64) *Tensor { return t.withScalar(scalar.Maximum, v) }

// MinimumScalar returns the lesser of t and v.
func (t *Tensor) MinimumScalar(v float64) *Tensor { return t.withScalar(scalar.Minimum, v) }

// Neg returns -t.
func (t *Tensor) Neg() *Tensor { return t.unary(scalar.Neg) }

// Abs returns the absolute value. Its derivative at 0 is 0.
func (t *Tensor) Abs() *Tensor { return t.unary(scalar.Abs) }

// Sign returns -1, 0 or 1.
func (t *Tensor) Sign() *Tensor { return t.unary(scalar.Sign) }

// Square returns t².
func (t *Tensor) Square() *Tensor { return t.unary(scalar.Square) }

// Reciprocal returns 1 / t.
func (t *Tensor) Reciprocal() *Tensor { return t.unary(scalar.Reciprocal) }

// Floor returns the greatest whole number not above each element.
func (t *Tensor) Floor() *Tensor { return t.unary(scalar.Floor) }

// Ceil returns the least whole number not below each element.
func (t *Tensor) Ceil() *Tensor { return t.unary(scalar.Ceil) }

// Round returns the nearest whole number, with halves to even.
func (t *Tensor) Round() *Tensor { return t.unary(scalar.Round) }

// Trunc returns the whole part.
func (t *Tensor) Trunc() *Tensor { return t.unary(scalar.Trunc) }

// Clamp limits each element to [low, high]. An infinite bound leaves that side open.
func (t *Tensor) Clamp(low, high float64) *Tensor {
	if math.IsNaN(low) || math.IsNaN(high) {
		panic(fault.With(fault.New("Clamp", "a bound is NaN"), t.Shape()))
	}
	if dtype := t.DType(); !dtype.IsFloat() {
		least, greatest := raw.IntegerRange(dtype)
		if low > float64(least) && !raw.Holds(dtype, low) || high < float64(greatest) && !raw.Holds(dtype, high) {
			t = t.Cast(Float32)
		}
	}
	return t.unary(scalar.Clamp(low, high))
}

// MatMul returns the matrix product. Leading dims broadcast as a batch, and a vector acts as a row
// on the left or a column on the right.
func (t *Tensor) MatMul(y *Tensor) *Tensor { return wrap(ops.MixedMatMul(t.value(), y.value())) }
