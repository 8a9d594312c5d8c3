package scalar

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/scalar/dd"
	"github.com/adjoint-go/adjoint/internal/scalar/taylor"
)

// Zeta is Hurwitz's ζ(s, q) = Σ (q + k)^−s over k ≥ 0. It is NaN for s < 1, and for negative q
// unless s is an integer. At q = 0, −1, … it takes the limit from above.
var Zeta = binary("Zeta",
	func(s, q float64) float64 { return zeta(0, 0, s, q) },
	func(s, q float64) float64 { return zeta(1, 0, s, q) },
	func(s, q float64) float64 { return zeta(0, 1, s, q) },
	zeta)

// zeta returns the derivative of order m in s and n in q. The latter is (−1)ⁿ·(s)ₙ·ζ(s + n, q)
// (DLMF 25.11.17, applied n times), which is then expanded in s.
func zeta(m, n int, s, q float64) float64 {
	switch {
	case !(s >= 1), math.IsNaN(q), math.IsInf(q, -1), q < 0 && m > 0:
		return math.NaN()
	case s == 1 && n == 0:
		return extend(math.Inf(1)).alternate(m).float()
	case q <= 0 && q == math.Floor(q):
		return extend(math.Inf(1)).alternate(n).float()
	case q < 0 && (s != math.Floor(s) || math.IsInf(s, 1)):
		return math.NaN()
	case math.IsInf(s, 1):
		// The first term decides: it grows without bound, is (s)ₙ, or vanishes.
		if q < 1 || q == 1 && m < n {
			return extend(math.Inf(1)).alternate(n).float()
		}
		s = 1e300
	}
	power := dd.Sum(s, float64(n))
	if m == 0 {
		value := hurwitzReflected(power, (math.Mod(s, 2) == 1) != (n&1 == 1), q, dd.Float{})
		for k := range n {
			value = value.times(-(s + float64(k)))
		}
		return value.float()
	}
	if n == 0 {
		return hurwitzDerivative(m, power, q).float()
	}
	// Leibniz's rule. The factors of (s)ₙ are divided by s, and so is its variable.
	rising, scale := taylor.Constant(1, m), extend(1)
	for k := range n {
		rising, scale = rising.Mul(taylor.Line(1+float64(k)/s, 1, m)), scale.times(-s)
	}
	var sum extended
	for i := 0; i <= min(m, n); i++ {
		sum = sum.add(hurwitzDerivative(m-i, power, q).mul(scale).times(rising[i]))
		scale = scale.times(float64(m - i)).over(s)
	}
	return sum.float()
}

// hurwitzReflected returns e^logFactor·ζ(s, q). A negative q must not be an integer, while s must
// be one, odd or not: the sum is then the one over all integers, less the terms below q.
func hurwitzReflected(s dd.Float, odd bool, q float64, logFactor dd.Float) extended {
	if q > 0 {
		return hurwitz(0, s, dd.From(q), logFactor)
	}
	r := q - math.RoundToEven(q)
	near := hurwitz(0, s, dd.From(math.Abs(r)), logFactor)
	far := hurwitz(0, s, dd.Sum(1, -math.Abs(r)), logFactor)
	below := hurwitz(0, s, dd.Sum(1, -q), logFactor)
	switch {
	case !odd:
		return near.add(far).add(below.neg())
	case r > 0:
		return near.add(far.neg()).add(below)
	}
	return far.add(near.neg()).add(below)
}

// hurwitzDerivative returns the derivative of order m of ζ(s, q) in s, for q > 0. Below q = 2 the
// first term is taken apart: its logarithm may vanish, or differ in sign from the others.
func hurwitzDerivative(m int, s dd.Float, q float64) extended {
	if m == 0 || q >= 2 {
		return hurwitz(m, s, dd.From(q), dd.Float{})
	}
	first := extendedExp(logOfPower(dd.From(q), s.Neg()))
	logarithm := dd.QuickLog(dd.From(q)).Hi
	for range m {
		first = first.times(-logarithm)
	}
	return first.add(hurwitz(m, s, dd.Sum(1, q), dd.Float{}))
}

