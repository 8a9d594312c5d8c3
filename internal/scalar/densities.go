package scalar

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/scalar/dd"
)

// The log densities of the gamma family. Their terms grow with the shapes while their sum does not,
// so they are taken from the peak, in double-double. The parameters must be valid. The last argument
// is the point: outside the support the value is −Inf, with no slope. A count has no derivative.
var (
	// GammaLogDensity takes the shape, the rate and x.
	GammaLogDensity = logDensity("GammaLogDensity", gammaLogDensity, func(_, x float64) bool { return x >= 0 && x < inf })
	// BetaLogDensity takes the two shapes and x.
	BetaLogDensity = logDensity("BetaLogDensity", betaLogDensity, func(_, x float64) bool { return x >= 0 && x <= 1 })
	// PoissonLogMass takes an argument that it ignores, the rate and k.
	PoissonLogMass = logDensity("PoissonLogMass", poissonLogMass, func(_, k float64) bool { return isCount(k) }).
			vanishing(func(o Order) bool { return o[0]+o[2] > 0 })
	// BinomialLogMass takes the number of trials, the probability and k.
	BinomialLogMass = logDensity("BinomialLogMass", binomialLogMass, func(n, k float64) bool { return isCount(k) && k <= n }).
			vanishing(func(o Order) bool { return o[0]+o[2] > 0 })
	// NegativeBinomialLogMass takes the number of failures, the probability of a success, and k.
	NegativeBinomialLogMass = logDensity("NegativeBinomialLogMass", negativeBinomialLogMass, func(_, k float64) bool { return isCount(k) }).
				vanishing(func(o Order) bool { return o[2] > 0 })
)

// partials gives a function of three arguments, and each of its derivatives.
type partials func(o Order, x, y, z float64) float64

func logDensity(name string, inside partials, supports func(first, x float64) bool) *Function {
	kernel := func(o Order) Kernel {
		return func(first, second, x float64) float64 {
			switch {
			case supports(first, x):
				return inside(o, first, second, x)
			case math.IsNaN(x):
				return x
			case o.Total() == 0:
				return -inf
			}
			return 0
		}
	}
	return define(name, kernel(Order{}), []Kernel{kernel(Order{1}), kernel(Order{0, 1}), kernel(Order{0, 0, 1})}, kernel)
}

func isCount(k float64) bool { return k >= 0 && k < inf && k == math.Floor(k) }

func preciseLog(x float64) dd.Float { return dd.QuickLog(dd.From(x)) }

// gammaLogFront returns ln(mᵃ·e^−m/Γ(a)) at m = rate·x.
func gammaLogFront(a, rate, x float64) dd.Float {
	m := dd.Product(rate, x)
	if a >= hugeShape && m.Hi > a/2 && m.Hi < 2*a {
		return stirlingPeak(a).Sub(gammaDeviance(a, m.AddFloat(-a)))
	}
	return preciseLog(rate).Add(preciseLog(x)).MulFloat(a).Sub(m).Sub(lgammaPrecise(a))
}

// betaLogFront returns ln(xᵃ·(1 − x)ᵇ/B(a, b)), however far x is from the peak.
func betaLogFront(a, b, x float64) dd.Float {
	p := newBetaPoint(a, b, x)
	if min(a, b) < hugeShape || p.deficit.Hi < a/2 && -p.deficit.Hi < b/2 {
		return p.logFront
	}
	return dd.QuickLog(p.x).MulFloat(a).Add(dd.QuickLog(p.y).MulFloat(b)).Sub(lbetaPrecise(a, b))
}

