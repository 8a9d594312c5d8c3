package scalar

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/scalar/dd"
	"github.com/adjoint-go/adjoint/internal/scalar/taylor"
)

// Betainc is the regularised incomplete beta function Iₓ(a, b), with arguments (a, b, x). It is NaN
// for a negative shape, for x outside [0, 1], and where both shapes are zero or both infinite.
var Betainc = define("Betainc", betaincKernel(Order{}),
	[]Kernel{betaincKernel(Order{1, 0, 0}), betaincKernel(Order{0, 1, 0}), betaincKernel(Order{0, 0, 1})},
	betaincKernel)

// Betaincc is 1 − [Betainc].
var Betaincc = &Function{Name: "Betaincc", Arity: 3, Kernel: func(o Order) Kernel {
	if o.Total() == 0 {
		return betaincComplement
	}
	return func(a, b, x float64) float64 { return -betainc(o, a, b, x) }
}}

func betaincKernel(o Order) Kernel {
	return func(a, b, x float64) float64 { return betainc(o, a, b, x) }
}

// betainc settles the edges of the domain and leaves the rest to a betaPoint.
func betainc(o Order, a, b, x float64) float64 {
	const smallest = math.SmallestNonzeroFloat64
	switch {
	case igammaUndefined(a, b) || !(x >= 0 && x <= 1):
		return math.NaN()
	case o[2] == 0 && (x == 0 || x == 1), math.IsInf(max(a, b), 1), a == 0 && o[0] == 0, b == 0 && o[1] == 0:
		// The function is constant in the directions asked for.
		if o.Total() == 0 && (x == 1 || x > 0 && a < b) {
			return 1
		}
		return 0
	case x == 0:
		return limitAtZero(a, o[0], o[2], betaincInside(o, a, b, smallest))
	case x == 1:
		mirrored := betaincInside(Order{o[1], o[0], o[2]}, b, a, smallest)
		return limitAtZero(b, o[1], o[2], mirrored.alternate(o[2]+1))
	}
	return betaincInside(o, a, b, x).float()
}

// betaincInside takes 0 < x < 1 and finite shapes.
func betaincInside(o Order, a, b, x float64) extended {
	a, b = max(a, math.SmallestNonzeroFloat64), max(b, math.SmallestNonzeroFloat64)
	shapeOrder := o[0] + o[1]
	switch sum := a + b; {
	case sum < 0x1p-100 && o[2] == 0:
		// The function is b/(a + b) to within rounding, so it scales with the shapes.
		shift := -90 - math.Ilogb(sum)
		scaled := betaincInside(o, math.Ldexp(a, shift), math.Ldexp(b, shift), x)
		return scaled.mul(extended{1, float64(shift * shapeOrder)})
	case math.IsInf(sum, 1):
		// The density is a normal one, whose width doubles with a quarter of the shapes.
		return betaincInside(o, a/4, b/4, x).mul(extended{1, float64(o[2] - shapeOrder)})
	}
	p := newBetaPoint(a, b, x)
	switch {
	case b == 1 && o[0] > 1 && o[1] == 0:
		return p.ofUnitShape(o[0], o[2])
	case a == 1 && o[1] > 1 && o[0] == 0:
		return p.mirror().ofUnitShape(o[1], o[2]).alternate(o[2] + 1)
	case o[2] > 0:
		return p.density(o)
	}
	return p.lowerTail(o[0], o[1])
}

// betaincComplement is 1 − Iₓ(a, b), with all its digits however small it is.
func betaincComplement(a, b, x float64) float64 {
	if x > 0 && x < 0.5 && min(a, b) > 0 && a+b > 0x1p-100 && a+b < inf {
		return newBetaPoint(a, b, x).mirror().lowerTail(0, 0).float()
	}
	if x > 0 {
		x = max(x, 0x1p-53) // 1 − x must not round to the end of the domain
	}
	return betainc(Order{}, b, a, 1-x)
}

// lowerTail returns the derivative of Iₓ(a, b) of order m in a and n in b.
func (p betaPoint) lowerTail(m, n int) extended {
	// The continued fraction converges below x = (a + 1)/(a + b + 2), and Iₓ(a, b) = 1 − I₁₋ₓ(b, a).
	shapeOrder := m + n
	mirrored := p.deficit.Hi+p.y.Hi < p.x.Hi
	if mirrored {
		p, m, n = p.mirror(), n, m
	}
	var tail extended
	switch {
	case negligibleFront(p.logFront, shapeOrder):
	case p.nearLargeMean():
		tail = p.integrate(m, n)
	default:
		tail = p.fraction(0, 0)
		// Close to 1, the complement and most derivatives of the tail would lose their digits.
		if (mirrored && shapeOrder == 0 || n > 0 || m > 1) && tail.float() > 0.8 {
			mirrored, tail = !mirrored, p.mirror().integrate(n, m)
		} else if shapeOrder == 1 {
			tail = p.fraction(m, n)
		} else if shapeOrder > 1 {
			tail = p.integrate(m, n)
		}
	}
	switch {
	case shapeOrder == 0 && mirrored:
		return extend(1 - tail.float())
	case shapeOrder == 0:
		return extend(min(1, tail.float()))
	case mirrored:
		return tail.neg()
	}
	return tail
}

