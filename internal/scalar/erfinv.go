package scalar

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/scalar/dd"
)

// The inverses of Erf and of Ndtr, which is √2·erfinv(2p − 1).
var (
	Erfinv = inverseErf("Erfinv", dd.One, 1, func(x float64) (float64, float64) { return x, 1 - math.Abs(x) })
	Ndtri  = inverseErf("Ndtri", rootTwo, 2, func(p float64) (float64, float64) { return 2*p - 1, 2 * min(p, 1-p) })
)

// inverseErf defines factor·erfinv(x), where x changes at the given rate with the argument. locate
// returns x and tail = 1 − |x|: the first must be exact below 1/2, and the second likewise.
func inverseErf(name string, factor dd.Float, rate float64, locate func(float64) (x, tail float64)) *Function {
	// The slope has e^(y²), taken as erfcx(y)/tail because the exponential would magnify y's error.
	scale := factor.Div(twoOverRootPi).MulFloat(rate)
	return unary(name, func(argument float64) float64 {
		x, tail := locate(argument)
		return math.Copysign(erfinvSize(x, tail).Mul(factor).Hi, x)
	}, func(argument float64) float64 {
		x, tail := locate(argument)
		if tail == 0 {
			return inf
		}
		return positiveErfcx(erfinvSize(x, tail)).Mul(scale).Hi / tail
	}, func(n int, argument float64) float64 {
		x, tail := locate(argument)
		if tail == 0 {
			return reflected(inf, n-1, x)
		}
		y := erfinvSize(x, tail)
		slope := wideOfDD(positiveErfcx(y).Div(twoOverRootPi)).times(rate).over(tail)
		return reflected(erfinvPolynomial(n, y).mul(slope.pow(n)).mul(wideOfDD(factor)).float(), n-1, x)
	})
}

// erfinvSize returns |erfinv(x)|, from a fit in x² up to 1/2 and one in √(−ln tail) beyond, the
// variables of Wichura (1988). math.Erfinv loses its digits in the tails.
func erfinvSize(x, tail float64) dd.Float {
	switch {
	case math.Abs(x) < 0.5:
		return erfinvFit.at(dd.From(x * x)).MulFloat(math.Abs(x))
	case tail == 0:
		return dd.From(inf)
	}
	return erfcinvFit.at(dd.QuickLog(dd.From(tail)).Neg().Sqrt())
}

// erfinvPolynomial returns P with y⁽ⁿ⁾ = P(y)·(y′)^n. From y″ = 2y·(y′)² follows
// P[k+1] = P[k]′ + 2k·y·P[k], whose coefficients are all positive.
func erfinvPolynomial(n int, y dd.Float) wide {
	p := newJet(n, wideOne)
	for k := 1; k < n; k++ {
		next := newJet(n)
		for power, c := range p[:k] {
			next[power+1] = c.times(float64(2 * k))
			if power > 0 {
				next[power-1] = next[power-1].add(c.times(float64(power)))
			}
		}
		p = next
	}
	var sum wide
	for power := n - 1; power >= 0; power-- {
		sum = sum.mul(wideOfDD(y)).add(p[power])
	}
	return sum
}
