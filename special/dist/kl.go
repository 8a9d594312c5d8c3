package dist

import (
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/scalar"
	"github.com/adjoint-go/adjoint/tensor"
)

// KL returns the Kullback–Leibler divergence KL(p ‖ q): the mean under p of ln p − ln q. The batches broadcast.
//
// It takes two distributions of one family, other than StudentT; an Exponential and a Gamma; and any
// continuous distribution of numbers as p, if q is Normal. Two Binomials must have the same trials, and
// two NegativeBinomials the same failures. Any other pair panics with a [*tensor.Error].
func KL(p, q Distribution) *tensor.Tensor {
	const op = "KL"
	if p == nil || q == nil {
		panic(fault.New(op, "a distribution is nil"))
	}
	from, to := p.implementation(), q.implementation()
	shape := broadcast(op, from.batch, to.batch)
	divergence := divergenceOf(from.family, to.family)
	if divergence == nil {
		panic(fault.New(op, "there is no formula for %s and %s; estimate it as the mean of p.LogProb(x) - q.LogProb(x) over draws from p", from.name, to.name))
	}
	return from.rounded(divergence, shape, to.given...)
}

// divergenceOf returns nil for a pair that has no formula.
func divergenceOf(p, q family) array {
	for _, formula := range formulas {
		if divergence := formula(asGamma(p), asGamma(q)); divergence != nil {
			return divergence
		}
	}
	if target, ok := q.(normal); ok {
		switch p.(type) {
		case logNormal, student, cauchy, laplace, uniform, exponential, gamma, beta:
			spread := p.variance().Div(target.variance())
			divergence := spread.MulScalar(0.5).Sub(target.logProb(p.mean())).Sub(p.entropy())
			return fill(divergence, spread.IsFinite().Not(), inf)
		}
	}
	return nil
}

func asGamma(f family) family {
	if e, ok := f.(exponential); ok {
		return gamma{constant(e.rate, 1), e.rate}
	}
	return f
}

var formulas = []func(p, q family) array{
	within(normalKL), within(multivariateKL), within(cauchyKL), within(laplaceKL), within(uniformKL), within(gammaKL), within(dirichletKL),
	within(func(p, q logNormal) array { return normalKL(p.log, q.log) }),
	within(func(p, q beta) array { return dirichletKL(p.pair(), q.pair()) }),
	within(func(p, q poisson) array { return deviance(p.rate, q.rate) }),
	within(func(p, q bernoulli) array { return outcomeKL(p.zero, q.zero).Add(outcomeKL(p.one, q.one)) }),
	within(func(p, q categorical) array {
		requireSameLength(p.p, q.p)
		return outcomeKL(p.outcome, q.outcome).Sum(-1)
	}),
	within(func(p, q binomial) array {
		zero.admit("KL", "the difference between the numbers of trials", p.trials.Sub(q.trials))
		return fill(trialKL(p.p, q.p).Mul(p.trials), p.trials.EqScalar(0), 0)
	}),
	within(func(p, q negativeBinomial) array {
		zero.admit("KL", "the difference between the numbers of failures", p.failures.Sub(q.failures))
		// The second term is zero, and has the slope that the divergence has as the two numbers part.
		parting := q.failures.Sub(p.failures).Mul(p.p.Neg().Log1p().Sub(q.p.Neg().Log1p()))
		return trialKL(p.p, q.p).Mul(p.failures).Div(complement(p.p)).Add(parting)
	}),
}

// within restricts a formula to two members of its family.
func within[F family](formula func(p, q F) array) func(p, q family) array {
	return func(p, q family) array {
		from, isFrom := p.(F)
		to, isTo := q.(F)
		if !isFrom || !isTo {
			return nil
		}
		return formula(from, to)
	}
}

func requireSameLength(p, q array) {
	if p.Dim(-1) != q.Dim(-1) {
		panic(fault.With(fault.New("KL", "the last dims of the two distributions differ"), p.Shape(), q.Shape()))
	}
}

// deviance is k·ln(k/m) + m − k. It is never negative, so sums of it do not cancel.
func deviance(k, m array) array { return apply(scalar.Deviance, k, m) }

// scaleKL is r − 1 − ln r.
func scaleKL(r array) array { return deviance(constant(r, 1), r) }

// stretchKL is the divergence between two centred normal distributions whose deviations have the ratio r.
func stretchKL(r array) array { return scaleKL(r).Add(r.SubScalar(1).Square().MulScalar(0.5)) }

func trialKL(p, q array) array { return deviance(p, q).Add(deviance(complement(p), complement(q))) }

// outcomeKL is the deviance of two probabilities, which their logarithms keep finite where they underflow.
func outcomeKL(p, q outcome) array {
	gap := p.log.Sub(q.log)
	far := fill(p.expect(gap), gap.EqScalar(inf), inf).Add(q.p.Sub(p.p))
	return tensor.Where(gap.Abs().LtScalar(1), p.p.Mul(gap.Neg().Expm1().Add(gap)), far)
}

func normalKL(p, q normal) array {
	return p.loc.Sub(q.loc).Div(q.scale).Square().MulScalar(0.5).Add(stretchKL(p.scale.Div(q.scale)))
}

func multivariateKL(p, q multivariate) array {
	requireSameLength(p.loc, q.loc)
	ratio := q.whitened(p.factor)
	shear := ratio.Tril(-1).Square().Sum(-2, -1)
	return q.distance(p.loc).Add(shear).MulScalar(0.5).Add(stretchKL(ratio.Diagonal(0)).Sum(-1))
}

func cauchyKL(p, q cauchy) array {
	unit := p.scale.Sqrt().Mul(q.scale.Sqrt()).MulScalar(2)
	return p.scale.Sub(q.scale).Div(unit).Square().Add(p.loc.Sub(q.loc).Div(unit).Square()).Log1p()
}

func laplaceKL(p, q laplace) array {
	// Abs would hide the second derivative where the locations are equal.
	shift := p.loc.Sub(q.loc).Div(p.scale)
	distance, ratio := tensor.Where(shift.LtScalar(0), shift.Neg(), shift), p.scale.Div(q.scale)
	return scaleKL(ratio).Add(ratio.Mul(distance.Neg().Expm1().Add(distance)))
}

func uniformKL(p, q uniform) array {
	return fill(q.width.Div(p.width).Log(), p.low.Lt(q.low).Or(p.high.Gt(q.high)), inf)
}

func gammaKL(p, q gamma) array {
	rests := apply(scalar.StirlingRest, q.shape).Sub(apply(scalar.StirlingRest, p.shape)).
		Add(q.shape.Sub(p.shape).Mul(apply(scalar.DigammaRest, p.shape)))
	return deviance(q.shape, p.shape.Mul(q.rate.Div(p.rate))).Add(p.shape.Div(q.shape).Log().MulScalar(0.5)).Add(rests)
}

func dirichletKL(p, q dirichlet) array {
	requireSameLength(p.concentration, q.concentration)
	pEach, pSum := p.parts()
	qEach, qSum := q.parts()
	return gammaKL(pEach, qEach).Sum(-1).Sub(gammaKL(pSum, qSum))
}