// betaPoint holds positive, finite shapes and 0 < x < 1. As a tailDensity it is tᵃ·(1 − t)ᵇ, with
// logit t = logit x + v.
type betaPoint struct {
	a, b float64
	// y is 1 − x. Each keeps its low part, since a huge shape magnifies it.
	x, y       dd.Float
	logX, logY float64
	// deficit is a·y − b·x, which is a + b times the distance from x up to the mean.
	deficit dd.Float
	// logFront is the logarithm of the front, xᵃ·yᵇ/B(a, b).
	logFront dd.Float
}

func newBetaPoint(a, b, x float64) betaPoint {
	p := betaPoint{a: a, b: b, x: dd.From(x), y: dd.Sum(1, -x)}
	p.deficit = dd.Product(a, p.y.Hi).Sub(dd.Product(b, x)).Add(dd.Product(a, p.y.Lo))
	logX, logY := dd.QuickLog(p.x), dd.QuickLog(p.y)
	p.logX, p.logY = logX.Hi, logY.Hi
	if min(a, b) < hugeShape {
		p.logFront = logX.MulFloat(a).Add(logY.MulFloat(b)).Sub(lbetaPrecise(a, b))
	} else {
		p.logFront = stirlingPeak(a).Add(stirlingPeak(b)).Sub(stirlingPeak(a + b)).
			Sub(gammaDeviance(a, p.deficit.Neg())).Sub(gammaDeviance(b, p.deficit))
	}
	return p
}

// mirror exchanges the two tails.
func (p betaPoint) mirror() betaPoint {
	return betaPoint{p.b, p.a, p.y, p.x, p.logY, p.logX, p.deficit.Neg(), p.logFront}
}

func (p betaPoint) front() extended { return extendedExp(p.logFront) }

// nearLargeMean reports whether the continued fraction would do poorly.
func (p betaPoint) nearLargeMean() bool {
	return min(p.a, p.b) > largeShape && math.Abs(p.deficit.Hi) < 3*math.Sqrt(p.a*(p.b/(p.a+p.b)))
}

// ofUnitShape returns the derivative of Iₓ(a, 1) = xᵃ of order m in a and k in x. Near x = 1 it is
// far smaller than at a neighbouring b, so the general method would leave only its rounding error.
func (p betaPoint) ofUnitShape(m, k int) extended {
	inShape := []extended{extendedExp(logOfPower(p.x, dd.From(p.a)))}
	for i := range m {
		inShape = append(inShape, inShape[i].times(p.logX))
	}
	// Each derivative in x brings a factor (a − j)/x.
	for j := range k {
		for i := m; i >= 0; i-- {
			inShape[i] = inShape[i].times(p.a - float64(j)).add(inShape[max(i-1, 0)].times(float64(i))).over(p.x.Hi)
		}
	}
	return inShape[m]
}

// fraction returns Iₓ(a, b), or its first derivative in a (m = 1) or b (n = 1), from the even part
// of DLMF 8.17.22 in the form of DiDonato and Morris (1992), which takes the deficit exactly.
func (p betaPoint) fraction(m, n int) extended {
	x := p.x.Hi
	a, b := sloped{p.a, float64(m) * max(p.a, 1)}, sloped{p.b, float64(n) * p.b}
	sum := a.add(b)
	lead := sloped{p.deficit.AddFloat(1).Hi, p.y.Hi*a.slope - x*b.slope}
	// The fraction is proportional to a small a, which is divided out.
	scale, shift := a, 0.0
	if p.a < 1 {
		scale, shift = sloped{value: 1}, 1
	}
	below := a.shift(1).reciprocal()
	head := scale.mul(below).mul(lead)
	var f continuedFraction
	for k := 1.0; k < maxFractionTerms; k++ {
		above := a.shift(2*k + 1).reciprocal()
		shared := b.shift(-k).scale(x).scale(k)
		numerator := scale.mul(below).mul(sum.shift(k - 1).mul(below).scale(x)).mul(shared)
		denominator := shared.mul(below).shift(k).add(a.shift(k).mul(above).mul(lead.shift(k * (1 + p.y.Hi))))
		if k == 1 {
			f = newContinuedFraction(head, numerator, denominator)
		} else if f.extend(numerator, denominator) {
			break
		}
		scale, below = a.shift(k), above
	}
	result := f.result()
	tail := p.front().over(result.value).over(min(p.a, 1))
	switch {
	case m == 1:
		return tail.times(p.score(shift, a.slope) - result.slope/result.value).over(a.slope)
	case n == 1:
		return tail.times(p.mirror().score(0, b.slope) - result.slope/result.value).over(b.slope)
	}
	return tail
}

