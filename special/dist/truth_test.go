package dist_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/special"
	"github.com/adjoint-go/adjoint/special/dist"
	"github.com/adjoint-go/adjoint/tensor"
)

type T = *tensor.Tensor

func number(v float64) T    { return tensor.Scalar(v) }
func vector(v ...float64) T { return tensor.FromSlice(v) }
func read(x T) []float64    { return tensor.Values[float64](x) }

// family builds a distribution from the first elements of one vector, so that one gradient covers everything.
type family struct {
	parameters int
	build      func(v T) dist.Distribution
}

func ofOne(f func(a T) dist.Distribution) family {
	return family{1, func(v T) dist.Distribution { return f(v.Select(-1, 0)) }}
}

func ofTwo(f func(a, b T) dist.Distribution) family {
	return family{2, func(v T) dist.Distribution { return f(v.Select(-1, 0), v.Select(-1, 1)) }}
}

var families = map[string]family{
	"Normal": ofTwo(dist.Normal), "LogNormal": ofTwo(dist.LogNormal), "Cauchy": ofTwo(dist.Cauchy), "Laplace": ofTwo(dist.Laplace),
	"Uniform": ofTwo(dist.Uniform), "Exponential": ofOne(dist.Exponential), "Gamma": ofTwo(dist.Gamma), "Beta": ofTwo(dist.Beta),
	"Bernoulli": ofOne(dist.Bernoulli), "BernoulliLogits": ofOne(dist.BernoulliLogits), "Poisson": ofOne(dist.Poisson),
	"Binomial": ofTwo(dist.Binomial), "NegativeBinomial": ofTwo(dist.NegativeBinomial),
	"Dirichlet3": {3, dist.Dirichlet}, "Categorical4": {4, dist.Categorical}, "CategoricalLogits4": {4, dist.CategoricalLogits},
	"StudentT": {3, func(v T) dist.Distribution { return dist.StudentT(v.Select(-1, 0), v.Select(-1, 1), v.Select(-1, 2)) }},
	"MultivariateNormal3": {12, func(v T) dist.Distribution {
		return dist.MultivariateNormal(v.Narrow(-1, 0, 3), v.Narrow(-1, 3, 9).Reshape(append(v.Shape()[:v.Rank()-1], 3, 3)...))
	}},
}

// evaluate calls a method. The arguments are the parameters, and then the point or the other distribution's.
func evaluate(name, method string, args T) T {
	f := families[name]
	d, rest := f.build(args.Narrow(0, 0, f.parameters)), args.Narrow(0, f.parameters, args.Dim(0)-f.parameters)
	switch method {
	case "LogProb":
		return d.LogProb(rest).Sum()
	case "CDF":
		return d.CDF(rest).Sum()
	case "Quantile":
		return d.Quantile(rest).Sum()
	case "Mean":
		return d.Mean()
	case "Variance":
		return d.Variance()
	case "KL":
		return dist.KL(d, f.build(rest))
	}
	return d.Entropy()
}

func fixture[Case any](t *testing.T, name string) (cases []Case) {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name + ".json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &cases))
	require.NotEmpty(t, cases)
	return cases
}

