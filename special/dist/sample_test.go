package dist_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/special/dist"
	"github.com/adjoint-go/adjoint/tensor"
)

func drawCount() int {
	if testing.Short() {
		return 2000
	}
	return 50000
}

// fits is Pearson's test on bins between the distribution's quantiles, at a level of one in 10,000.
func fits(draws T, d dist.Distribution) bool {
	levels := tensor.Concat(0, vector(0.004), tensor.Spec{DType: tensor.Float64}.Linspace(0.025, 0.975, 39), vector(0.996))
	edges, sorted := slices.Compact(read(d.Quantile(levels))), read(draws)
	slices.Sort(sorted)
	var statistic, bins, before float64
	for i, upTo := range append(read(d.CDF(vector(edges...))), 1) {
		count := len(sorted)
		if i < len(edges) {
			count, _ = slices.BinarySearch(sorted, math.Nextafter(edges[i], math.Inf(1)))
		}
		if expected := (upTo - before) * float64(draws.NumElements()); expected > 0 || count > 0 {
			statistic += math.Pow(float64(count)-expected, 2) / expected
			bins++
		}
		sorted, before = sorted[count:], upTo
	}
	return statistic < dist.Gamma(number((bins-1)/2), number(0.5)).Quantile(number(1-1e-4)).Item()
}

func TestDrawsFitTheirDistributions(t *testing.T) {
	for name, list := range map[string][][]float64{
		"Normal": {{1, 2}}, "LogNormal": {{1, 2}}, "Cauchy": {{1, 2}}, "Laplace": {{1, 2}}, "Uniform": {{-1, 2}}, "Exponential": {{3}},
		"StudentT":  {{0.1, 1, 2}, {4, 0, 1}, {1e12, 0, 1}},
		"Gamma":     {{0.01, 1}, {0.7, 2}, {1, 1}, {6.5, 3}, {1e22, 1}},
		"Beta":      {{0.01, 0.3}, {0.5, 0.5}, {2, 7}, {3, 1e14}, {1e18, 2e18}},
		"Bernoulli": {{0.2}}, "BernoulliLogits": {{1.5}}, "Categorical4": {{1, 0, 5, 2}}, "CategoricalLogits4": {{1, -1, 0, 2}},
		"Poisson":          {{0.1}, {29}, {30.7}, {1234.5}, {1e14}},
		"Binomial":         {{1, 0.5}, {20, 0.9}, {70, 0.45}, {5000, 0.7}, {1e15, 1e-14}, {1e14, 0.3}},
		"NegativeBinomial": {{0.2, 0.99}, {4, 0.3}, {1e6, 0.5}},
	} {
		for i, parameters := range list {
			d := families[name].build(vector(parameters...))
			assert.True(t, fits(d.Sample(tensor.NewGenerator(uint64(i)), drawCount()), d), "%s%v", name, parameters)
		}
	}
	other := dist.Gamma(number(7.2), number(3)).Sample(tensor.NewGenerator(1), drawCount())
	assert.False(t, fits(other, dist.Gamma(number(6.5), number(3))), "the test must tell distributions apart")
}

func TestDrawsOfVectorsFit(t *testing.T) {
	g := tensor.NewGenerator(1)
	for _, c := range [][]float64{{0.5, 2, 7}, {0.01, 0.2, 0.3}, {1e15, 2e15, 1e15}} {
		draws := dist.Dirichlet(vector(c...)).Sample(g, drawCount())
		assert.True(t, fits(draws.Select(1, 0), dist.Beta(number(c[0]), number(c[1]+c[2]))), c)
		assert.True(t, fits(draws.Select(1, 1).Div(draws.Narrow(1, 1, 2).Sum(1)), dist.Beta(number(c[1]), number(c[2]))), c)
	}
	covariances := vector(2, 0.6, 0.6, 1, 1, -0.9, -0.9, 1).Reshape(2, 2, 2)
	draws := dist.MultivariateNormal(vector(1, 5), covariances).Sample(g, drawCount())
	for i, varianceOfSum := range []float64{4.2, 0.2} {
		assert.True(t, fits(draws.Select(1, i).Sum(1), dist.Normal(number(6), number(math.Sqrt(varianceOfSum)))))
	}
}

