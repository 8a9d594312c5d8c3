package scalar

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/scalar/dd"
)

// The error functions. All but Erf, which is package math's, rest on a fit of
// erfcx(x) = e^(x²)·erfc(x) for x ≥ 0, with the square in the exponent kept exact.
var (
	Erf  = unary("Erf", math.Erf, erfSlope, erfDerivative)
	Erfc = unary("Erfc", erfc,
		func(x float64) float64 { return -erfSlope(x) },
		func(n int, x float64) float64 { return -erfDerivative(n, x) })
	Erfcx = unary("Erfcx", erfcx, erfcxSlope, erfcxDerivative)
)

// The standard normal distribution function Φ, and its logarithm.
var (
	Ndtr = unary("Ndtr", ndtr,
		func(x float64) float64 { return expTimes(normalExponent(x), inverseRootTwoPi) }, ndtrDerivative)
	LogNdtr = unary("LogNdtr", logNdtr, logNdtrSlope, logNdtrDerivative)
)

const (
	// erfcxTail is where the fits in x give way to those in 1/x².
	erfcxTail = 8
	// gaussianReach is where e^(−x²/2) and all its derivatives have underflowed.
	gaussianReach = 0x1p14
)

func erfSlope(x float64) float64 { return expTimes(dd.Product(-x, x), twoOverRootPi) }

func erfDerivative(n int, x float64) float64 {
	x = limited(x, gaussianReach)
	return hermite(n-1, x, 1).mul(wideExp(dd.Product(-x, x))).mul(wideOfDD(twoOverRootPi)).float()
}

func ndtrDerivative(n int, x float64) float64 {
	x = limited(x, gaussianReach)
	return hermite(n-1, x, 0.5).mul(normalDensity(x)).float()
}

func normalDensity(x float64) wide { return wideExp(normalExponent(x)).mul(wideOfDD(inverseRootTwoPi)) }

// hermite returns the n-th derivative of e^(−c·x²) over that function itself (DLMF 18.9.1).
func hermite(n int, x, c float64) wide {
	previous, h := wide{}, wideOne
	for k := range n {
		previous, h = h, h.times(x).add(previous.times(float64(k))).times(-2*c)
	}
	return h
}

// positiveErfcx is erfcx for x ≥ 0.
func positiveErfcx(x dd.Float) dd.Float {
	if x.Hi > erfcxTail {
		return erfcxTailFit.at(dd.From(1 / (x.Hi * x.Hi))).Div(x)
	}
	return erfcxFit.at(x)
}

func erfc(x float64) float64 {
	tail := expTimes(dd.Product(-x, x), positiveErfcx(dd.From(math.Abs(x))))
	if x < 0 {
		return 2 - tail
	}
	return tail
}

func erfcx(x float64) float64 {
	tail := positiveErfcx(dd.From(math.Abs(x))).Hi
	if x < 0 {
		return 2*expOf(dd.Product(x, x)) - tail
	}
	return tail
}

// erfcxSlope has fits of its own, as 2x·erfcx(x) − 2/√π cancels for large x.
func erfcxSlope(x float64) float64 {
	switch {
	case x < 0:
		return 2*x*erfcx(x) - twoOverRootPi.Hi
	case x > erfcxTail:
		return erfcxSlopeTailFit.at(dd.From(1/(x*x))).Hi / x / x
	}
	return erfcxSlopeFit.at(dd.From(x)).Hi
}

func erfcxDerivative(n int, x float64) float64 {
	if x < -gaussianReach {
		return minusOneTo(n) * inf
	}
	return erfcxJet(n, dd.From(x)).derivative(n).float()
}

