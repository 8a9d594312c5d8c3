package special

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/scalar"
	"github.com/adjoint-go/adjoint/tensor"
)

// Exp2 returns 2^x.
func Exp2(x *tensor.Tensor) *tensor.Tensor { return apply(scalar.Exp2, x) }

// Expm1 returns e^x − 1, with all its digits near 0.
func Expm1(x *tensor.Tensor) *tensor.Tensor { return apply(scalar.Expm1, x) }

// Sinc returns sin(πx)/(πx), which is 1 at 0.
func Sinc(x *tensor.Tensor) *tensor.Tensor { return apply(scalar.Sinc, x) }

// Sigmoid returns 1/(1 + e^−x).
func Sigmoid(x *tensor.Tensor) *tensor.Tensor { return apply(scalar.Sigmoid, x) }

// LogSigmoid returns the logarithm of [Sigmoid], which stays finite where that underflows.
func LogSigmoid(x *tensor.Tensor) *tensor.Tensor { return apply(scalar.LogSigmoid, x) }

// Logit returns ln(p/(1 − p)), the inverse of [Sigmoid]. It is NaN outside [0, 1].
func Logit(p *tensor.Tensor) *tensor.Tensor { return apply(scalar.Logit, p) }

// LogitEps returns the [Logit] of p clamped to [eps, 1 − eps]. The bounds are not rounded to p's
// dtype, so any positive eps keeps the result finite.
func LogitEps(p *tensor.Tensor, eps float64) *tensor.Tensor {
	if math.IsNaN(eps) {
		panic(refuse("LogitEps", p, "eps is NaN"))
	}
	return apply(scalar.LogitEps(eps), p)
}

// LogAddExp returns ln(e^x + e^y), without overflow.
func LogAddExp(x, y *tensor.Tensor) *tensor.Tensor { return apply(scalar.LogAddExp, x, y) }

// Entr returns the entropy term −x·ln x. It is 0 at 0, and −Inf below.
func Entr(x *tensor.Tensor) *tensor.Tensor { return apply(scalar.Entr, x) }

// Xlogy returns x·ln y, and 0 where x is 0 unless y is NaN.
func Xlogy(x, y *tensor.Tensor) *tensor.Tensor { return apply(scalar.Xlogy, x, y) }

// XlogyScalar is [Xlogy] with a Go number for y.
func XlogyScalar(x *tensor.Tensor, y float64) *tensor.Tensor {
	return applyWithLast(scalar.Xlogy, x, y)
}

// ScalarXlogy is [Xlogy] with a Go number for x.
func ScalarXlogy(x float64, y *tensor.Tensor) *tensor.Tensor {
	return applyWithFirst(scalar.Xlogy, x, y)
}

// Xlog1py returns x·ln(1 + y), and 0 where x is 0 unless y is NaN.
func Xlog1py(x, y *tensor.Tensor) *tensor.Tensor { return apply(scalar.Xlog1py, x, y) }

// Xlog1pyScalar is [Xlog1py] with a Go number for y.
func Xlog1pyScalar(x *tensor.Tensor, y float64) *tensor.Tensor {
	return applyWithLast(scalar.Xlog1py, x, y)
}

// ScalarXlog1py is [Xlog1py] with a Go number for x.
func ScalarXlog1py(x float64, y *tensor.Tensor) *tensor.Tensor {
	return applyWithFirst(scalar.Xlog1py, x, y)
}
