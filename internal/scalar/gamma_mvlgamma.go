package scalar

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/scalar/dd"
)

// Mvlgamma returns the logarithm of the multivariate gamma function of dimension p ≥ 1,
// p(p − 1)/4·ln π + Σ ln Γ(x − j/2) over 0 ≤ j < p. It is NaN below x = (p − 1)/2.
func Mvlgamma(p int) *Function {
	derivative := func(n int, x float64) float64 { return mvlgamma(n, float64(p), x) }
	return unary("Mvlgamma",
		func(x float64) float64 { return derivative(0, x) },
		func(x float64) float64 { return derivative(1, x) },
		derivative).withParams(float64(p))
}

// mvlgamma returns the derivative of order n. It adds the terms nearest to the pole one by one.
func mvlgamma(n int, p, x float64) float64 {
	const mostTerms = 4096
	edge := (p - 1) / 2
	if p < 1 || !(x >= edge) {
		return math.NaN()
	}
	// The edge of the domain has one side only, so −0 counts as +0.
	lowest := math.Abs(x - edge)
	var sum dd.Float
	if n == 0 {
		sum = gammaLogPi.Mul(dd.Product(p/2, edge))
	}
	for j := 0.0; j < min(p, mostTerms); j++ {
		sum = sum.AddFloat(lgammaDerivative(n, lowest+j/2))
	}
	if p > mostTerms && !math.IsInf(sum.Hi, 0) {
		sum = sum.AddFloat(mvlgammaRest(n, lowest+mostTerms/2-0.25, (p-mostTerms)/2))
	}
	return sum.Hi
}

// mvlgammaRest adds up a derivative of ln Γ at the midpoints of steps of ½ along a stretch, by the
// Euler–Maclaurin formula (DLMF 2.10.1, in its midpoint form). Gauss's rule gives the integral, on
// panels that grow by half.
func mvlgammaRest(n int, start, length float64) float64 {
	change := func(k int) float64 { return lgammaDerivative(n+k, start+length) - lgammaDerivative(n+k, start) }
	sum := dd.From(change(3)*(7.0/46080) - change(1)/48)
	for done := 0.0; done < length; {
		next := min(length, done+(start+done)/2)
		for i, node := range legendreNodes {
			sum = sum.AddFloat(2 * (next - done) * legendreWeights[i] * lgammaDerivative(n, start+done+(next-done)*node))
		}
		done = next
	}
	return sum.Hi
}
