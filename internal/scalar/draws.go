package scalar

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/core/random"
	"github.com/adjoint-go/adjoint/internal/scalar/taylor"
)

// A sampler that rejects needs an unknown amount of random numbers. Each of these takes one uniform
// number as its last argument and seeds a sequence with it, so it is an ordinary elementwise function.
// The derivatives are implicit: those of the quantile at the draw (Figurnov, Mohamed and Mnih, 2018).
var (
	// GammaLogDraw is ln(x/a) for a draw x with shape a. That neither underflows for a tiny shape nor
	// loses digits for a huge one.
	GammaLogDraw = define("GammaLogDraw",
		func(a, seed, _ float64) float64 { return seeded(seed).logGamma(a) },
		[]Kernel{gammaLogDrawDerivative(Order{1}), nil}, gammaLogDrawDerivative)
	// BetaDraw takes the two shapes.
	BetaDraw = implicit("BetaDraw", Betainc, func(a, b, seed float64) float64 { return seeded(seed).beta(a, b) }).
			vanishing(func(o Order) bool { return o[2] > 0 })
	// PoissonDraw takes the rate.
	PoissonDraw = binary("PoissonDraw", func(rate, seed float64) float64 { return seeded(seed).poisson(rate) }, nil, nil, nil)
	// BinomialDraw takes the number of trials and the probability.
	BinomialDraw = define("BinomialDraw", func(n, p, seed float64) float64 { return seeded(seed).binomial(n, p, 1-p) }, make([]Kernel, 3), nil)
)

func gammaLogDrawDerivative(o Order) Kernel {
	n := o[0]
	implicits := make([]Kernel, n+1)
	for k := 1; k <= n; k++ {
		implicits[k] = implicitDerivative(Igamma, Order{k})
	}
	return func(a, seed, _ float64) float64 {
		relative := seeded(seed).logGamma(a)
		x, derivative := a*math.Exp(relative), relative+math.Log(a)
		switch {
		case x < 0x1p-60:
			// Here P is xᵃ/Γ(a + 1), so a·ln x − ln Γ(a + 1) stays constant.
			for k := 1; k <= n; k++ {
				derivative = (newPolygamma(uint64(k-1)).at(a+1) - float64(k)*derivative) / a
			}
		case n == 1:
			derivative = implicits[1](a, x, 0) / x
		default:
			series := taylor.Constant(x, n)
			for k := 1; k <= n; k++ {
				series[k] = implicits[k](a, x, 0) / factorials(k, 0)
			}
			derivative = series.Log().Derivative(n)
		}
		return derivative - logTermDerivative(n, 1, a)
	}
}

// sequence hands out the random numbers of one draw.
type sequence struct {
	key  random.Key
	used uint64
}

func seeded(seed float64) *sequence {
	return &sequence{key: random.Key(math.Float64bits(seed)).Child(0)}
}

// uniform returns a number in (0, 1).
func (s *sequence) uniform() float64 {
	s.used++
	return s.key.Uniform(s.used, 52) + 0x1p-53
}

func (s *sequence) normal() float64 {
	return math.Sqrt(-2*math.Log(s.uniform())) * math.Cos(2*math.Pi*s.uniform())
}

// logGamma returns ln(x/a), by the method of Marsaglia and Tsang (2000).
func (s *sequence) logGamma(a float64) float64 {
	if a < 1 {
		return s.logGamma(a+1) + math.Log1p(a) - math.Log(a) + math.Log(s.uniform())/a
	}
	if !(a < inf) {
		return nan
	}
	d := a - 1.0/3
	for {
		z := s.normal()
		step := z / (3 * math.Sqrt(d))
		if step <= -1 {
			continue
		}
		logV := 3 * math.Log1p(step)
		bend := math.Expm1(logV) - logV
		if math.Abs(logV) <= 1 {
			bend = expCurvature(logV)
		}
		if math.Log(s.uniform()) < z*z/2-d*bend {
			return logV + math.Log1p(-1/(3*a))
		}
	}
}

func (s *sequence) beta(a, b float64) float64 {
	return 1 / (1 + scaledBy(b/a, s.logGamma(b)-s.logGamma(a)))
}

// fewCounts is the mean up to which a count is found by adding up the masses from 0.
const fewCounts = 30

// search finds a count from the mass at 0 and the ratio of each mass to the one before.
func (s *sequence) search(atZero float64, ratio func(k float64) float64) float64 {
	for { // rounding may leave a little of the uniform number over
		rest := s.uniform()
		for k, mass := 0.0, atZero; mass > 0; k++ {
			if rest -= mass; rest <= 0 {
				return k
			}
			mass *= ratio(k + 1)
		}
	}
}

// poisson jumps to the time of the arrival that is expected last, and then counts those between it and
// the end (Devroye, Non-Uniform Random Variate Generation, 1986, chapter 10).
func (s *sequence) poisson(rate float64) float64 {
	switch {
	case !(rate < inf):
		return rate
	case rate <= fewCounts:
		return s.search(math.Exp(-rate), func(k float64) float64 { return rate / k })
	}
	n := math.Floor(rate)
	late := n*math.Expm1(s.logGamma(n)) - (rate - n)
	if late <= 0 {
		return n + s.poisson(-late)
	}
	return s.binomial(n-1, rate/(rate+late), late/(rate+late))
}

// binomial likewise jumps to the order statistic that is expected at p. q is 1 − p.
func (s *sequence) binomial(n, p, q float64) float64 {
	switch {
	case !(n*p < inf):
		return nan
	case p > q:
		return n - s.binomial(n, q, p)
	case n*p <= fewCounts:
		return s.search(math.Exp(n*math.Log1p(-p)), func(k float64) float64 { return (n - k + 1) / k * (p / q) })
	}
	i := math.Floor(n * p)
	x := s.beta(i, n+1-i)
	if x <= p {
		return i + s.binomial(n-i, (p-x)/(1-x), q/(1-x))
	}
	return s.binomial(i-1, p/x, (x-p)/x)
}