// erfcxJet uses the recurrence of the repeated integrals of erfc (DLMF 7.18.7), which for Taylor
// coefficients is (k + 1)·c[k+1] = 2x·c[k] + 2·c[k−1], with c[−1] = −1/√π. For large x they are its
// minimal solution, and their ratios come from running it backwards (Gautschi, 1961).
func erfcxJet(n int, x dd.Float) jet {
	c, twice := newJet(n), wideOfDD(x).times(2)
	previous := wideOfDD(twoOverRootPi).times(-0.5)
	if root := math.Sqrt(float64(n)); x.Hi > min(2, 8/root) {
		var ratio wide
		reach := root + 25/x.Hi // The error of the start shrinks as exp(−2√2·x·(√k − √n)).
		for k := int(reach*reach) + 24; k >= 0; k-- {
			ratio = wideOf(2).div(ratio.times(float64(k + 1)).sub(twice))
			if k <= n {
				c[k] = ratio
			}
		}
		for k := range c {
			c[k] = c[k].mul(previous)
			previous = c[k]
		}
		return c
	}
	if x.Hi < -2 {
		c[0] = wideExp(x.Square()).times(2).sub(erfcxJet(0, x.Neg())[0])
	} else {
		c[0] = wideOfDD(smallErfcx(x))
	}
	for k := range n {
		c[k+1] = c[k].mul(twice).add(previous.times(2)).over(float64(k + 1))
		previous = c[k]
	}
	return c
}

// smallErfcx sums DLMF 7.6.2 in double-double, for |x| ≤ 2.
func smallErfcx(x dd.Float) dd.Float {
	square := x.Square()
	term, sum := x, x
	for k := 1.5; k < 60 && math.Abs(term.Hi) > 0x1p-106; k++ {
		term = term.Mul(square).DivFloat(k)
		sum = sum.Add(term)
	}
	return dd.Exp(square).Sub(sum.Mul(twoOverRootPi))
}

func normalExponent(x float64) dd.Float { return dd.Product(-x/2, x) }

// scaledNormalTail returns Φ(−x)·e^(x²/2) for x ≥ 0.
func scaledNormalTail(x float64) dd.Float {
	e := positiveErfcx(rootTwo.MulFloat(x / 2))
	return dd.Float{Hi: e.Hi / 2, Lo: e.Lo / 2}
}

func ndtr(x float64) float64 {
	tail := expTimes(normalExponent(x), scaledNormalTail(math.Abs(x)))
	if x > 0 {
		return 1 - tail
	}
	return tail
}

func logNdtr(x float64) float64 {
	if x > 0 {
		return math.Log1p(-ndtr(-x))
	}
	return log(scaledNormalTail(-x).Hi) - x/2*x
}

func logNdtrSlope(x float64) float64 {
	switch {
	case x > 0:
		return expTimes(normalExponent(x), inverseRootTwoPi.DivFloat(ndtr(x)))
	case x < -0x1p30:
		return -x
	}
	return inverseRootTwoPi.Div(scaledNormalTail(-x)).Hi
}

// logNdtrDerivative expands the slope h = φ/Φ. It obeys h′ = −h·(x + h), but that sum cancels in
// the left tail, where h is −x plus the logarithmic derivative of erfcx(−x/√2).
func logNdtrDerivative(n int, x float64) float64 {
	x = min(limited(x, math.MaxFloat64), gaussianReach)
	step := wideOfDD(rootTwo).times(-0.5)
	t, h := rootTwo.MulFloat(-x/2), newJet(n-1)
	if x < -2 {
		c := erfcxJet(n, t)
		for k := range n {
			h[k] = c[k+1].times(float64(k + 1)).sub(h.product(c, k)).div(c[0])
		}
		derivative := h.derivative(n - 1).mul(step.pow(n)).float()
		if n == 2 {
			return derivative - 1
		}
		return derivative
	}
	h[0] = wideOfDD(inverseRootTwoPi).times(2).div(erfcxJet(0, t)[0])
	var previous wide
	for k := range n - 1 {
		h[k+1] = h[k].times(x).add(previous).add(h.product(h, k)).over(-float64(k + 1))
		previous = h[k]
	}
	return h.derivative(n - 1).float()
}
