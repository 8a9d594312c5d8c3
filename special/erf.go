package special

import (
	"github.com/adjoint-go/adjoint/internal/scalar"
	"github.com/adjoint-go/adjoint/tensor"
)

// Erf returns the error function.
func Erf(x *tensor.Tensor) *tensor.Tensor { return apply(scalar.Erf, x) }

// Erfc returns 1 − erf(x), with all its digits however small it is.
func Erfc(x *tensor.Tensor) *tensor.Tensor { return apply(scalar.Erfc, x) }

// Erfcx returns e^(x²)·erfc(x), which stays in range where [Erfc] underflows.
func Erfcx(x *tensor.Tensor) *tensor.Tensor { return apply(scalar.Erfcx, x) }

// Erfinv returns the inverse of [Erf] on [−1, 1].
func Erfinv(x *tensor.Tensor) *tensor.Tensor { return apply(scalar.Erfinv, x) }

// Ndtr returns Φ(x), the distribution function of a standard normal variable.
func Ndtr(x *tensor.Tensor) *tensor.Tensor { return apply(scalar.Ndtr, x) }

// Ndtri returns the inverse of [Ndtr] on [0, 1]: the normal quantile.
func Ndtri(p *tensor.Tensor) *tensor.Tensor { return apply(scalar.Ndtri, p) }

// LogNdtr returns ln Φ(x), which stays finite where [Ndtr] underflows.
func LogNdtr(x *tensor.Tensor) *tensor.Tensor { return apply(scalar.LogNdtr, x) }