// hurwitz returns e^logFactor times the derivative of order m of ζ(s, q) in s, for s > 1 and q > 0.
// It adds terms, relative to the first, until they vanish or the Euler–Maclaurin formula
// (DLMF 25.11.43) converges on the rest. One or the other takes at most 50 + 3m terms.
func hurwitz(m int, s, q, logFactor dd.Float) extended {
	if math.IsInf(q.Hi, 1) {
		return extended{}
	}
	first := extendedExp(logFactor.Sub(logOfPower(q, s)))
	var sum dd.Float
	var logQ float64
	if m > 0 {
		logQ = dd.QuickLog(q).Hi
	}
	for k := 0.0; ; k++ {
		w, growth := q.Hi+k, 0.0
		term := 1.0
		if m == 0 && s.Hi <= 12 && s.Hi == math.Floor(s.Hi) {
			term = smallPower(q.Hi/w, int(s.Hi))
		} else if k > 0 {
			growth = math.Log1p(k / q.Hi)
			term = math.Exp(-s.Hi * growth)
		}
		if w >= 7+0.7*s.Hi+float64(m) {
			// The rest is about w/(s − 1), which can overflow.
			rest := eulerMaclaurin(m, s, w, logQ+growth).times(term)
			return first.mul(rest.add(extend(sum.Hi))).alternate(m)
		}
		term *= smallPower(logQ+growth, m)
		sum = sum.AddFloat(term)
		if k > 0 && !(term > 0x1p-58*sum.Hi) && s.Hi > 2+float64(m)/max(logQ+growth, 1) {
			return first.times(sum.Hi).alternate(m)
		}
	}
}

// eulerMaclaurin returns (−1)ᵐ·wˢ times the derivative of order m of ζ(s, w) in s, for large w.
func eulerMaclaurin(m int, s dd.Float, w, logW float64) extended {
	// Both are series in −h, where s + h is the exponent: rising is (s + h)₂ₖ₋₁/w^(2k−1).
	var buffer [4]float64
	series := buffer[:]
	if m > 1 {
		series = make([]float64, 2*(m+1))
	}
	rising, correction := series[:m+1], series[m+1:2*(m+1)]
	inverse, factor := 1/w, s.Hi
	advance := func() {
		for i := m; i > 0; i-- {
			rising[i] = (rising[i]*factor - rising[i-1]) * inverse
		}
		rising[0] *= factor * inverse
		factor++
	}
	rising[0], correction[0] = 1, 0.5
	for _, c := range eulerMaclaurinSeries {
		advance()
		for i := range correction {
			correction[i] += c * rising[i]
		}
		if m <= 1 && math.Abs(c*rising[0]) < 0x1p-58 {
			break
		}
		advance()
	}
	// Leibniz's rule with w^−h, by Horner's scheme in ln w. The integral's share is w/(s − 1 + h).
	excess := s.AddFloat(-1).Hi
	pole, falling := extend(w).over(excess), extend(1)
	sum := pole.add(extend(correction[0]))
	for i := 1; i <= m; i++ {
		pole, falling = pole.over(excess), falling.times(float64(m-i+1))
		sum = sum.times(logW).add(pole.add(extend(correction[i])).mul(falling))
	}
	return sum
}

// smallPower returns xⁿ for n ≥ 0. Its error grows with n.
func smallPower(x float64, n int) float64 {
	power := 1.0
	for ; n > 0; n >>= 1 {
		if n&1 == 1 {
			power *= x
		}
		x *= x
	}
	return power
}

// hurwitzAt returns ζ(s, q) for an integer s ≥ 2 and q > 0.
func hurwitzAt(s int, q dd.Float) extended { return hurwitz(0, dd.From(float64(s)), q, dd.Float{}) }

// hurwitzFall returns ζ(s, from) − ζ(s, to), where gap is to − from. Across a small gap it
// integrates the slope instead, with Gauss's rule.
func hurwitzFall(s int, from, to dd.Float, gap float64) extended {
	if math.Abs(gap)*float64(s-1) >= min(from.Hi, to.Hi) {
		return hurwitzAt(s, from).add(hurwitzAt(s, to).neg())
	}
	var sum extended
	for i, node := range legendreNodes {
		sum = sum.add(hurwitzAt(s+1, from.AddFloat(gap*node)).times(legendreWeights[i]))
	}
	return sum.times(gap).times(float64(s))
}
