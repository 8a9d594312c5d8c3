package scalar

import "math"

// The inverses of the incomplete gamma and beta functions in their last argument.
var (
	Igammainv   = implicit("Igammainv", Igamma, func(a, p, _ float64) float64 { return gammaQuantile(a, p, false) })
	Igammacinv  = implicit("Igammacinv", Igammac, func(a, q, _ float64) float64 { return gammaQuantile(a, q, true) })
	Betaincinv  = implicit("Betaincinv", Betainc, func(a, b, p float64) float64 { return betaQuantile(a, b, p, false) })
	Betainccinv = implicit("Betainccinv", Betaincc, func(a, b, q float64) float64 { return betaQuantile(a, b, q, true) })
)

// smallerTail restates the mass of a tail as that of the smaller one. The subtraction is exact.
func smallerTail(mass float64, upper bool) (float64, bool) {
	if mass > 0.5 {
		return 1 - mass, !upper
	}
	return mass, upper
}

// normalScore returns the standard normal number that has a tail of this mass.
func normalScore(mass float64, upper bool) float64 {
	z := Ndtri.Kernel(Order{})(mass, 0, 0)
	if upper {
		return -z
	}
	return z
}

func gammaQuantile(a, mass float64, upper bool) float64 {
	if !(a >= 0 && mass >= 0 && mass <= 1) {
		return nan
	}
	mass, upper = smallerTail(mass, upper)
	switch {
	case mass == 0 && upper, mass > 0 && a == inf:
		return inf
	case mass == 0, a == 0:
		return 0
	}
	// Wilson and Hilferty's cube, or else the series' first term.
	root := 1 - 1/(9*a) + normalScore(mass, upper)/(3*math.Sqrt(a))
	guess := a * root * root * root
	if root < 0.5 {
		logLower := math.Log(mass)
		if upper {
			logLower = math.Log1p(-mass)
		}
		guess = math.Exp((logLower + lgammaPrecise(a+1).Hi) / a)
	}
	return tailEquation{
		mass: mass, upper: upper, end: inf,
		tail:  func(x float64) float64 { return igamma(a, x, upper) },
		front: func(x float64) extended { return newGammaPoint(a, x).front() },
		move:  scaledBy,
	}.solve(guess)
}

// scaledBy returns x·eᵛ, with one rounding for a small v.
func scaledBy(x, v float64) float64 {
	if math.Abs(v) < 0.5 {
		return x + x*math.Expm1(v)
	}
	return x * math.Exp(v)
}

func betaQuantile(a, b, mass float64, upper bool) float64 {
	if igammaUndefined(a, b) || !(mass >= 0 && mass <= 1) {
		return nan
	}
	mass, upper = smallerTail(mass, upper)
	switch {
	case mass == 0 && upper, mass > 0 && (b == 0 || a == inf):
		return 1
	case mass == 0, a == 0, b == inf:
		return 0
	}
	tail := betaincKernel(Order{})
	if upper {
		tail = betaincComplement
	}
	mean := 1 / (1 + b/a)
	return tailEquation{
		mass: mass, upper: upper, end: 1,
		tail:  func(x float64) float64 { return tail(a, b, x) },
		front: func(x float64) extended { return newBetaPoint(a, b, x).front() },
		move:  oddsScaledBy,
	}.solve(oddsScaledBy(mean, limited(normalScore(mass, upper)*math.Sqrt(1/a+1/b), 3)))
}

// oddsScaledBy adds v to the logit of x.
func oddsScaledBy(x, v float64) float64 {
	if math.Abs(v) < 0.5 {
		growth := math.Expm1(v)
		return x + x*(1-x)*growth/(1+x*growth)
	}
	return x / (x + (1-x)*math.Exp(-v))
}

// tailEquation asks for the x in (0, end) at which a tail has a mass. In v, which is ln x or logit x,
// the tail is log-concave, so Newton's method on its logarithm converges from anywhere.
type tailEquation struct {
	mass, end float64
	upper     bool
	tail      func(x float64) float64
	// front is the density in v.
	front func(x float64) extended
	// move adds to v.
	move func(x, v float64) float64
}

// solve keeps a bracket, and halves the floats in it where the tail underflows or a step would leave it.
func (e tailEquation) solve(x float64) float64 {
	const maxSteps = 300
	low, high := 0.0, e.end
	for range maxSteps {
		if !(low < x && x < high) {
			middle := math.Float64frombits((math.Float64bits(low) + math.Float64bits(high)) / 2)
			switch {
			case middle > low:
				x = middle
			case x <= low, low == 0:
				return low
			default:
				return high
			}
		}
		tail := e.tail(x)
		if tail < e.mass == e.upper {
			high = x
		} else {
			low = x
		}
		miss := math.Log(tail) - math.Log(e.mass)
		if math.Abs(miss) < 0.5 {
			miss = math.Log1p((tail - e.mass) / e.mass)
		}
		step := miss / e.front(x).over(tail).float()
		if !e.upper {
			step = -step
		}
		next := e.move(x, step)
		switch {
		case miss == 0:
			return x
		case next == x && step != 0, math.Abs(miss) < 1e-9 && math.Abs(step) < 1e-9:
			return next
		}
		x = next
	}
	return low
}
