package scalar

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/scalar/dd"
	"github.com/adjoint-go/adjoint/internal/scalar/taylor"
)

// powerDensity is x^(a−1)·y^(b−1) with y = 1 − x, or else x^(a−1)·e^−x. Its derivatives in x are
// those of the incomplete beta or gamma function, one order up.
type powerDensity struct {
	a, b float64
	x, y dd.Float
	// exponential selects e^−x, and then y is 1.
	exponential bool
}

// derivative returns the derivative of order j in x, and of the expansion's orders in the shapes,
// relative to the density itself.
func (d powerDensity) derivative(j int, e shapeExpansion) extended {
	first, second := e.steps[0], e.steps[1]
	alongFirst, alongSecond := taylor.Line(0, first.score, first.order).Exp(), taylor.Line(0, second.score, second.order).Exp()
	// x·y times the logarithm's slope is rise − fall.
	rise, fall := dd.Sum(d.a, -1).Mul(d.y), d.x
	if !d.exponential {
		fall = fall.Mul(dd.Sum(d.b, -1))
	}
	if least := min(rise.Hi, fall.Hi); j > 0 && least > float64(j-1) && max(rise.Hi, fall.Hi) < 2*least {
		return d.nearMode(j, e, taylor.Outer(alongFirst, alongSecond), rise, fall)
	}
	// Leibniz's rule, whose terms differ enough in size away from the mode.
	left, leftScales := powerDerivatives(j, d.a, d.x.Hi, first, alongFirst)
	right, rightScales := powerDerivatives(j, d.b, d.y.Hi, second, alongSecond)
	var sum extended
	binomial := extend(1)
	for i := 0; i <= j; i++ {
		other, scale := alongSecond, binomial.mul(leftScales[i])
		if !d.exponential {
			other, scale = right[j-i], scale.mul(rightScales[j-i])
		}
		sum = sum.add(e.derivative(taylor.Outer(left[i], other)).mul(scale).alternate(j - i))
		binomial = binomial.times(float64(j - i)).over(float64(i + 1))
	}
	return sum
}

// powerDerivatives returns the derivatives of base^(shape−1) in base, up to order j and relative to
// the power. Each is a series in the shape, multiplied by start, and a scale.
func powerDerivatives(j int, shape, base float64, step shapeStep, start taylor.Series) ([]taylor.Series, []extended) {
	series, scales := []taylor.Series{start}, []extended{extend(1)}
	for k := range j {
		factor := shape - float64(k+1)
		size := max(1, math.Abs(factor))
		series = append(series, series[k].Mul(taylor.Line(factor/size, step.unit/size, step.order)))
		scales = append(scales, scales[k].times(size).over(base))
	}
	return series, scales
}

// nearMode differentiates Pearson's equation x·y·f′ = (rise − fall)·f repeatedly. That gives a
// recurrence like that of Hermite's polynomials, where Leibniz's rule would cancel.
func (d powerDensity) nearMode(j int, e shapeExpansion, start taylor.Plane, rise, fall dd.Float) extended {
	x, y := d.x.Hi, d.y.Hi
	slope := rise.Sub(fall).Hi
	size := math.Sqrt(rise.Hi) + math.Abs(slope)
	firstUnit, secondUnit := e.steps[0].unit/size, e.steps[1].unit/size
	previous, current, scale := start, start, extend(1)
	for k := 0.0; k < float64(j); k++ {
		drift, spread, spreadSlope := k, x, 0.0
		if !d.exponential {
			drift, spread, spreadSlope = k*(y-x), (d.a+d.b-1-k)*(x*y), x*y
		}
		back := previous.MulLinear(-k*(spread/size)/size, -k*(spreadSlope*firstUnit)/size, -k*(spreadSlope*secondUnit)/size)
		previous, current = current, current.MulLinear((slope-drift)/size, y*firstUnit, -x*secondUnit).Add(back)
		scale = scale.times(size).over(x).over(y)
	}
	return e.derivative(current).mul(scale)
}

// limitAtZero returns the limit at x = 0 of a derivative of order m in a and k ≥ 1 in x, given its
// value at the smallest positive x. The leading term is a multiple of x^(a−k)·lnᵐx, unless a is an
// integer and m is 0: then the density is analytic.
func limitAtZero(a float64, m, k int, nearby extended) float64 {
	switch {
	case a > float64(k) || nearby.fraction == 0:
		return 0
	case m == 0 && a == math.Floor(a):
		return nearby.float()
	}
	return math.Copysign(math.Inf(1), nearby.fraction)
}

// density returns a derivative whose order in x is at least 1.
func (p betaPoint) density(o Order) extended {
	if negligibleFront(p.logFront, o.Total()) {
		return extended{}
	}
	result := p.front().over(p.x.Hi).over(p.y.Hi)
	m, n, j := o[0], o[1], o[2]-1
	switch {
	case o.Total() == 1:
		return result
	case j > 0 && n > 0 && p.nearPole():
		return result.mul(p.densityNearPole(m, n, j))
	case j > 0 && m > 0 && p.mirror().nearPole():
		return result.mul(p.mirror().densityNearPole(n, m, j)).alternate(j)
	}
	return result.mul(powerDensity{a: p.a, b: p.b, x: p.x, y: p.y}.derivative(j, p.expansion(m, n)))
}

// nearPole reports whether the density is close to a multiple of 1/x.
func (p betaPoint) nearPole() bool { return p.a < 0.25 && p.x.Hi*max(p.b, 1) < 0.05 }

// densityNearPole returns the density's derivative of order m in a, n in b and j in x, relative to
// the density. It expands y^(b−1) by the binomial series, since the slope in b brings a factor of x
// that would cancel the pole between the terms of Leibniz's rule.
func (p betaPoint) densityNearPole(m, n, j int) extended {
	e := p.expansion(m, n)
	first, second := e.steps[0], e.steps[1]
	from, gap := p.b, p.a
	if second.factor != 0 {
		from, gap = from+1, gap-1
	}
	w, rest := digammaRise(from, p.a+p.b, gap, second.unit)
	alongFirst := taylor.Line(0, first.score, m).Exp()
	coefficient := taylor.Line(0, second.unit*math.Log1p(gap/w)+rest, n).Exp()
	size, scale := max(p.b, 1), extend(math.Exp((1-p.b)*p.logY))
	var sum extended
	for k := range 16 + n + 2*j {
		power, powerScale := alongFirst, scale
		for i := range j {
			factor := p.a + float64(k-1-i)
			span := max(1, math.Abs(factor))
			power, powerScale = power.Mul(taylor.Line(factor/span, first.unit/span, m)), powerScale.times(span).over(p.x.Hi)
		}
		sum = sum.add(e.derivative(taylor.Outer(power, coefficient)).mul(powerScale))
		next := float64(k + 1)
		coefficient = coefficient.Mul(taylor.Line((next-p.b)/size/next, -second.unit/size/next, n))
		scale = scale.times(size).times(p.x.Hi)
	}
	return sum
}