func gammaLogDensity(o Order, a, rate, x float64) float64 {
	i, j, k := o[0], o[1], o[2]
	m := dd.Product(rate, x)
	switch {
	case o == Order{} && x == 0:
		return logTermDerivative(0, a-1, 0) + math.Log(rate)
	case o == Order{}:
		return gammaLogFront(a, rate, x).Sub(preciseLog(x)).Hi
	case o == Order{1} && m.Hi > 0x1p-900 && m.Hi < inf:
		return logRatio(m, a) + digammaRestDerivative(0, a)
	case o == Order{1}:
		return math.Log(rate) + math.Log(x) - digamma(a)
	case o == Order{0, 1}:
		return -m.AddFloat(-a).Hi / rate
	case o == Order{0, 0, 1} && a == 1:
		return -rate
	case o == Order{0, 0, 1}:
		return dd.Sum(a, -1).Sub(m).Hi / x
	case o == Order{0, 1, 1}:
		return -1
	case j+k == 0:
		return -newPolygamma(uint64(i - 1)).at(a)
	case k == 0:
		return logTermDerivative(j, lineDerivative(i, a), rate)
	case j == 0:
		return logTermDerivative(k, lineDerivative(i, a-1), x)
	}
	return 0
}

// powersDerivative returns the derivative of order n of u·ln x + v·ln(1 − x).
func powersDerivative(n int, u, v dd.Float, x float64) float64 {
	switch {
	case n == 0 && v.Hi != 0:
		return logTermDerivative(0, u.Hi, x) + v.Hi*math.Log1p(-x)
	case n == 1 && x > 0 && x < 1 && u.Hi != 0:
		y := dd.Sum(1, -x)
		return u.Mul(y).Sub(v.MulFloat(x)).Hi / x / y.Hi
	}
	return logTermDerivative(n, u.Hi, x) + minusOneTo(n)*logTermDerivative(n, v.Hi, 1-x)
}

func betaLogDensity(o Order, a, b, x float64) float64 {
	i, j, k := o[0], o[1], o[2]
	inside := x > 0 && x < 1
	switch {
	case inside && o == Order{}:
		return betaLogFront(a, b, x).Sub(preciseLog(x)).Sub(dd.QuickLog(dd.Sum(1, -x))).Hi
	case inside && o == Order{1}:
		return newBetaPoint(a, b, x).score(0, 1)
	case inside && o == Order{0, 1}:
		return newBetaPoint(a, b, x).mirror().score(0, 1)
	}
	var powers float64
	switch i + j {
	case 0:
		powers = powersDerivative(k, dd.Sum(a, -1), dd.Sum(b, -1), x)
	case 1:
		powers = powersDerivative(k, dd.From(float64(i)), dd.From(float64(j)), x)
	}
	switch {
	case k > 0:
		return powers
	case i+j == 0:
		return powers - lbeta(a, b)
	}
	return powers - lbetaDerivative(i, j, a, b)
}

func poissonLogMass(o Order, _, rate, k float64) float64 {
	switch {
	case o[1] > 0:
		return -devianceDerivative(0, o[1], k, rate)
	case k == 0:
		return -rate
	}
	return gammaLogFront(k, 1, rate).Sub(preciseLog(k)).Hi
}

func binomialLogMass(o Order, n, p, k float64) float64 {
	if o[1] > 0 || k == 0 || k == n || p == 0 || p == 1 {
		return powersDerivative(o[1], dd.From(k), dd.Sum(n, -k), p)
	}
	return betaLogFront(k, n-k, p).Add(preciseLog(n)).Sub(preciseLog(k)).Sub(preciseLog(n - k)).Hi
}

// negativeBinomialLogMass is smooth in k > 0, which the entropy makes use of.
func negativeBinomialLogMass(o Order, r, p, k float64) float64 {
	i, j := o[0], o[1]
	switch {
	case j > 0 || k == 0 || p == 0:
		successes := k
		if i > 0 {
			successes = 0
		}
		return powersDerivative(j, dd.From(successes), dd.From(lineDerivative(i, r)), p)
	case i == 0:
		return betaLogFront(k, r, p).Sub(preciseLog(k)).Hi
	case i == 1:
		return newBetaPoint(k, r, p).mirror().score(0, 1)
	}
	return -lbetaDerivative(0, i, k, r)
}
