package dist

import (
	"math"

	"github.com/adjoint-go/adjoint/tensor"
)

// The families of this file have elementary quantiles, and draw through them.

// Cauchy returns the Cauchy distribution whose median is loc and whose quartiles are scale away.
// Its mean is NaN and its variance +Inf.
func Cauchy(loc, scale *tensor.Tensor) Distribution {
	const op = "Cauchy"
	return elementwise(op, cauchy{finite.admit(op, "the location", loc), positive.admit(op, "the scale", scale)}, loc, scale)
}

type cauchy struct{ loc, scale array }

func (d cauchy) logProb(x array) array {
	return logOnePlusSquare(x.Sub(d.loc).Div(d.scale)).Add(d.scale.Log().AddScalar(math.Log(math.Pi))).Neg()
}

func (d cauchy) quantile(p array) array {
	// The tangent's argument stays small, so that its rounding does no harm.
	tan := func(turn array) array { return turn.MulScalar(math.Pi).Tan() }
	tails := tensor.Where(p.LtScalar(0.5), tan(p).Reciprocal().Neg(), tan(complement(p)).Reciprocal())
	centred := p.SubScalar(0.5)
	return tensor.Where(centred.Abs().LtScalar(0.25), tan(centred), tails).Mul(d.scale).Add(d.loc)
}

func (d cauchy) sample(n noise) array { return d.quantile(n.uniform()) }
func (d cauchy) mean() array          { return constant(d.loc, nan) }
func (d cauchy) variance() array      { return constant(d.loc, inf) }
func (d cauchy) entropy() array       { return d.scale.Log().AddScalar(math.Log(4 * math.Pi)) }
func (d cauchy) cdf(x array) array    { return d.scale.Atan2(d.loc.Sub(x)).DivScalar(math.Pi) }

// Laplace returns the distribution with the density e^(−|x − loc|/scale)/(2·scale).
func Laplace(loc, scale *tensor.Tensor) Distribution {
	const op = "Laplace"
	return elementwise(op, laplace{finite.admit(op, "the location", loc), positive.admit(op, "the scale", scale)}, loc, scale)
}

type laplace struct{ loc, scale array }

func (d laplace) logProb(x array) array {
	return x.Sub(d.loc).Abs().Div(d.scale).Add(d.scale.Log().AddScalar(math.Ln2)).Neg()
}

func (d laplace) cdf(x array) array {
	z := x.Sub(d.loc).Div(d.scale)
	return tensor.Where(z.LtScalar(0), z.Exp().MulScalar(0.5), complement(z.Neg().Exp().MulScalar(0.5)))
}

func (d laplace) quantile(p array) array {
	z := tensor.Where(p.LtScalar(0.5), p.MulScalar(2).Log(), complement(p).MulScalar(2).Log().Neg())
	return z.Mul(d.scale).Add(d.loc)
}

func (d laplace) sample(n noise) array { return d.quantile(n.uniform()) }
func (d laplace) mean() array          { return d.loc }
func (d laplace) variance() array      { return d.scale.Square().MulScalar(2) }
func (d laplace) entropy() array       { return d.scale.Log().AddScalar(1 + math.Ln2) }

// Uniform returns the uniform distribution on [low, high].
func Uniform(low, high *tensor.Tensor) Distribution {
	const op = "Uniform"
	f := uniform{low: finite.admit(op, "low", low), high: finite.admit(op, "high", high)}
	broadcast(op, low.Shape(), high.Shape())
	f.width = positive.admit(op, "high - low", f.high.Sub(f.low))
	return elementwise(op, f, low, high)
}

type uniform struct{ low, high, width array }

func (d uniform) logProb(x array) array {
	return keepNaN(fill(d.width.Log().Neg(), x.Lt(d.low).Or(x.Gt(d.high)), -inf), x)
}

func (d uniform) cdf(x array) array {
	return fill(fill(x.Sub(d.low).Div(d.width), x.Lt(d.low), 0), x.Gt(d.high), 1)
}

func (d uniform) quantile(p array) array {
	return tensor.Where(p.LtScalar(0.5), d.low.Add(d.width.Mul(p)), d.high.Sub(d.width.Mul(complement(p))))
}

func (d uniform) sample(n noise) array { return d.quantile(n.uniform()) }
func (d uniform) mean() array          { return d.low.MulScalar(0.5).Add(d.high.MulScalar(0.5)) }
func (d uniform) variance() array      { return d.width.Square().DivScalar(12) }
func (d uniform) entropy() array       { return d.width.Log() }

// Exponential returns the exponential distribution with the mean 1/rate.
func Exponential(rate *tensor.Tensor) Distribution {
	const op = "Exponential"
	return elementwise(op, exponential{positive.admit(op, "the rate", rate)}, rate).drawing(aboveZero)
}

type exponential struct{ rate array }

func (d exponential) logProb(x array) array {
	return fill(d.rate.Log().Sub(d.rate.Mul(x)), x.LtScalar(0), -inf)
}

func (d exponential) cdf(x array) array {
	return fill(d.rate.Mul(x).Neg().Expm1().Neg(), x.LtScalar(0), 0)
}

func (d exponential) quantile(p array) array { return p.Neg().Log1p().Neg().Div(d.rate) }
func (d exponential) sample(n noise) array   { return d.quantile(n.uniform()) }
func (d exponential) mean() array            { return d.rate.Reciprocal() }
func (d exponential) variance() array        { return d.mean().Square() }
func (d exponential) entropy() array         { return complement(d.rate.Log()) }
