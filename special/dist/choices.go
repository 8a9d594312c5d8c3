package dist

import (
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/special"
	"github.com/adjoint-go/adjoint/tensor"
)

// outcome is a probability and its logarithm, each of which has digits that the other lacks.
type outcome struct{ p, log array }

// expect returns p·x, which is zero for an impossible outcome whatever x is.
func (o outcome) expect(x array) array { return fill(o.p.Mul(x), o.log.EqScalar(-inf), 0) }

// Bernoulli returns the distribution that is 1 with the probability p, and otherwise 0. Its draws are floats.
func Bernoulli(p *tensor.Tensor) Distribution {
	const op = "Bernoulli"
	one := probability.admit(op, "p", p)
	return elementwise(op, bernoulli{outcome{complement(one), one.Neg().Log1p()}, outcome{one, one.Log()}}, p)
}

// BernoulliLogits is [Bernoulli] with the probability sigmoid(logits), which it keeps exact however near
// to 0 or 1. The logits may be infinite.
func BernoulliLogits(logits *tensor.Tensor) Distribution {
	const op = "BernoulliLogits"
	odds := number.admit(op, "a logit", logits)
	of := func(odds array) outcome { return outcome{odds.Sigmoid(), special.LogSigmoid(odds)} }
	return elementwise(op, bernoulli{of(odds.Neg()), of(odds)}, logits)
}

type bernoulli struct{ zero, one outcome }

func (d bernoulli) logProb(x array) array {
	return keepNaN(tensor.Where(x.EqScalar(1), d.one.log, fill(d.zero.log, x.NeScalar(0), -inf)), x)
}

func (d bernoulli) cdf(x array) array {
	return keepNaN(fill(fill(d.zero.p, x.LtScalar(0), 0), x.GeScalar(1), 1), x)
}

func (d bernoulli) quantile(p array) array {
	return wide(p.Gt(d.zero.p).Or(p.EqScalar(1).And(d.one.p.GtScalar(0))))
}

func (d bernoulli) sample(n noise) array { return wide(n.uniform().Lt(d.one.p)) }
func (d bernoulli) mean() array          { return d.one.p }
func (d bernoulli) variance() array      { return d.one.p.Mul(d.zero.p) }
func (d bernoulli) entropy() array {
	return d.zero.expect(d.zero.log.Neg()).Add(d.one.expect(d.one.log.Neg()))
}

// Categorical returns the distribution of a position along the last dim of the weights, whose chance is
// in proportion to its weight. Its draws are Int64. Its mean, variance, CDF and quantile are those of
// the position as a number.
func Categorical(weights *tensor.Tensor) Distribution {
	const op = "Categorical"
	w := nonnegative.admitVectors(op, "a weight", weights)
	p := w.Div(positive.admit(op, "the sum of the weights", w.SumKeep(-1)))
	return &distribution{family: categorical{outcome{p, p.Log()}}, name: op, given: values(weights), batch: leading(w, 1)}
}

// CategoricalLogits is [Categorical] with the weights e^logits. A logit of −Inf rules a position out.
func CategoricalLogits(logits *tensor.Tensor) Distribution {
	const op = "CategoricalLogits"
	l := belowInf.admitVectors(op, "a logit", logits)
	finite.admit(op, "the largest logit", held(l).Max(-1))
	log := l.LogSoftmax(-1)
	return &distribution{family: categorical{outcome{log.Exp(), log}}, name: op, given: values(logits), batch: leading(l, 1)}
}

type categorical struct{ outcome }

func (d categorical) classes() int { return d.p.Dim(-1) }

func (d categorical) positions() array { return d.p.Spec().Arange(0, float64(d.classes()), 1) }

// pick returns each row's element at x, or at the nearest position.
func (d categorical) pick(rows, x array) array {
	shape := broadcast("Categorical", leading(rows, 1), x.Shape())
	position := fill(held(x), x.IsNaN(), 0).Clamp(0, float64(d.classes()-1)).Cast(tensor.Int64)
	// One flat look-up, since expanding the rows to every point would make their gradient as large.
	flat, starts := rows.Reshape(-1), position.Spec().Arange(0, float64(rows.NumElements()), float64(d.classes()))
	return flat.Gather(0, starts.Reshape(leading(rows, 1)...).Add(position).Reshape(-1)).Reshape(shape...)
}

func (d categorical) logProb(x array) array {
	outside := x.LtScalar(0).Or(x.GeScalar(float64(d.classes()))).Or(x.Ne(x.Floor()))
	return keepNaN(fill(d.pick(d.log, x), outside, -inf), x)
}

// cumulative ends at exactly 1.
func (d categorical) cumulative() array {
	sums := d.p.CumSum(-1)
	return sums.Div(sums.Narrow(-1, d.classes()-1, 1))
}

func (d categorical) cdf(x array) array {
	return keepNaN(fill(d.pick(d.cumulative(), x), x.LtScalar(0), 0), x)
}

func (d categorical) quantile(p array) array {
	return wide(d.cumulative().Lt(p.Unsqueeze(-1)).Sum(-1))
}

func (d categorical) sample(n noise) array {
	count := product(n.shape[:len(n.shape)-d.p.Rank()+1])
	draws := array(ops.Multinomial((*ops.Generator)(n.generator), (*engine.Value)(d.p), count, true))
	return draws.Unsqueeze(0).Transpose(0, -1).Reshape(n.shape...)
}

func (d categorical) variance() array {
	return d.positions().Sub(d.mean().Unsqueeze(-1)).Square().Mul(d.p).Sum(-1)
}

func (d categorical) mean() array    { return d.positions().Mul(d.p).Sum(-1) }
func (d categorical) entropy() array { return d.expect(d.log.Neg()).Sum(-1) }