// integrate returns the derivative of Iₓ(a, b) of order m in a and n in b, by quadrature.
func (p betaPoint) integrate(m, n int) extended {
	switch m + n {
	case 0:
		return extend(tailMass(p, -1, p.front()))
	case 1:
		return tailSlope(p, -1, p.front(), n, p.steps(m, n)[n])
	}
	return tailDerivative(p, -1, p.front(), p.expansion(m, n))
}

// score returns unit·(ln x + ψ(a + b) − ψ(a + shift)), for a shift of 0 or 1.
func (p betaPoint) score(shift, unit float64) float64 {
	gap := dd.Sum(p.b, -shift)
	w, rest := digammaRise(p.a+shift, p.a+p.b, gap.Hi, unit)
	// What remains is the logarithm of x·(1 + gap/w), which is near 1 around the mean.
	if excess := p.x.Mul(gap).Sub(p.y.MulFloat(w)).Hi / w; excess > -0.5 {
		return unit*math.Log1p(excess) + rest
	}
	return unit*dd.QuickLog(p.x).Add(dd.QuickLog(dd.From(1+gap.Hi/w))).Hi + rest
}

// steps factors out the smaller shape, if that is below 1.
func (p betaPoint) steps(m, n int) [2]shapeStep {
	step := func(p betaPoint, order int, smaller bool) shapeStep {
		s, shift := shapeStep{order: order, unit: min(1, p.a+p.b)}, 0.0
		if p.a > 1 {
			s.unit = math.Sqrt(p.a) * math.Sqrt(1+p.a/max(p.b, 1))
		}
		if smaller && p.a < 1 {
			s.factor, shift = p.a, 1
		}
		if order > 0 {
			s.score = p.score(shift, s.unit)
		}
		return s
	}
	return [2]shapeStep{step(p, m, p.a <= p.b), step(p.mirror(), n, p.b < p.a)}
}

func (p betaPoint) expansion(m, n int) shapeExpansion {
	steps, shapes, sum := p.steps(m, n), [2]float64{p.a, p.b}, dd.Sum(p.a, p.b)
	// alone is ζ(k, a + b) − ζ(k, shape), for the terms in one shape only.
	alone := func(k, shape int) extended {
		from, gap := dd.From(shapes[shape]), shapes[1-shape]
		if steps[shape].factor != 0 {
			from, gap = from.AddFloat(1), gap-1
		}
		return hurwitzFall(k, from, sum, gap).neg()
	}
	logarithm := taylor.NewPlane(m, n)
	for i, row := range logarithm {
		for j := range row {
			var zetaValue extended
			switch {
			case i+j < 2:
				continue
			case j == 0:
				zetaValue = alone(i, 0)
			case i == 0:
				zetaValue = alone(j, 1)
			default:
				zetaValue = hurwitzAt(i+j, sum)
			}
			row[j] = lgammaCoefficient(zetaValue, i, j, steps[0].unit, steps[1].unit)
		}
	}
	return shapeExpansion{steps, logarithm.Exp()}
}

func (p betaPoint) at(v float64) (float64, [2]float64) {
	x, y := p.x.Hi, p.y.Hi
	if math.Abs(v) <= 1 {
		// The linear terms are taken out, because those of large shapes cancel.
		bend := math.Log1p(y*expCurvature(-x*v) + x*expCurvature(y*v))
		return p.deficit.Hi*v - (p.a+p.b)*bend, [2]float64{y*v - bend, -x*v - bend}
	}
	change := [2]float64{-betaLogMixture(x, y, p.logX, p.logY, -v), -betaLogMixture(y, x, p.logY, p.logX, v)}
	return p.a*change[0] + p.b*change[1], change
}

// betaLogMixture returns ln(fixed + moving·eᵛ), for two weights that add up to 1.
func betaLogMixture(fixed, moving, logFixed, logMoving, v float64) float64 {
	if math.Abs(v) > 600 {
		logMoving += v
		return max(logFixed, logMoving) + math.Log1p(math.Exp(-math.Abs(logFixed-logMoving)))
	}
	growth := math.Exp(v)
	if change := moving * (growth - 1); change > -0.5 {
		return math.Log1p(change)
	}
	return math.Log(fixed + moving*growth)
}

func (p betaPoint) reach(v float64) float64 {
	logit := p.logX - p.logY + v
	odds := math.Exp(-math.Abs(logit))
	curvature := (p.a + p.b) * odds / ((1 + odds) * (1 + odds))
	return panelReach(curvature, max(-logit-math.Log1p(p.b), logit-math.Log1p(p.a)))
}
