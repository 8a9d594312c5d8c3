package tensor

import (
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// ReLU returns max(t, 0). Its derivative at 0 is 0.
func (t *Tensor) ReLU() *Tensor { return t.unary(scalar.ReLU) }

// Sigmoid returns 1 / (1 + Exp(-t)).
func (t *Tensor) Sigmoid() *Tensor { return t.unary(scalar.Sigmoid) }

// GELU returns t · Φ(t), where Φ is the normal distribution function.
func (t *Tensor) GELU() *Tensor { return t.unary(scalar.GELU) }

// GELUTanh returns GELU's approximation by tanh.
func (t *Tensor) GELUTanh() *Tensor { return t.unary(scalar.GELUTanh) }

// SiLU returns t · Sigmoid(t).
func (t *Tensor) SiLU() *Tensor { return t.unary(scalar.SiLU) }

// Softplus returns Log(1 + Exp(t)).
func (t *Tensor) Softplus() *Tensor { return t.unary(scalar.Softplus) }

// Mish returns t · Tanh(Softplus(t)).
func (t *Tensor) Mish() *Tensor { return t.unary(scalar.Mish) }

// Hardsigmoid returns (t + 3) / 6, held to [0, 1].
func (t *Tensor) Hardsigmoid() *Tensor { return t.unary(scalar.Hardsigmoid) }

// Hardswish returns t · Hardsigmoid(t).
func (t *Tensor) Hardswish() *Tensor { return t.unary(scalar.Hardswish) }

// PReLU is LeakyReLU with slopes that broadcast against t, and may be learned.
func (t *Tensor) PReLU(slopes *Tensor) *Tensor { return t.binary(scalar.PReLU, slopes) }

// LeakyReLU returns t where it is positive, and slope · t elsewhere.
func (t *Tensor) LeakyReLU(slope float64) *Tensor { return t.unary(scalar.LeakyReLU(slope)) }

// ELU returns t where it is positive, and alpha · Expm1(t) elsewhere.
func (t *Tensor) ELU(alpha float64) *Tensor { return t.unary(scalar.ELU(alpha)) }
