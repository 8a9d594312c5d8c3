package scalar

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/scalar/dd"
	"github.com/adjoint-go/adjoint/internal/scalar/taylor"
)

// Igamma and Igammac are the regularised incomplete gamma functions P(a, x) and Q(a, x) = 1 − P.
// They are NaN for a negative argument, and where both arguments are zero or both infinite.
var (
	Igamma  = incompleteGamma("Igamma", false)
	Igammac = incompleteGamma("Igammac", true)
)

func incompleteGamma(name string, upper bool) *Function {
	derivative := func(m, k int, a, x float64) float64 {
		if upper {
			return -igammaDerivative(m, k, a, x)
		}
		return igammaDerivative(m, k, a, x)
	}
	return binary(name,
		func(a, x float64) float64 { return igamma(a, x, upper) },
		func(a, x float64) float64 { return derivative(1, 0, a, x) },
		func(a, x float64) float64 { return derivative(0, 1, a, x) },
		derivative)
}

const (
	// From largeShape on, quadrature serves near the mean. The first convergents of a continued
	// fraction overshoot there by the root of the shape, and its length grows too.
	largeShape = 100
	// From hugeShape on, a density's logarithm is taken from its peak, or its terms would cancel.
	hugeShape = 1000
)

func igammaUndefined(a, x float64) bool {
	return !(a >= 0 && x >= 0) || a == x && (a == 0 || math.IsInf(a, 1))
}

// igamma computes whichever tail is not close to 1, and the other as its complement.
func igamma(a, x float64, upper bool) float64 {
	if igammaUndefined(a, x) {
		return math.NaN()
	}
	isUpper := x >= a
	var tail float64
	if min(a, x) > 0 && max(a, x) <= math.MaxFloat64 {
		p := newGammaPoint(a, x)
		switch {
		case upper && x <= 1 && p.upperIsSmaller():
			return p.upperOfSmallShape()
		case negligibleFront(p.logFront, 0):
		case p.nearLargeMean():
			tail = tailMass(p, p.direction(), p.front())
		case x <= 1 || x < a:
			isUpper = false
			tail = min(1, p.front().times(p.series().value).over(a).float())
		default:
			tail = p.front().over(p.fraction(0).value).float()
		}
	}
	if isUpper == upper {
		return tail
	}
	return 1 - tail
}

// igammaDerivative returns the derivative of P of order m in a and k in x, for m + k ≥ 1.
func igammaDerivative(m, k int, a, x float64) float64 {
	switch {
	case igammaUndefined(a, x):
		return math.NaN()
	case math.IsInf(max(a, x), 1), a == 0 && m == 0, x == 0 && k == 0:
		return 0
	}
	p := newGammaPoint(max(a, math.SmallestNonzeroFloat64), max(x, math.SmallestNonzeroFloat64))
	switch {
	case negligibleFront(p.logFront, m+k):
		return 0
	case k == 0 && m == 1:
		return p.slope().float()
	case k == 0:
		return tailDerivative(p, p.direction(), p.front(), p.expansion(m)).times(-p.direction()).float()
	}
	result := p.front().over(p.x)
	if m+k > 1 {
		density := powerDensity{a: p.a, x: dd.From(p.x), y: dd.One, exponential: true}
		result = result.mul(density.derivative(k-1, p.expansion(m)))
	}
	if x == 0 {
		return limitAtZero(a, m, k, result)
	}
	return result.float()
}

// gammaPoint is a positive, finite shape and argument. As a tailDensity it is tᵃ·e^−t with t = x·eᵛ.
type gammaPoint struct {
	a, x float64
	logX dd.Float
	// logFront is the logarithm of the front, xᵃ·e^−x/Γ(a).
	logFront dd.Float
}

func newGammaPoint(a, x float64) gammaPoint {
	p := gammaPoint{a: a, x: x, logX: dd.QuickLog(dd.From(x))}
	if a < hugeShape {
		p.logFront = p.logX.MulFloat(a).AddFloat(-x).Sub(lgammaPrecise(a))
	} else {
		p.logFront = stirlingPeak(a).Sub(gammaDeviance(a, dd.Sum(x, -a)))
	}
	return p
}

func (p gammaPoint) front() extended { return extendedExp(p.logFront) }

// stirlingPeak returns ln(aᵃ·e^−a/Γ(a)), for a ≥ stirlingStart.
func stirlingPeak(a float64) dd.Float {
	return dd.QuickLog(dd.From(a)).MulFloat(0.5).Sub(stirlingConstant).AddFloat(-stirlingRest(a))
}

// gammaDeviance returns excess − a·ln(1 + excess/a), the fall of ln(xᵃ·e^−x) from x = a to a + excess.
func gammaDeviance(a float64, excess dd.Float) dd.Float {
	ratio := excess.DivFloat(a)
	switch r := ratio.Hi; {
	case math.Abs(r) < 1e-5:
		return excess.Mul(ratio).Mul(dd.Sum(0.5, -r*(1.0/3-r*(1.0/4-r*(1.0/5)))))
	case ratio.AddFloat(1).Hi <= 0:
		return dd.From(math.Inf(1))
	}
	return ratio.Sub(dd.Log1p(ratio)).MulFloat(a)
}

// upperIsSmaller reports whether x is above the median, roughly.
func (p gammaPoint) upperIsSmaller() bool {
	if p.a < 1 {
		return p.a*p.logX.Hi > -math.Ln2
	}
	return p.x >= p.a
}