// near allows a relative error on the larger of the truth and a floor. An infinity or a NaN must be matched.
func near(t *testing.T, want, got, tolerance, floor float64, what string) {
	t.Helper()
	same := want == got || math.IsNaN(want) && math.IsNaN(got)
	if !same && (math.IsInf(want, 0) || !(math.Abs(got-want) <= tolerance*max(math.Abs(want), floor))) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func allNear(t *testing.T, want, got T, tolerance float64, what string) {
	t.Helper()
	require.Equal(t, want.Shape(), got.Shape(), what)
	results := read(got)
	for i, v := range read(want) {
		near(t, v, results[i], tolerance, 1, what)
	}
}

func TestOrdinaryParametersMatchSciPy(t *testing.T) {
	parse := func(texts []string) T {
		numbers := make([]float64, len(texts))
		for i, text := range texts {
			var err error
			numbers[i], err = strconv.ParseFloat(text, 64)
			require.NoError(t, err)
		}
		return vector(numbers...)
	}
	for _, c := range fixture[struct {
		Family, Method string
		Args, Values   []string
	}](t, "scipy") {
		allNear(t, parse(c.Values), evaluate(c.Family, c.Method, parse(c.Args)).Reshape(-1), 1e-13, fmt.Sprint(c))
	}
}

type truth struct {
	Family, Method string
	Args, Gradient []float64
	Value          float64
}

func TestExtremeValuesAndGradientsMatchMpmath(t *testing.T) {
	for _, c := range fixture[truth](t, "mpmath") {
		value, gradient := autodiff.ValueAndGrad(func(x ...T) T { return evaluate(c.Family, c.Method, x[0]) }, vector(c.Args...))
		what := fmt.Sprint(c.Family, ".", c.Method, c.Args)
		// A logarithm is held to an absolute error near zero. A CDF or a quantile is held to a
		// relative one, and besides to what a rounding of each argument would change.
		floor, slopeTolerance := 1.0, 1e-11
		if c.Method == "CDF" || c.Method == "Quantile" {
			floor = math.Abs(c.Value)
			for i, arg := range c.Args {
				floor += math.Abs(arg*c.Gradient[i]) / 100
			}
			slopeTolerance = max(slopeTolerance, 1e-13*floor/max(math.Abs(c.Value), 1e-300))
			if c.Method == "Quantile" { // the slopes are those at the rounded quantile, which a narrow peak makes matter
				slopeTolerance = max(slopeTolerance, 1e-14*math.Sqrt(c.Args[0]))
			}
		}
		near(t, c.Value, value.Item(), 1e-13, floor, what)
		for i, slope := range read(gradient[0]) {
			slopeFloor := 0.0
			if c.Args[i] != 0 {
				slopeFloor = 1e-3 * min(floor, max(1, math.Abs(c.Value))) / math.Abs(c.Args[i])
			}
			near(t, c.Gradient[i], slope, slopeTolerance, slopeFloor, fmt.Sprint(what, " slope ", i))
		}
	}
}

func TestInversesUndoTheirFunctions(t *testing.T) {
	shapes := vector(1e-3, 0.03, 0.5, 1, 2.5, 40, 999, 1e5, 1e11)
	a, b, p := shapes.Reshape(-1, 1, 1), shapes.Reshape(-1, 1), vector(1e-300, 1e-40, 1e-6, 0.1, 0.5, 0.7, 0.999)
	// The probability must lie between those of the root's close neighbours.
	brackets := func(name string, x T, end float64, f func(x T) T) {
		below, above := f(x.MulScalar(1-1e-15).SubScalar(1e-320).Clamp(0, end)), f(x.MulScalar(1+1e-15).AddScalar(1e-320).Clamp(0, end))
		inside := below.Minimum(above).Le(p.MulScalar(1 + 1e-13)).And(below.Maximum(above).Ge(p.MulScalar(1 - 1e-13)))
		assert.Empty(t, read(inside.Not().Nonzero()), name)
	}
	brackets("Igammainv", special.Igammainv(b, p), math.Inf(1), func(x T) T { return special.Igamma(b, x) })
	brackets("Igammacinv", special.Igammacinv(b, p), math.Inf(1), func(x T) T { return special.Igammac(b, x) })
	brackets("Betaincinv", special.Betaincinv(a, b, p), 1, func(x T) T { return special.Betainc(a, b, x) })

	ends, nan, inf := vector(-0.1, 0, 1, 1.1), math.NaN(), math.Inf(1)
	allNear(t, vector(nan, 0, inf, nan), special.Igammainv(number(2), ends), 0, "Igammainv")
	allNear(t, vector(nan, inf, 0, nan), special.Igammacinv(number(2), ends), 0, "Igammacinv")
	allNear(t, vector(nan, 0, 1, nan), special.Betaincinv(number(2), number(3), ends), 0, "Betaincinv")
}

func TestInversesHaveHighDerivatives(t *testing.T) {
	// With b = 1 the inverse is p^(1/a).
	inverse := func(v T) T { return special.Betaincinv(v.Select(0, 0), number(1), v.Select(0, 1)) }
	power := func(v T) T { return v.Select(0, 1).Pow(v.Select(0, 0).Reciprocal()) }
	for order := range 4 {
		inverse, power = autodiff.Jacobian(inverse), autodiff.Jacobian(power)
		allNear(t, power(vector(1.7, 0.3)), inverse(vector(1.7, 0.3)), 1e-10, fmt.Sprint("order ", order+1))
	}
}

func TestEntropiesOfWideCounts(t *testing.T) {
	// The sum and the expansion meet at a variance of 10⁸.
	for _, rate := range []float64{0.99e8, 1.01e8, 1e30} {
		near(t, math.Log(2*math.Pi*math.E*rate)/2-1/(12*rate), dist.Poisson(number(rate)).Entropy().Item(), 1e-14, 1, "Poisson")
	}
	for _, n := range []float64{3e8, 6e8} {
		v := n * 0.3 * 0.7
		near(t, math.Log(2*math.Pi*math.E*v)/2-0.16/(12*v), dist.Binomial(number(n), number(0.7)).Entropy().Item(), 1e-14, 1, "Binomial")
	}
	for _, q := range []float64{0x1p-10, 0x1p-50} {
		geometric := -math.Log(q) - (1-q)*math.Log1p(-q)/q
		near(t, geometric, dist.NegativeBinomial(number(1), number(1-q)).Entropy().Item(), 1e-14, 1, "NegativeBinomial")
	}
}
