package dist

import (
	"github.com/adjoint-go/adjoint/internal/scalar"
	"github.com/adjoint-go/adjoint/special"
	"github.com/adjoint-go/adjoint/tensor"
)

// StudentT returns Student's distribution with df degrees of freedom, stretched by scale and moved to loc.
// Its mean is NaN for df ≤ 1. Its variance is NaN there too, and +Inf up to df = 2.
func StudentT(df, loc, scale *tensor.Tensor) Distribution {
	const op = "StudentT"
	f := student{positive.admit(op, "the degrees of freedom", df), finite.admit(op, "the location", loc), positive.admit(op, "the scale", scale)}
	return elementwise(op, f, df, loc, scale)
}

type student struct{ df, loc, scale array }

// halves returns df/2 and (df + 1)/2.
func (d student) halves() (half, power array) {
	half = d.df.MulScalar(0.5)
	return half, half.AddScalar(0.5)
}

// logPeak is the standard log density at 0, with the large terms of its two gamma functions cancelled.
func (d student) logPeak() array {
	half, power := d.halves()
	rests := apply(scalar.StirlingRest, power).Sub(apply(scalar.StirlingRest, half))
	return apply(scalar.Log1pRatio, d.df.Reciprocal()).MulScalar(0.5).Add(rests).SubScalar(0.5 + logRootTwoPi)
}

func (d student) logProb(x array) array {
	t := x.Sub(d.loc).Div(d.scale)
	w := t.Div(d.df.Sqrt())
	log := logOnePlusSquare(w)
	// Both are df·log, but the slope of the first does not cancel for a huge df.
	scaled := tensor.Where(w.Abs().LtScalar(1), t.Square().Mul(apply(scalar.Log1pRatio, w.Square())), d.df.Mul(log))
	fall := scaled.Add(log).MulScalar(0.5)
	return d.logPeak().Sub(d.scale.Log()).Sub(fall)
}

func (d student) sample(n noise) array {
	spread := apply(scalar.GammaLogDraw, d.df.MulScalar(0.5), n.uniform()).MulScalar(-0.5).Exp()
	return n.normal().Mul(spread).Mul(d.scale).Add(d.loc)
}

func (d student) mean() array { return fill(d.loc, d.df.LeScalar(1), nan) }

func (d student) variance() array {
	variance := d.scale.Square().Mul(d.df.Div(d.df.SubScalar(2)))
	return fill(fill(variance, d.df.LeScalar(2), inf), d.df.LeScalar(1), nan)
}

func (d student) entropy() array {
	half, power := d.halves()
	rise := d.df.Reciprocal().Log1p().Add(apply(scalar.DigammaRest, half).Sub(apply(scalar.DigammaRest, power)))
	return power.Mul(rise).Sub(d.logPeak()).Add(d.scale.Log())
}

// The CDF and the quantile go through the incomplete beta function of w = t/√df, except in two places.
// At the centre that has no derivatives, and a series serves. Beyond farOut, where w² may overflow,
// the tail is a power of w.
const farOut = 1e10

// nearCentre reports where the series is exact to rounding.
func (d student) nearCentre(t array) array {
	return t.Square().Mul(d.df.Reciprocal().AddScalar(1)).LtScalar(1e-5)
}

// centreSeries returns a and b for which the CDF is ½ + peak·(t − a·t³ + b·t⁵ − …).
func (d student) centreSeries() (a, b array) {
	inverse := d.df.Reciprocal()
	a = inverse.AddScalar(1).DivScalar(6)
	return a, a.Mul(inverse.MulScalar(3).AddScalar(1)).MulScalar(0.15)
}

// logFarTail is the logarithm of the factor before that power.
func (d student) logFarTail() array { return d.logPeak().Sub(d.df.Log().MulScalar(0.5)) }

func (d student) cdf(x array) array {
	t := x.Sub(d.loc).Div(d.scale)
	half, oneHalf, w := d.df.MulScalar(0.5), constant(t, 0.5), t.Abs().Div(d.df.Sqrt())
	outer := w.Square().AddScalar(1).Reciprocal()
	tails := tensor.Where(w.LtScalar(1), apply(scalar.Betaincc, oneHalf, half, w.Square().Mul(outer)), special.Betainc(half, oneHalf, outer))
	tail := tensor.Where(w.GtScalar(farOut), d.logFarTail().Sub(d.df.Mul(w.Log())).Exp(), tails.MulScalar(0.5))

	a, b := d.centreSeries()
	series := b.Mul(t.Square()).Sub(a).Mul(t.Square()).AddScalar(1).Mul(t)
	return tensor.Where(d.nearCentre(t), series.Mul(d.logPeak().Exp()).AddScalar(0.5), tensor.Where(t.LtScalar(0), tail, complement(tail)))
}

func (d student) quantile(p array) array {
	below := p.LtScalar(0.5)
	half, oneHalf, tail := d.df.MulScalar(0.5), constant(p, 0.5), tensor.Where(below, p, complement(p))
	// 1/(1 + w²) and its complement: whichever is the smaller has all its digits.
	outer, inner := special.Betaincinv(half, oneHalf, tail.MulScalar(2)), apply(scalar.Betainccinv, oneHalf, half, tail.MulScalar(2))
	w := tensor.Where(inner.LtScalar(0.5), inner.Div(complement(inner)), complement(outer).Div(outer)).Sqrt()
	w = tensor.Where(w.GtScalar(farOut), d.logFarTail().Sub(tail.Log()).Div(d.df).Exp(), w)
	t := w.Mul(d.df.Sqrt())

	a, b := d.centreSeries()
	u := p.SubScalar(0.5).Div(d.logPeak().Exp())
	series := a.Square().MulScalar(3).Sub(b).Mul(u.Square()).Add(a).Mul(u.Square()).AddScalar(1).Mul(u)
	return tensor.Where(d.nearCentre(u), series, tensor.Where(below, t.Neg(), t)).Mul(d.scale).Add(d.loc)
}
