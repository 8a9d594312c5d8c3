package scalar

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/scalar/dd"
)

// The modified Bessel functions of the first kind, and the same times e^−|x|. Values and slopes
// come from fits of the scaled functions. Where a derivative of those jumps at 0, it is 0 there.
var (
	I0 = unary("I0", func(x float64) float64 { return unscaled(i0e, x) }, i1, i0Derivative)
	I1 = unary("I1", i1,
		func(x float64) float64 { return unscaled(scaledI1Slope, x) },
		func(n int, x float64) float64 { return i0Derivative(n+1, x) })
	I0e = unary("I0e",
		func(x float64) float64 { return i0e(math.Abs(x)).Hi },
		func(x float64) float64 { return reflected(i0eSlope(math.Abs(x)), 1, x) },
		func(n int, x float64) float64 { return reflected(i0eDerivative(n, math.Abs(x)).float(), n, x) })
	I1e = unary("I1e",
		func(x float64) float64 { return math.Copysign(i1e(math.Abs(x)).Hi, x) },
		func(x float64) float64 { return i1eSlope(math.Abs(x)) },
		func(n int, x float64) float64 {
			size := math.Abs(x)
			return reflected(i0eDerivative(n, size).add(i0eDerivative(n+1, size)).float(), n+1, x)
		})
)

const (
	// besselTail is where the fits in x give way to those in 1/x.
	besselTail = 16
	// besselOverflow is well beyond where I0, I1 and their derivatives overflow.
	besselOverflow = 1000
)

// unscaled returns e^|x|·scaled(|x|).
func unscaled(scaled func(float64) dd.Float, x float64) float64 {
	size := math.Abs(limited(x, besselOverflow))
	return expTimes(dd.From(size), scaled(size))
}

func i1(x float64) float64 { return math.Copysign(unscaled(i1e, x), x) }

// The functions from here to i0eDerivative take x ≥ 0.

func inBesselTail(fit piecewise, x float64) dd.Float {
	return fit.at(dd.From(1 / x)).Div(dd.From(x).Sqrt())
}

func i0e(x float64) dd.Float {
	if x > besselTail {
		return inBesselTail(i0eTailFit, x)
	}
	return i0eFit.at(dd.From(x))
}

func i1e(x float64) dd.Float {
	if x > besselTail {
		return inBesselTail(i1eTailFit, x)
	}
	return i1eFit.at(dd.From(x)).MulFloat(x)
}

// scaledI1Slope is e^−x·(I0 − I1/x), by DLMF 10.29.2.
func scaledI1Slope(x float64) dd.Float {
	if x > besselTail {
		return i0e(x).Sub(i1e(x).DivFloat(x))
	}
	return i0e(x).Sub(i1eFit.at(dd.From(x)))
}

func i0eSlope(x float64) float64 {
	if x > besselTail {
		return inBesselTail(i0eSlopeTailFit, x).Hi / x
	}
	return i0eSlopeFit.at(dd.From(x)).Hi
}

func i1eSlope(x float64) float64 {
	if x > besselTail {
		return inBesselTail(i1eSlopeTailFit, x).Hi / x
	}
	return i1eSlopeFit.at(dd.From(x)).Mul(i1eMaximum.Neg().AddFloat(x)).Hi
}

// i0eDerivative differentiates i0e(x) = M(1/2, 1, −2x) (DLMF 10.39.5, 13.3.16). Kummer's
// transformation (13.2.39) makes all terms positive; far out, 13.7.2 takes over.
func i0eDerivative(n int, x float64) wide {
	order := float64(n)
	factor, z := wideFalling(-0.5, n), 2*x
	term, sum := wideOne, wideOne
	if z > 90+4*order {
		for k := 0.0; k < 90+3*order && !term.negligible(sum); k++ {
			term = term.times((order + k + 0.5) * (k + 0.5)).over(k + 1).over(z)
			sum = sum.add(term)
		}
		return sum.mul(factor).mul(wideOfDD(inverseRootTwoPi)).div(wideOf(x).sqrt().pow(2*n + 1))
	}
	for k := 0.0; k < 3*z+60 && (k < z || !term.negligible(sum)); k++ {
		term = term.times(k + 0.5).times(z).over((order + k + 1) * (k + 1))
		sum = sum.add(term)
	}
	return sum.mul(factor).mul(wideOf(2).pow(n)).div(wideFactorial(n)).mul(wideExp(dd.From(-z)))
}

// i0Derivative differentiates Σ (x/2)^2k/k!² (DLMF 10.25.2) term by term.
func i0Derivative(n int, x float64) float64 {
	x = limited(x, besselOverflow)
	first := (n + 1) / 2
	term := wideFactorial(2 * first).div(wideFactorial(first).pow(2)).div(wideOf(4).pow(first)).mul(wideOf(x).pow(n & 1))
	sum, square := term, wideOf(x).times(x)
	for k := first + 1; k < first+besselOverflow && !term.negligible(sum); k++ {
		power := float64(2*k - n)
		term = term.mul(square).times(float64(2*k - 1)).over(float64(2*k) * power * (power - 1))
		sum = sum.add(term)
	}
	return sum.float()
}