func TestADrawMovesWithItsQuantile(t *testing.T) {
	for name, list := range map[string][][]float64{
		"Normal": {{1, 2}}, "LogNormal": {{1, 0.5}}, "Cauchy": {{1, 2}}, "Laplace": {{1, 2}}, "Uniform": {{-1, 2}}, "Exponential": {{3}},
		"Gamma": {{0.02, 1}, {0.7, 2}, {6.5, 3}, {3000, 1}}, "Beta": {{0.2, 0.9}, {2, 7}, {500, 3000}},
	} {
		for _, parameters := range list {
			v, build := vector(parameters...), families[name].build
			draw := func(v T) T { return build(v).Sample(tensor.NewGenerator(3), 20) }
			levels := build(v).CDF(draw(v))
			quantile := func(v T) T { return build(v).Quantile(levels) }
			// Relative to each draw, so that the tiny ones count.
			drawn := func(v T) T { return draw(v).Abs().Log().Sum() }
			solved := func(v T) T { return quantile(v).Abs().Log().Sum() }
			allNear(t, autodiff.Grad(solved)(v), autodiff.Grad(drawn)(v), 1e-9, fmt.Sprint(name, parameters))
			allNear(t, autodiff.Hessian(solved)(v), autodiff.Hessian(drawn)(v), 1e-8, fmt.Sprint(name, parameters, " twice"))
		}
	}
}

func TestGradientsOfDrawsAreUnbiased(t *testing.T) {
	for name, parameters := range map[string][]float64{
		"Dirichlet3": {0.5, 2, 4}, "StudentT": {12, 1, 2}, "MultivariateNormal3": {1, 2, 3, 2, 0.6, -0.3, 0.6, 1, 0.2, -0.3, 0.2, 0.5},
	} {
		v, n := vector(parameters...), drawCount()/5
		want := autodiff.Grad(func(v T) T {
			d := families[name].build(v)
			return d.Variance().Add(d.Mean().Square()).Sum()
		})(v)
		each := autodiff.Grad(func(v T) T { return families[name].build(v).Sample(tensor.NewGenerator(5)).Square().Sum() })(v.Expand(n, len(parameters)))
		errors := each.Mean(0).Sub(want).Abs().Div(each.Std(0).AddScalar(1e-9)).MulScalar(math.Sqrt(float64(n)))
		assert.Less(t, errors.Max().Item(), 4.5, name)
	}
}

func TestRoundedDrawsStayInTheSupport(t *testing.T) {
	for _, dtype := range []tensor.DType{tensor.Float16, tensor.BFloat16, tensor.Float32, tensor.Float64} {
		tiny := vector(1e-3, 1e-3, 1e-3).Cast(dtype)
		for i, d := range []dist.Distribution{dist.Gamma(tiny, tiny), dist.Beta(tiny, tiny), dist.Dirichlet(tiny)} {
			draws := d.Sample(tensor.NewGenerator(1), 200)
			require.Equal(t, dtype, draws.DType())
			assert.Equal(t, 1.0, d.LogProb(draws).IsFinite().All().Item(), "%v %d", dtype, i)
		}
	}
}

func TestKLIsTheMeanOfTheLogRatio(t *testing.T) {
	pairs := [][2]dist.Distribution{
		{dist.Exponential(number(2)), dist.Gamma(number(1.5), number(1))}, {dist.Gamma(number(1.5), number(1)), dist.Exponential(number(2))},
		{dist.Uniform(number(0), number(2)), dist.Normal(number(1), number(2))}, {dist.Exponential(number(2)), dist.Normal(number(1), number(2))},
		{dist.StudentT(number(9), number(0), number(1)), dist.Normal(number(1), number(2))},
	}
	for _, c := range ordinary {
		if build := families[c.name].build; c.name != "StudentT" {
			pairs = append(pairs, [2]dist.Distribution{build(vector(c.first...)), build(vector(c.second...))})
		}
	}
	for i, pair := range pairs {
		p, q := pair[0], pair[1]
		x := p.Sample(tensor.NewGenerator(7), drawCount())
		ratios := p.LogProb(x).Sub(q.LogProb(x))
		assert.InDelta(t, ratios.Mean().Item(), dist.KL(p, q).Item(), 1e-12+4*ratios.Std().Item()/math.Sqrt(float64(drawCount())), "pair %d", i)
		assert.InDelta(t, 0, dist.KL(q, q).Item(), 1e-14, "pair %d", i)
	}
}
