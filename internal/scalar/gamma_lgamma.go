package scalar

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/scalar/dd"
)

// Lgamma is ln|Γ(x)|.
var Lgamma = unary("Lgamma", lgamma, digamma, lgammaDerivative)

func lgammaDerivative(n int, x float64) float64 {
	switch n {
	case 0:
		return lgamma(x)
	case 1:
		return digamma(x)
	}
	return newPolygamma(uint64(n) - 1).at(x)
}

// stirlingStart is where the asymptotic series of ln Γ and its derivatives reach full precision.
const stirlingStart = 10

// lgamma uses fitted polynomials on [½, 3], with the roots 1 and 2 as factors; the recurrence
// DLMF 5.5.1 on the rest of (0, 10); and Stirling's series 5.11.1 above. Negative x is reflected
// (5.5.3) in double-double: near a pole the terms are many times larger than their sum.
// math.Lgamma is more than 10 ULP off around 0.2.
func lgamma(x float64) float64 {
	switch {
	case math.Abs(x) < 0x1p-60:
		// math.Log is wrong for subnormal numbers on amd64.
		return -dd.QuickLog(dd.From(math.Abs(x))).Hi
	case x < 0:
		return lgammaOfNegative(x)
	case x < 0.5:
		return lgamma1p(x) - math.Log(x)
	case x < 1:
		return (x - 1) * gammaPolynomial(x-0.75, lgammaHalfToOne[:])
	case x < 2:
		return lgamma1p(x - 1)
	case x < 3:
		return lgamma2p(x - 2)
	case x < stirlingStart:
		product := 1.0
		for x >= 3 {
			x--
			product *= x
		}
		return math.Log(product) + lgamma2p(x-2)
	}
	slope := math.Log(x) - 1
	if math.IsInf(slope, 1) {
		return slope
	}
	return math.FMA(x, slope, stirlingRest(x)+(stirlingConstant.Hi-0.5)-slope/2)
}

func lgammaOfNegative(x float64) float64 {
	r := x - math.RoundToEven(x)
	if r == 0 {
		return math.Inf(1)
	}
	sine, _ := dd.SinCosPi(dd.From(r))
	return gammaLogPi.Sub(dd.QuickLog(sine.MulFloat(x).Abs())).Sub(lgammaPrecise(-x)).Hi
}

// lgamma1p returns ln Γ(1 + x) for 0 ≤ x ≤ 1, without the error of rounding 1 + x.
func lgamma1p(x float64) float64 {
	return math.FMA(x, x, -x) * gammaPolynomial(x-0.5, lgammaOneToTwo[:])
}

// lgamma2p returns ln Γ(2 + x) for 0 ≤ x ≤ 1.
func lgamma2p(x float64) float64 { return x * gammaPolynomial(x-0.5, lgammaTwoToThree[:]) }

// lgammaPrecise returns ln Γ(x) for x > 0 with an absolute error near 2^-54, as an exponent needs.
// It recurs down to [1, 2] (DLMF 5.5.1), or uses Stirling's series (DLMF 5.11.1).
func lgammaPrecise(x float64) dd.Float {
	switch {
	case x < 1:
		return dd.QuickLog(dd.From(x)).Neg().AddFloat(lgamma1p(x))
	case x < stirlingStart:
		product := dd.One
		for x > 2 {
			x--
			product = product.MulFloat(x)
		}
		return dd.QuickLog(product).AddFloat(lgamma1p(x - 1))
	}
	return logOfPower(dd.From(x), dd.Sum(x, -0.5)).AddFloat(-x).Add(stirlingConstant).AddFloat(stirlingRest(x))
}

// stirlingRest returns ln Γ(x) − (x − ½)·ln x + x − ln √(2π), for x ≥ stirlingStart.
func stirlingRest(x float64) float64 {
	r := 1 / x
	return r * gammaPolynomial(r*r, stirlingSeries[:])
}
