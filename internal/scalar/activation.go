package scalar

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/scalar/dd"
)

// The gated activations, each x times a gate that rises from 0 to 1: Φ(x) for GELU and its tanh
// form for GELUTanh (Hendrycks and Gimpel, 2016), σ(x) for SiLU, and tanh(softplus x) for Mish
// (Misra, 2019).
var (
	GELU = gated("GELU", gelu, geluSlope, geluMinimum, geluSlopeFit, func(n int, x float64) wide {
		return hermite(n-2, x, 0.5).sub(hermite(n, x, 0.5)).mul(normalDensity(x))
	})
	GELUTanh = gated("GELUTanh",
		func(x float64) float64 { return timesSigmoid(x, geluArgument(x)) },
		func(x float64) float64 {
			return timesSigmoidSlope(geluArgument(x), geluCubic.Mul(dd.Product(x, x)).MulFloat(3).Add(geluLinear).MulFloat(x))
		},
		geluTanhMinimum, geluTanhSlopeFit, timesGate(geluTanhGate))
	SiLU = gated("SiLU",
		func(x float64) float64 { return timesSigmoid(x, dd.From(x)) },
		func(x float64) float64 { return timesSigmoidSlope(dd.From(x), dd.From(x)) },
		siluMinimum, siluSlopeFit, siluDerivative)
	Mish = gated("Mish", mish, mishSlope, mishMinimum, mishSlopeFit, timesGate(mishGate))
)

// ELU returns the function that is x above zero and alpha·(e^x − 1) elsewhere.
func ELU(alpha float64) *Function {
	derivative := func(n int, x float64) float64 {
		switch {
		case !(x > 0):
			return expTimes(dd.From(x), dd.From(alpha))
		case n == 1:
			return 1
		}
		return 0
	}
	return unary("ELU", func(x float64) float64 {
		if x > 0 {
			return x
		}
		return alpha * math.Expm1(x)
	}, func(x float64) float64 { return derivative(1, x) }, derivative).withParams(alpha)
}

// gateReach is where every gate is 0 or 1 and its derivatives have underflowed.
const gateReach = 0x1p14

// gated defines an activation whose parts see only |x| ≤ gateReach. The two terms of the slope
// cancel at the minimum, so within 1 of it the slope is the distance times a fitted polynomial.
func gated(name string, value, slope func(float64) float64, minimum dd.Float, nearMinimum piecewise,
	higher func(n int, x float64) wide,
) *Function {
	return unary(name, func(x float64) float64 {
		if x > gateReach {
			return x
		}
		return math.Copysign(value(limited(x, gateReach)), x)
	}, func(x float64) float64 {
		if distance := (x - minimum.Hi) - minimum.Lo; math.Abs(distance) < 1 {
			return distance * nearMinimum.at(dd.From(x)).Hi
		}
		return slope(limited(x, gateReach))
	}, func(n int, x float64) float64 { return higher(n, limited(x, gateReach)).float() })
}

// timesGate returns the derivatives of x·g(x), given the jet of g.
func timesGate(gate func(n int, x float64) jet) func(n int, x float64) wide {
	return func(n int, x float64) wide {
		g := gate(n, x)
		return g[n].times(x).add(g[n-1]).mul(wideFactorial(n))
	}
}

func gelu(x float64) float64 {
	if x < 0 {
		return expTimes(normalExponent(x), scaledNormalTail(-x).MulFloat(x))
	}
	return x * ndtr(x)
}

// geluSlope is Φ(x) + x·φ(x), which is 1 minus its value at −x.
func geluSlope(x float64) float64 {
	size := math.Abs(x)
	below := expTimes(normalExponent(x), scaledNormalTail(size).Sub(inverseRootTwoPi.MulFloat(size)))
	if x < 0 {
		return below
	}
	return 1 - below
}

// geluArgument is u = √(8/π)·(x + 0.044715·x³): the gate (1 + tanh(u/2))/2 is σ(u).
func geluArgument(x float64) dd.Float {
	return geluCubic.Mul(dd.Product(x, x)).Add(geluLinear).MulFloat(x)
}

func geluTanhGate(n int, x float64) jet {
	cubic := wideOfDD(geluCubic)
	third, linear := cubic.times(x).times(x), wideOfDD(geluLinear)
	return sigmoidJet(newJet(n, third.add(linear).times(x), third.times(3).add(linear), cubic.times(3).times(x), cubic))
}

// timesSigmoid returns x·σ(u).
func timesSigmoid(x float64, u dd.Float) float64 {
	m, n := dd.QuickExpScaled(u.Abs().Neg())
	sum := 1 + ldexp(m.Hi, n)
	if u.Hi < 0 {
		return ldexp(x/sum*m.Hi, n)
	}
	return x / sum
}

// timesSigmoidSlope returns the slope of x·σ(u), which is σ(u)·(1 + x·u′·σ(−u)), given x·u′.
func timesSigmoidSlope(u, xuSlope dd.Float) float64 {
	m, n := dd.QuickExpScaled(u.Abs().Neg())
	e := ldexp(m.Hi, n)
	square := 1 + e*(2+e)
	if u.Hi < 0 {
		return ldexp(m.Hi*(xuSlope.AddFloat(1).Hi+e)/square, n)
	}
	return (1 + e*(1+xuSlope.Hi)) / square
}

func siluGate(n int, x float64) jet { return sigmoidJet(newJet(n, wideOf(x), wideOne)) }

// siluDerivative is x·σ⁽ⁿ⁾ + n·σ⁽ⁿ⁻¹⁾, in float64 for the orders that a second-order loss needs.
func siluDerivative(n int, x float64) wide {
	if size := math.Abs(x); n <= 3 && 0x1p-1000 < size && size < 700 {
		a, b := x*sigmoidDerivative(n, dd.From(x)), float64(n)*sigmoidDerivative(n-1, dd.From(x))
		if !cancels(a, b) {
			return wideOf(a + b)
		}
	}
	return timesGate(siluGate)(n, x)
}

// mish writes its gate as N/(N + 2), with N = e^x·(e^x + 2).
func mish(x float64) float64 {
	if x > 0 {
		e := exp(-x)
		return x / (1 + 2*e*e/(1+2*e))
	}
	m, n := dd.QuickExpScaled(dd.From(x))
	e := ldexp(m.Hi, n)
	return ldexp(m.MulFloat(x).DivFloat(1+e*(1+e)/(2+e)).Hi, n)
}

// mishSlope adds x times the gate's slope, 4·e^x·(e^x + 1)/(N + 2)².
func mishSlope(x float64) float64 {
	m, n := dd.QuickExpScaled(dd.From(-math.Abs(x)))
	e := ldexp(m.Hi, n)
	if x > 0 {
		d := 1 + 2*e*(1+e)
		return 1 + 2*e*e*(2*x*(1+e)-d)/(d*d)
	}
	d := 1 + e*(1+e/2)
	return ldexp(m.Hi*((1+x)+e*((1.5+x)+e*(1+e/4)))/(d*d), n)
}

func mishGate(n int, x float64) jet {
	s, e := siluGate(n, x), wideExp(dd.From(-math.Abs(x)))
	// Below 2^-110 the logarithm of 1 + e is e, which may be too small for a double-double.
	if x > -80 {
		e = wideOfDD(dd.Log1p(e.m.Ldexp(e.e)))
	}
	integral := newJet(n, e.add(wideOf(max(x, 0))))
	for k := range n {
		integral[k+1] = s[k].over(float64(k + 1))
	}
	return tanhJet(integral)
}
