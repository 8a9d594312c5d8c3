package scalar

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/scalar/dd"
)

// The hyperbolic functions.
var (
	Sinh = unary("Sinh", sinh, cosh, sinhDerivative)
	Cosh = unary("Cosh", cosh, sinh, func(n int, x float64) float64 { return sinhDerivative(n+1, x) })
	Tanh = unary("Tanh", math.Tanh, tanhSlope, tanhDerivative)
)

// The logistic function and its integrals: Softplus is ln(1 + e^x), with no threshold.
// Two equal arguments of LogAddExp, even infinite ones, share its slope evenly.
var (
	Sigmoid = unary("Sigmoid", sigmoid, sigmoidSlope,
		func(n int, x float64) float64 { return sigmoidDerivative(n, dd.From(x)) })
	Softplus = unary("Softplus", softplus, sigmoid,
		func(n int, x float64) float64 { return sigmoidDerivative(n-1, dd.From(x)) })
	LogSigmoid = unary("LogSigmoid",
		func(x float64) float64 { return -softplus(-x) },
		func(x float64) float64 { return sigmoid(-x) },
		func(n int, x float64) float64 { return -sigmoidDerivative(n-1, dd.From(x)) })
	LogAddExp = binary("LogAddExp", logAddExp,
		func(x, y float64) float64 { return sigmoidOf(exactGap(x, y)) },
		func(x, y float64) float64 { return sigmoidOf(exactGap(y, x)) },
		func(i, j int, x, y float64) float64 { return minusOneTo(j) * sigmoidDerivative(i+j-1, exactGap(x, y)) })
)

// oneExponential is where e^−|x| no longer counts beside e^|x|.
const oneExponential = 20

func sinh(x float64) float64 {
	if math.Abs(x) > oneExponential {
		return math.Copysign(cosh(x), x)
	}
	m := math.Expm1(math.Abs(x))
	return math.Copysign((m+m/(m+1))/2, x)
}

func cosh(x float64) float64 {
	if math.Abs(x) > oneExponential {
		return expTimes(dd.From(math.Abs(x)), dd.From(0.5))
	}
	e := exp(math.Abs(x))
	return (e + 1/e) / 2
}

func sinhDerivative(n int, x float64) float64 {
	if n&1 == 1 {
		return cosh(x)
	}
	return sinh(x)
}

func tanhSlope(x float64) float64 { return 4 * sigmoidSlope(2*x) }

func tanhDerivative(n int, x float64) float64 {
	if size := math.Abs(x); n <= 3 && 0x1p-1000 < size && size < 300 {
		return ldexp(sigmoidDerivative(n, dd.From(2*x)), n+1)
	}
	return tanhJet(newJet(n, wideOf(x), wideOne)).derivative(n).float()
}

// tanhJet returns the jet of tanh u.
func tanhJet(u jet) jet {
	x := u[0].m.Ldexp(u[0].e)
	exponent := x.Abs().MulFloat(-2)
	m := dd.Expm1(exponent)
	sum := wideOfDD(m.AddFloat(2))
	t := wideOfDD(m).div(sum).times(-sign(x.Hi))
	if math.Abs(x.Hi) < 0x1p-60 {
		t = u[0]
	}
	return tangentJet(u, t, wideExp(exponent).times(4).div(sum.mul(sum)), -1)
}

// sigmoidJet returns the jet of σ(u) = (1 + tanh(u/2))/2.
func sigmoidJet(u jet) jet {
	half := make(jet, len(u))
	for k, c := range u {
		half[k] = c.times(0.5)
	}
	s := tanhJet(half)
	for k, c := range s {
		s[k] = c.times(0.5)
	}
	s[0] = wideOne.div(wideOne.add(wideExp(u[0].m.Ldexp(u[0].e).Neg())))
	return s
}

func sigmoid(x float64) float64 { return sigmoidOf(dd.From(x)) }

func sigmoidOf(x dd.Float) float64 {
	e := expOf(x.Abs().Neg())
	if x.Hi < 0 {
		return e / (1 + e)
	}
	return 1 / (1 + e)
}

func sigmoidSlope(x float64) float64 { return sigmoidSlopeOf(dd.From(x)) }

func sigmoidSlopeOf(x dd.Float) float64 {
	e := expOf(x.Abs().Neg())
	return e / (1 + e*(2+e))
}

// sigmoidDerivative takes any order from 1.
func sigmoidDerivative(n int, x dd.Float) float64 {
	switch n {
	case 1:
		return sigmoidSlopeOf(x)
	case 2:
		return -math.Tanh(x.Hi/2) * sigmoidSlopeOf(x)
	case 3:
		if slope := sigmoidSlopeOf(x); !cancels(1, -6*slope) {
			return slope * (1 - 6*slope)
		}
	}
	return sigmoidJet(newJet(n, wideOfDD(x), wideOne)).derivative(n).float()
}

func softplus(x float64) float64 { return max(x, 0) + math.Log1p(exp(-math.Abs(x))) }

// exactGap returns x − y, and 0 for equal infinities.
func exactGap(x, y float64) dd.Float {
	if x == y {
		return dd.Float{}
	}
	return dd.Sum(x, -y)
}

func logAddExp(x, y float64) float64 {
	larger, gap := max(x, y), exactGap(x, y).Abs().Neg()
	excess := math.Log1p(expOf(gap))
	if sum := larger + excess; larger >= 0 || !(math.Abs(sum) < excess) {
		return sum
	}
	// The terms cancel where e^x + e^y is near 1. Double-double leaves an error of 2^-100 of either.
	return dd.Log1p(dd.Exp(gap)).AddFloat(larger).Hi
}
