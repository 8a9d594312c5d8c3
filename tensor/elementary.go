package tensor

import (
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// The functions in this file turn bools and integers into Float32.

// Sqrt returns the square root.
func (t *Tensor) Sqrt() *Tensor { return t.unary(scalar.Sqrt) }

// Rsqrt returns 1 / √t.
func (t *Tensor) Rsqrt() *Tensor { return t.unary(scalar.Rsqrt) }

// Exp returns e to the power t.
func (t *Tensor) Exp() *Tensor { return t.unary(scalar.Exp) }

// Exp2 returns 2 to the power t.
func (t *Tensor) Exp2() *Tensor { return t.unary(scalar.Exp2) }

// Expm1 returns Exp(t) - 1, accurately near 0.
func (t *Tensor) Expm1() *Tensor { return t.unary(scalar.Expm1) }

// Log returns the natural logarithm.
func (t *Tensor) Log() *Tensor { return t.unary(scalar.Log) }

// Log2 returns the logarithm to base 2.
func (t *Tensor) Log2() *Tensor { return t.unary(scalar.Log2) }

// Log10 returns the logarithm to base 10.
func (t *Tensor) Log10() *Tensor { return t.unary(scalar.Log10) }

// Log1p returns Log(1 + t), accurately near 0.
func (t *Tensor) Log1p() *Tensor { return t.unary(scalar.Log1p) }

// Sin returns the sine.
func (t *Tensor) Sin() *Tensor { return t.unary(scalar.Sin) }

// Cos returns the cosine.
func (t *Tensor) Cos() *Tensor { return t.unary(scalar.Cos) }

// Tan returns the tangent.
func (t *Tensor) Tan() *Tensor { return t.unary(scalar.Tan) }

// Asin returns the inverse sine.
func (t *Tensor) Asin() *Tensor { return t.unary(scalar.Asin) }

// Acos returns the inverse cosine.
func (t *Tensor) Acos() *Tensor { return t.unary(scalar.Acos) }

// Atan returns the inverse tangent.
func (t *Tensor) Atan() *Tensor { return t.unary(scalar.Atan) }

// Sinh returns the hyperbolic sine.
func (t *Tensor) Sinh() *Tensor { return t.unary(scalar.Sinh) }

// Cosh returns the hyperbolic cosine.
func (t *Tensor) Cosh() *Tensor { return t.unary(scalar.Cosh) }

// Tanh returns the hyperbolic tangent.
func (t *Tensor) Tanh() *Tensor { return t.unary(scalar.Tanh) }

// Asinh returns the inverse hyperbolic sine.
func (t *Tensor) Asinh() *Tensor { return t.unary(scalar.Asinh) }

// Acosh returns the inverse hyperbolic cosine.
func (t *Tensor) Acosh() *Tensor { return t.unary(scalar.Acosh) }

// Atanh returns the inverse hyperbolic tangent.
func (t *Tensor) Atanh() *Tensor { return t.unary(scalar.Atanh) }

// Atan2 returns the angle of the point whose abscissa is y and whose ordinate is t.
func (t *Tensor) Atan2(y *Tensor) *Tensor { return t.binary(scalar.Atan2, y) }

// Hypot returns √(t² + y²), without overflow on the way.
func (t *Tensor) Hypot(y *Tensor) *Tensor { return t.binary(scalar.Hypot, y) }
