package dist

import (
	"github.com/adjoint-go/adjoint/special"
	"github.com/adjoint-go/adjoint/tensor"
)

// Normal returns the normal distribution with a mean and a standard deviation.
func Normal(mean, std *tensor.Tensor) Distribution {
	const op = "Normal"
	return elementwise(op, normal{finite.admit(op, "the mean", mean), positive.admit(op, "the standard deviation", std)}, mean, std)
}

type normal struct{ loc, scale array }

func (d normal) logProb(x array) array {
	z := x.Sub(d.loc).Div(d.scale)
	return z.Square().MulScalar(-0.5).Sub(d.scale.Log().AddScalar(logRootTwoPi))
}

func (d normal) sample(n noise) array   { return n.normal().Mul(d.scale).Add(d.loc) }
func (d normal) mean() array            { return d.loc }
func (d normal) variance() array        { return d.scale.Square() }
func (d normal) entropy() array         { return d.scale.Log().AddScalar(0.5 + logRootTwoPi) }
func (d normal) cdf(x array) array      { return special.Ndtr(x.Sub(d.loc).Div(d.scale)) }
func (d normal) quantile(p array) array { return special.Ndtri(p).Mul(d.scale).Add(d.loc) }

// LogNormal returns the distribution whose logarithm is normal, with this mean and standard deviation.
func LogNormal(mean, std *tensor.Tensor) Distribution {
	const op = "LogNormal"
	log := normal{finite.admit(op, "the mean", mean), positive.admit(op, "the standard deviation", std)}
	return elementwise(op, logNormal{log}, mean, std).drawing(aboveZero)
}

type logNormal struct{ log normal }

func (d logNormal) logProb(x array) array {
	log := x.Log()
	return fill(d.log.logProb(log).Sub(log), x.LeScalar(0), -inf)
}

func (d logNormal) variance() array {
	spread := d.log.variance()
	return d.log.loc.Add(spread).MulScalar(2).Exp().Mul(spread.Neg().Expm1().Neg())
}

func (d logNormal) sample(n noise) array   { return d.log.sample(n).Exp() }
func (d logNormal) mean() array            { return d.log.variance().MulScalar(0.5).Add(d.log.loc).Exp() }
func (d logNormal) entropy() array         { return d.log.entropy().Add(d.log.loc) }
func (d logNormal) cdf(x array) array      { return fill(d.log.cdf(x.Log()), x.LeScalar(0), 0) }
func (d logNormal) quantile(p array) array { return d.log.quantile(p).Exp() }