// direction leads from x into the smaller tail.
func (p gammaPoint) direction() float64 {
	if p.upperIsSmaller() {
		return 1
	}
	return -1
}

// nearLargeMean reports whether both the series and the continued fraction would do poorly.
func (p gammaPoint) nearLargeMean() bool {
	return p.a > largeShape && p.x > 0.7*p.a && p.x-p.a < 3*math.Sqrt(p.a)
}

// series returns Σ xⁿ/((a + 1)…(a + n)) = P·a/front (DLMF 8.7.1) and its slope in a.
// It serves x ≤ 1 and x up to about a, where it takes under 150 terms.
func (p gammaPoint) series() sloped {
	term, sum := 1.0, 1.0
	// Every a + n of one binade rounds the same way, so drift follows what that does to the term.
	var lost, drift, harmonic, slope float64
	for n := 1.0; n < maxFractionTerms && term > 0x1p-58*(sum-1); n++ {
		shifted := dd.Sum(p.a, n)
		inverse := 1 / shifted.Hi
		term = float64(term * (p.x / shifted.Hi))
		drift += shifted.Lo * inverse
		harmonic += inverse
		slope -= term * harmonic
		next := sum + term
		lost += term - (next - sum) - term*drift
		sum = next
	}
	return sloped{sum + lost, slope}
}

// fraction returns Legendre's continued fraction for front/Q (the even part of DLMF 8.9.2), and its
// slope as a grows by unit. It serves x ≥ max(a, 1).
func (p gammaPoint) fraction(unit float64) sloped {
	a, base := sloped{p.a, unit}, sloped{p.x - p.a, -unit}
	f := newContinuedFraction(base.shift(1), a.shift(-1), base.shift(3))
	for n := 2.0; n < maxFractionTerms; n++ {
		if f.extend(a.shift(-n).scale(n), base.shift(2*n+1)) {
			break
		}
	}
	return f.result()
}

// upperOfSmallShape returns Q for a < 1 and x ≤ 1 from the alternating series DLMF 8.7.3, with the
// leading 1 cancelled exactly.
func (p gammaPoint) upperOfSmallShape() float64 {
	// Q is proportional to so small an a, and the terms below would be subnormal.
	const tiny = 0x1p-200
	a := max(p.a, tiny)
	term, sum := 1.0, 0.0
	for n := 1.0; n <= 20; n++ {
		term *= -p.x / n
		sum += term / (a + n)
	}
	growth := math.Expm1(p.logX.MulFloat(a).AddFloat(-lgamma1p(a)).Hi)
	return (-growth - (1+growth)*a*sum) * (p.a / a)
}

// slope returns ∂P/∂a, by differentiating the methods that give the value.
func (p gammaPoint) slope() extended {
	switch {
	case p.nearLargeMean():
		return tailSlope(p, p.direction(), p.front(), 0, p.step(1)).times(-p.direction())
	case p.x <= 1 || p.x < p.a+0.7*math.Sqrt(p.a):
		// Just above the mean the slope of the series still cancels less than that of the fraction.
		sum := p.series()
		return p.front().times(p.score(1)*sum.value + sum.slope).over(p.a)
	}
	f := p.fraction(1)
	if p.a < 1 {
		return p.front().times(1 + p.a*(p.score(1)-f.slope/f.value)).over(-f.value).over(p.a)
	}
	return p.front().times(p.score(0) - f.slope/f.value).over(-f.value)
}

// score returns ln x − ψ(a + shift), for a shift of 0 or 1.
func (p gammaPoint) score(shift float64) float64 {
	switch {
	case p.a < 2:
		return p.logX.AddFloat(-digamma(p.a + shift)).Hi
	case p.a < stirlingStart:
		// The two nearly cancel around the mean, so ψ's recurrence is not rounded on its own.
		score, z := p.logX.AddFloat(-shift/p.a), p.a
		for z >= 3 {
			z--
			score = score.AddFloat(-1 / z)
		}
		return score.AddFloat(-digamma(z)).Hi
	case p.x > p.a/2:
		return math.Log1p((p.x-p.a)/p.a) + (digammaRest(p.a) - shift/p.a)
	}
	return p.logX.Sub(dd.QuickLog(dd.From(p.a))).Hi + (digammaRest(p.a) - shift/p.a)
}

func (p gammaPoint) step(order int) shapeStep {
	if p.a < 1 {
		return shapeStep{order: order, unit: 1, score: p.score(1), factor: p.a}
	}
	unit := math.Sqrt(p.a)
	return shapeStep{order: order, unit: unit, score: unit * p.score(0)}
}

func (p gammaPoint) expansion(order int) shapeExpansion {
	step, z := p.step(order), dd.From(p.a)
	if step.factor != 0 {
		z = z.AddFloat(1)
	}
	logarithm := taylor.NewPlane(order, 0)
	for i := 2; i <= order; i++ {
		logarithm[i][0] = -lgammaCoefficient(hurwitzAt(i, z), i, 0, step.unit, 0)
	}
	return shapeExpansion{[2]shapeStep{step, {unit: 1}}, logarithm.Exp()}
}

func (p gammaPoint) at(v float64) (float64, [2]float64) {
	if math.Abs(v) <= 1 {
		return (p.a-p.x)*v - p.x*expCurvature(v), [2]float64{v}
	}
	return p.a*v - (math.Exp(p.logX.Hi+v+p.logX.Lo) - p.x), [2]float64{v}
}

func (p gammaPoint) reach(v float64) float64 {
	logT := p.logX.Hi + v
	return panelReach(math.Exp(min(logT, 709)), -logT)
}
