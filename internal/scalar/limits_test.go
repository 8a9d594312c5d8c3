package scalar_test

import (
	"math"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/check/accuracy"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

var (
	infinity   = math.Inf(1)
	notANumber = math.NaN()
	minusZero  = math.Copysign(0, -1)
)

// limit is a function's value and its first derivatives in x, at one point.
type limit struct {
	f    *scalar.Function
	x, y float64
	want []float64
}

func at(f *scalar.Function, x float64, want ...float64) limit { return limit{f: f, x: x, want: want} }

func atPair(f *scalar.Function, x, y float64, want ...float64) limit { return limit{f, x, y, want} }

func TestElementaryLimits(t *testing.T) {
	inf, nan := infinity, notANumber
	for _, c := range []limit{
		// Poles and the ends of a domain.
		at(scalar.Log, minusZero, -inf, inf, -inf), at(scalar.Log1p, -1, -inf, inf, -inf),
		at(scalar.Sqrt, 0, 0, inf, -inf), at(scalar.Rsqrt, 0, inf, -inf, inf),
		at(scalar.Reciprocal, minusZero, -inf, -inf, -inf),
		at(scalar.Asin, -1, -math.Pi/2, inf, -inf), at(scalar.Acos, -1, math.Pi, -inf, inf),
		at(scalar.Acosh, 1, 0, inf, -inf), at(scalar.Atanh, -1, -inf, inf, -inf),
		at(scalar.Erfinv, -1, -inf, inf, -inf), at(scalar.Ndtri, 1, inf, inf, inf), at(scalar.Ndtri, 0, -inf, inf, -inf),
		at(scalar.Logit, 0, -inf, inf, -inf), at(scalar.Logit, 1, inf, inf, inf),
		at(scalar.Entr, 0, 0, inf, -inf), at(scalar.Entr, -1, -inf, nan),
		// Outside a domain.
		at(scalar.Log, -1, nan, nan, nan), at(scalar.Log1p, -2, nan, nan, nan), at(scalar.Sqrt, -inf, nan, nan, nan),
		at(scalar.Asin, 2, nan, nan, nan), at(scalar.Acosh, -2, nan, nan, nan), at(scalar.Atanh, 2, nan, nan, nan),
		at(scalar.Erfinv, 2, nan, nan, nan), at(scalar.Ndtri, -1e-300, nan, nan, nan), at(scalar.Logit, inf, nan, nan, nan),
		at(scalar.Sin, inf, nan, nan, nan), atPair(scalar.Pow, -2, 0.5, nan, nan, nan), atPair(scalar.Mod, 1, 0, nan),
		// Infinities.
		at(scalar.Exp2, -inf, 0, 0, 0), at(scalar.Expm1, -inf, -1, 0, 0), at(scalar.Log, inf, inf, 0, 0),
		at(scalar.Atan, inf, math.Pi/2, 0, 0), at(scalar.Asinh, -inf, -inf, 0, 0), at(scalar.Sinh, -inf, -inf, inf, -inf),
		at(scalar.Tanh, -inf, -1, 0, 0, 0), at(scalar.Sigmoid, inf, 1, 0, 0, 0), at(scalar.Sinc, inf, 0, 0, 0),
		at(scalar.Softplus, inf, inf, 1, 0), at(scalar.LogSigmoid, -inf, -inf, 1, 0), at(scalar.ELU(2), -inf, -2, 0, 0),
		at(scalar.GELU, -inf, 0, 0, 0), at(scalar.GELUTanh, -inf, 0, 0, 0), at(scalar.SiLU, -inf, 0, 0, 0),
		at(scalar.GELU, inf, inf, 1, 0), at(scalar.Mish, inf, inf, 1, 0), at(scalar.Mish, -inf, 0, 0, 0),
		at(scalar.Erfc, -inf, 2, 0, 0), at(scalar.Erfcx, inf, 0, 0, 0), at(scalar.Erfcx, -inf, inf, -inf, inf),
		at(scalar.Ndtr, inf, 1, 0, 0), at(scalar.LogNdtr, -inf, -inf, inf, -1, 0), at(scalar.LogNdtr, inf, 0, 0, 0),
		at(scalar.I0, -inf, inf, -inf, inf), at(scalar.I1, -inf, -inf, inf, -inf),
		at(scalar.I0e, inf, 0, 0, 0), at(scalar.I1e, -inf, 0, 0, 0),
		atPair(scalar.Hypot, -inf, 1, inf, -1, 0), atPair(scalar.Hypot, nan, inf, inf),
		atPair(scalar.LogAddExp, -inf, -inf, -inf, 0.5), atPair(scalar.LogAddExp, -inf, 1.5, 1.5, 0, 0),
		atPair(scalar.LogAddExp, inf, 1.5, inf, 1, 0), atPair(scalar.Pow, 1, inf, 1, inf), atPair(scalar.Pow, 0.5, inf, 0, 0),
		// Removable singularities and kinks.
		at(scalar.I0, 0, 1, 0, 0.5, 0, 0.375), at(scalar.I1, 0, 0, 0.5, 0, 0.375),
		at(scalar.I0e, 0, 1, 0, 1.5), at(scalar.I1e, 0, 0, 0.5, 0, 1.875),
		at(scalar.Sinc, 0, 1, 0, -math.Pi*math.Pi/3, 0, math.Pi*math.Pi*math.Pi*math.Pi/5), at(scalar.Sinc, 2, 0, 0.5, -0.5),
		at(scalar.Logit, 0.5, 0, 4, 0, 32), at(scalar.Tanh, 0, 0, 1, 0, -2), at(scalar.SiLU, 0, 0, 0.5, 0.5, 0),
		atPair(scalar.Pow, 0, 0, 1, 0, 0), atPair(scalar.Pow, 0, 2, 0, 0, 2, 0), atPair(scalar.Pow, -2, 3, -8, 12, -12, 6, 0),
		atPair(scalar.Hypot, 0, 0, 0, 0, 0), atPair(scalar.Atan2, 0, 0, 0, 0, 0),
		atPair(scalar.Xlogy, 0, 0.25, 0, -2*math.Ln2, 0), atPair(scalar.Xlogy, 0, -1, 0), atPair(scalar.Xlogy, 0, nan, nan),
		atPair(scalar.Xlog1py, 0, -1, 0, -inf),
		at(scalar.Abs, 0, 0, 0), at(scalar.ReLU, 0, 0, 0), at(scalar.LeakyReLU(0.25), 0, 0, 0.25),
		at(scalar.LeakyReLU(0), -inf, 0, 0), at(scalar.Clamp(-1, 1), 1, 1, 1), at(scalar.Clamp(-1, 1), 2, 1, 0),
		at(scalar.Clamp(2, 1), 0, 1, 0), atPair(scalar.Maximum, 4, 4, 4, 0.5), atPair(scalar.Minimum, 4, 5, 4, 1),
		at(scalar.Round, 2.5, 2, 0), at(scalar.Round, -3.5, -4, 0),
		at(scalar.LogitEps(0.25), 0.25, -1.0986122886681098, 16.0/3), at(scalar.LogitEps(0.25), 7, 1.0986122886681098, 0, 0),
		at(scalar.LogitEps(0x1p-100), 1, 100*math.Ln2, 0),
		// The ends of the range.
		at(scalar.Log, 5e-324, -744.4400719213812), at(scalar.Exp, 709.782712893384, 1.7976931348622732e308),
		atPair(scalar.Atan2, -1e-300, -1e300, -math.Pi), atPair(scalar.Hypot, 0x3p1020, 0x4p1020, 0x5p1020, 0.6),
		atPair(scalar.Hypot, 0x3p-1074, 0x4p-1074, 0x5p-1074, 0.6), at(scalar.Sin, math.MaxFloat64, 0.004961954789184062),
		// Of all float64, this one is the closest to a multiple of π/2.
		at(scalar.Cos, 6381956970095103*0x1p797, -4.687165924254628e-19),
	} {
		for n, want := range c.want {
			got := derivativeAt(c.f, scalar.Order{n}, [3]float64{c.x, c.y})
			ulp := accuracy.Point{Want: want}.ULP(got)
			assert.True(t, ulp == 0 || want != 0 && ulp <= 2,
				"%s(%v, %v), order %d: got %v, want %v", c.f.Name, c.x, c.y, n, got, want)
		}
	}
}

func TestSlopesInTheSecondArgument(t *testing.T) {
	for _, c := range []limit{
		atPair(scalar.Pow, 0, 2, 0), atPair(scalar.Pow, 0, 0, 0), atPair(scalar.Pow, 0, -1, -infinity),
		atPair(scalar.Xlogy, 0, 0, 0), atPair(scalar.Xlogy, 2, minusZero, infinity), atPair(scalar.Xlog1py, 0, -1, 0),
		atPair(scalar.Mod, -7, 2, 4), atPair(scalar.Fmod, -7, 2, 3), atPair(scalar.Fmod, 1, 0.1, -9),
		atPair(scalar.Maximum, 4, 5, 1), atPair(scalar.Minimum, 4, 5, 0), atPair(scalar.Sub, 1, 2, -1),
	} {
		assert.Equal(t, c.want[0], derivativeAt(c.f, scalar.Order{0, 1}, [3]float64{c.x, c.y}), "%s(%v, %v)", c.f.Name, c.x, c.y)
	}
}

func TestSignedZeros(t *testing.T) {
	for _, f := range []*scalar.Function{
		scalar.Sqrt, scalar.Expm1, scalar.Log1p, scalar.Sin, scalar.Tan, scalar.Asin, scalar.Atan, scalar.Sinh,
		scalar.Tanh, scalar.Asinh, scalar.Atanh, scalar.Erf, scalar.Erfinv, scalar.I1, scalar.I1e, scalar.GELU,
		scalar.GELUTanh, scalar.SiLU, scalar.Mish, scalar.ELU(1), scalar.Round,
	} {
		for _, zero := range []float64{0, minusZero} {
			assert.Equal(t, math.Float64bits(zero), math.Float64bits(f.Kernel(scalar.Order{})(zero, 0, 0)), f.Name)
		}
	}
}

func TestExactPowers(t *testing.T) {
	value := func(f *scalar.Function, x, y float64) float64 { return f.Kernel(scalar.Order{})(x, y, 0) }
	for n := -1074; n <= 1023; n++ {
		require.Equal(t, math.Ldexp(1, n), value(scalar.Exp2, float64(n), 0))
		require.Equal(t, math.Ldexp(1, n), value(scalar.Pow, 2, float64(n)))
		require.Equal(t, float64(n), value(scalar.Log2, math.Ldexp(1, n), 0))
	}
	for n := -22; n <= 22; n++ {
		power, err := strconv.ParseFloat("1e"+strconv.Itoa(n), 64)
		require.NoError(t, err)
		require.Equal(t, float64(n), value(scalar.Log10, power, 0))
		require.Equal(t, power, value(scalar.Pow, 10, float64(n)))
	}
}

func TestIntegerValues(t *testing.T) {
	for _, c := range []struct {
		f          *scalar.Function
		x, y, want int64
	}{
		{scalar.Add, 1 << 60, 1, 1<<60 + 1}, {scalar.Sub, 2, 5, -3}, {scalar.Mul, -3, 5, -15}, {scalar.Neg, 3, 0, -3},
		{scalar.Abs, -3, 0, 3}, {scalar.Sign, -3, 0, -1}, {scalar.Square, -3, 0, 9}, {scalar.ReLU, -3, 0, 0},
		{scalar.Pow, 3, 39, 4052555153018976267}, {scalar.Pow, 0, 0, 1}, {scalar.Floor, 1<<60 + 1, 0, 1<<60 + 1},
		{scalar.Mod, -7, 3, 2}, {scalar.Mod, 7, -3, -2}, {scalar.Mod, math.MinInt64, -1, 0}, {scalar.Fmod, -7, 3, -1},
		{scalar.Maximum, 1, 2, 2}, {scalar.Minimum, 1, 2, 1},
		{scalar.Clamp(0, infinity), math.MaxInt64, 0, math.MaxInt64}, {scalar.Clamp(-infinity, 2), 5, 0, 2},
	} {
		got, defined := c.f.Integer(c.x, c.y)
		assert.True(t, defined)
		assert.Equal(t, c.want, got, "%s(%d, %d)", c.f.Name, c.x, c.y)
	}
	for f, y := range map[*scalar.Function]int64{scalar.Mod: 0, scalar.Fmod: 0, scalar.Pow: -1} {
		_, defined := f.Integer(2, y)
		assert.False(t, defined, f.Name)
	}
	assert.Nil(t, scalar.Clamp(0, 0.5).Integer)
}
