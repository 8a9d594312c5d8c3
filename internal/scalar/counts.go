package scalar

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/scalar/taylor"
)

// The quantiles and entropies of the distributions of counts. They take the parameters of the log
// masses, and a quantile then takes its probability. The binomial entropy is for p ≤ ½.
var (
	PoissonQuantile = countQuantile("PoissonQuantile",
		func(_, rate, k float64) float64 { return igamma(k+1, rate, true) }, unboundedCount)
	BinomialQuantile = countQuantile("BinomialQuantile",
		func(n, p, k float64) float64 { return betaincComplement(k+1, n-k, p) }, func(n float64) float64 { return n })
	NegativeBinomialQuantile = countQuantile("NegativeBinomialQuantile",
		func(r, p, k float64) float64 { return betaincComplement(k+1, r, p) }, unboundedCount)

	PoissonEntropy = countEntropy("PoissonEntropy", PoissonLogMass, poissonLogMass,
		func(_, rate float64) counts { return counts{rate, 1, inf} })
	BinomialEntropy = countEntropy("BinomialEntropy", BinomialLogMass, binomialLogMass,
		func(n, p float64) counts { return counts{n * p, 1 - p, n} })
	NegativeBinomialEntropy = countEntropy("NegativeBinomialEntropy", NegativeBinomialLogMass, negativeBinomialLogMass,
		func(r, p float64) counts { return counts{r * p / (1 - p), 1 / (1 - p), inf} })
)

func unboundedCount(float64) float64 { return inf }

// countQuantile defines the least count at which a distribution function reaches a probability.
func countQuantile(name string, cdf Kernel, last func(first float64) float64) *Function {
	return define(name, func(first, second, p float64) float64 {
		end := last(first)
		switch {
		case second == 0, p == 0:
			return 0
		case p == 1:
			return end
		}
		// A probability that is exactly that of a step must not miss it by the function's rounding.
		p -= 0x1p-47 * min(p, 1-p)
		low, high := -1.0, 0.0
		for high < end && cdf(first, second, high) < p {
			low, high = high, min(2*high+1, end)
		}
		for {
			middle := math.Floor(low + (high-low)/2)
			switch {
			case !(low < middle && middle < high):
				return high
			case cdf(first, second, middle) < p:
				low = middle
			default:
				high = middle
			}
		}
	}, make([]Kernel, 3), nil)
}

// counts says where the mass of a distribution lies. The dispersion is the variance over the mean.
type counts struct{ mean, dispersion, last float64 }

// sum returns Σ f(k) over the counts, for an f that is as smooth and as small as their mass, in a
// bounded number of terms. The trapezoid rule is exact to rounding for a smooth bump.
func (c counts) sum(f func(k float64) float64) (sum float64) {
	std := math.Sqrt(c.mean * c.dispersion)
	low, high := max(0, math.Floor(c.mean-10*std)), min(c.last, c.mean+10*std+50*c.dispersion+30)
	const mostTerms = 600
	if high-low <= mostTerms || low > 0 {
		stride := 1.0
		if low > 0 {
			stride = max(1, math.Ldexp(1, math.Ilogb(std)-2))
		}
		for i := 0.0; i <= mostTerms && low+i*stride <= high; i++ {
			sum += stride * f(low+i*stride)
		}
		return sum
	}
	// The mass reaches from 0 far out. A smooth step parts the first terms from the rest, which is an
	// integral over ln k.
	const centre, width, spacing = 24, 3.5, 1.0 / 32
	for k := 0.0; k <= 2*centre; k++ {
		sum += f(k) * math.Erfc((k-centre)/width) / 2
	}
	for v := 0.0; v < min(math.Log(high), 709); v += spacing {
		k := math.Exp(v)
		sum += spacing * k * f(k) * math.Erfc((centre-k)/width) / 2
	}
	return sum
}

// countEntropy defines −Σ f·ln f, where inside is ln f. It differentiates term by term.
func countEntropy(name string, logMass *Function, inside partials, spread func(first, second float64) counts) *Function {
	derivative := func(m, n int, first, second float64) float64 {
		c := spread(first, second)
		if second == 0 && n > 0 && c.last > 0 {
			return minusOneTo(n-1) * inf
		}
		return -c.sum(func(k float64) float64 {
			value := inside(Order{}, first, second, k)
			switch {
			case value == -inf:
				return 0
			case m+n == 0:
				return math.Exp(value) * value
			case m+n == 1:
				return math.Exp(value) * (1 + value) * inside(Order{m, n}, first, second, k)
			}
			logarithm := taylor.NewPlane(m, n)
			for i, row := range logarithm {
				for j := range row {
					row[j] = inside(Order{i, j}, first, second, k) / factorials(i, j)
				}
			}
			return logarithm.Exp().ProductAt(logarithm, m, n) * factorials(m, n)
		})
	}
	return binary(name,
		func(first, second float64) float64 { return math.Abs(derivative(0, 0, first, second)) },
		func(first, second float64) float64 { return derivative(1, 0, first, second) },
		func(first, second float64) float64 { return derivative(0, 1, first, second) },
		derivative).vanishing(func(o Order) bool { return logMass.Kernel(o) == nil })
}

// factorials returns i!·j!.
func factorials(i, j int) float64 { return math.Gamma(float64(i+1)) * math.Gamma(float64(j+1)) }
