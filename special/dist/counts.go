package dist

import (
	"github.com/adjoint-go/adjoint/internal/scalar"
	"github.com/adjoint-go/adjoint/special"
	"github.com/adjoint-go/adjoint/tensor"
)

// countEntropy returns an entropy by its sum, or where the counts are nearly normal by Edgeworth's
// expansion, whose next term is then below rounding. third is the third cumulant over the variance.
func countEntropy(sum, variance, third array) array {
	skew := third.Square().Div(variance)
	expansion := variance.Log().MulScalar(0.5).AddScalar(0.5 + logRootTwoPi).Sub(skew.DivScalar(12))
	return tensor.Where(variance.GtScalar(1e8).And(skew.LtScalar(1e-8)), expansion, sum)
}

// countCDF applies a distribution function of the number of counts up to x.
func countCDF(x array, of func(counts array) array) array {
	return fill(of(held(x).Floor().AddScalar(1)), x.LtScalar(0), 0)
}

// Poisson returns the Poisson distribution with the mean rate, which may be 0. Its draws are floats.
func Poisson(rate *tensor.Tensor) Distribution {
	const op = "Poisson"
	return elementwise(op, poisson{nonnegative.admit(op, "the rate", rate)}, rate)
}

type poisson struct{ rate array }

func (d poisson) entropy() array {
	one := constant(d.rate, 1)
	return countEntropy(apply(scalar.PoissonEntropy, one, d.rate), d.rate, one)
}

func (d poisson) cdf(x array) array {
	return countCDF(x, func(counts array) array { return special.Igammac(counts, d.rate) })
}

func (d poisson) logProb(x array) array {
	return apply(scalar.PoissonLogMass, constant(x, 1), d.rate, x)
}
func (d poisson) sample(n noise) array { return apply(scalar.PoissonDraw, held(d.rate), n.uniform()) }
func (d poisson) mean() array          { return d.rate }
func (d poisson) variance() array      { return d.rate }
func (d poisson) quantile(p array) array {
	return apply(scalar.PoissonQuantile, constant(p, 1), d.rate, p)
}

// Binomial returns the distribution of the successes among a number of trials, each of which succeeds
// with the probability p. Its draws are floats. Nothing has a derivative in the trials.
func Binomial(trials, p *tensor.Tensor) Distribution {
	const op = "Binomial"
	return elementwise(op, binomial{held(whole.admit(op, "the number of trials", trials)), probability.admit(op, "p", p)}, trials, p)
}

type binomial struct{ trials, p array }

func (d binomial) entropy() array {
	rarer := tensor.Where(d.p.GtScalar(0.5), complement(d.p), d.p)
	return countEntropy(apply(scalar.BinomialEntropy, d.trials, rarer), d.variance(), complement(d.p.MulScalar(2)))
}

func (d binomial) cdf(x array) array {
	below := countCDF(x, func(counts array) array {
		return apply(scalar.Betaincc, counts, d.trials.Sub(counts).AddScalar(1), d.p)
	})
	return fill(below, x.Ge(d.trials), 1)
}

func (d binomial) logProb(x array) array { return apply(scalar.BinomialLogMass, d.trials, d.p, x) }
func (d binomial) sample(n noise) array {
	return apply(scalar.BinomialDraw, d.trials, held(d.p), n.uniform())
}
func (d binomial) mean() array            { return d.trials.Mul(d.p) }
func (d binomial) variance() array        { return d.mean().Mul(complement(d.p)) }
func (d binomial) quantile(p array) array { return apply(scalar.BinomialQuantile, d.trials, d.p, p) }

// NegativeBinomial returns the distribution of the successes before a number of failures, which need
// not be whole. Each trial succeeds with the probability p, so the mean is failures·p/(1 − p). That is
// PyTorch's meaning; SciPy's p is the complement. Its draws are floats.
func NegativeBinomial(failures, p *tensor.Tensor) Distribution {
	const op = "NegativeBinomial"
	return elementwise(op, negativeBinomial{positive.admit(op, "the number of failures", failures), belowOne.admit(op, "p", p)}, failures, p)
}

type negativeBinomial struct{ failures, p array }

func (d negativeBinomial) logProb(x array) array {
	return apply(scalar.NegativeBinomialLogMass, d.failures, d.p, x)
}

func (d negativeBinomial) sample(n noise) array {
	rate := apply(scalar.GammaLogDraw, d.failures, n.uniform()).Exp().Mul(d.mean())
	return poisson{rate}.sample(n)
}

func (d negativeBinomial) entropy() array {
	return countEntropy(apply(scalar.NegativeBinomialEntropy, d.failures, d.p), d.variance(), d.p.AddScalar(1).Div(complement(d.p)))
}

func (d negativeBinomial) cdf(x array) array {
	return countCDF(x, func(counts array) array { return apply(scalar.Betaincc, counts, d.failures, d.p) })
}

func (d negativeBinomial) quantile(p array) array {
	return apply(scalar.NegativeBinomialQuantile, d.failures, d.p, p)
}

func (d negativeBinomial) mean() array     { return d.failures.Mul(d.p).Div(complement(d.p)) }
func (d negativeBinomial) variance() array { return d.mean().Div(complement(d.p)) }
