package dd

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const precision = 400

func fresh() *big.Float { return new(big.Float).SetPrec(precision) }

func exact(a Float) *big.Float { return fresh().Add(big.NewFloat(a.Hi), big.NewFloat(a.Lo)) }

// requireBits fails unless got agrees with want to that many bits.
func requireBits(t *testing.T, bits float64, want *big.Float, got Float, name string, x Float) {
	t.Helper()
	relative, _ := fresh().Quo(fresh().Sub(exact(got), want), want).Float64()
	require.GreaterOrEqual(t, -math.Log2(math.Abs(relative)), bits, "%s(%v)", name, x)
}

// taylorSum returns Σ sign^k·x^n/n! over n = first + k·stride.
func taylorSum(x *big.Float, first, stride int, sign int64) *big.Float {
	sum, term := fresh(), fresh().SetInt64(1)
	for n := range 150 {
		if n >= first && (n-first)%stride == 0 {
			sum.Add(sum, term)
			term.Mul(term, fresh().SetInt64(sign))
		}
		term.Quo(term.Mul(term, x), fresh().SetInt64(int64(n+1)))
	}
	return sum
}

func random(r *rand.Rand, lowExponent, highExponent int) Float {
	hi := math.Ldexp(2*r.Float64()-1, lowExponent+r.IntN(highExponent-lowExponent+1))
	return Sum(hi, hi*r.Float64()*0x1p-53)
}

func TestArithmetic(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		a, b := random(r, -20, 20), random(r, -20, 20)
		near := Sum(-a.Hi, a.Lo/3)
		requireBits(t, 103, fresh().Add(exact(a), exact(b)), a.Add(b), "Add", a)
		requireBits(t, 103, fresh().Add(exact(a), exact(near)), a.Add(near), "Add", a)
		requireBits(t, 102, fresh().Mul(exact(a), exact(b)), a.Mul(b), "Mul", a)
		requireBits(t, 102, fresh().Quo(exact(a), exact(b)), a.Div(b), "Div", a)
		requireBits(t, 102, fresh().Quo(exact(a), big.NewFloat(b.Hi)), a.DivFloat(b.Hi), "DivFloat", a)
		requireBits(t, 102, fresh().Sqrt(exact(a.Abs())), a.Abs().Sqrt(), "Sqrt", a)
		requireBits(t, 99, exact(One), a.PowInt(-3).Mul(a.PowInt(3)), "PowInt", a)
	}
}

func TestFunctions(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	pi, _ := fresh().SetString("3.14159265358979323846264338327950288419716939937510582097494459")
	for range 200 {
		x := random(r, -14, 3)
		exp, expm1 := taylorSum(exact(x), 0, 1, 1), taylorSum(exact(x), 1, 1, 1)
		requireBits(t, 101, exp, Exp(x), "Exp", x)
		requireBits(t, 96, expm1, Expm1(x), "Expm1", x)
		m, n := QuickExpScaled(x)
		requireBits(t, 58, exp, m.Ldexp(n), "QuickExpScaled", x)

		y := Exp(x)
		below := fresh().Sub(exact(y), exact(One))
		requireBits(t, 99, below, nearest(taylorSum(exact(Log(y)), 1, 1, 1)), "Log", y)
		requireBits(t, 67, exact(Log(y)), QuickLog(y), "QuickLog", y)
		y = Expm1(x)
		requireBits(t, 96, exact(y), nearest(taylorSum(exact(Log1p(y)), 1, 1, 1)), "Log1p", y)

		sin, cos := SinCosPi(x)
		angle := fresh().Mul(pi, exact(x))
		requireBits(t, 100, taylorSum(angle, 1, 2, -1), sin, "sin", x)
		requireBits(t, 100, taylorSum(angle, 0, 2, -1), cos, "cos", x)
	}
}

func nearest(x *big.Float) Float {
	hi, _ := x.Float64()
	lo, _ := fresh().Sub(x, big.NewFloat(hi)).Float64()
	return Float{hi, lo}
}

func TestEndsOfTheRange(t *testing.T) {
	inf := From(math.Inf(1))
	assert.Equal(t, inf, From(1e300).Square().Add(One))
	assert.Equal(t, inf, One.DivFloat(0))
	assert.Equal(t, inf, Exp(From(710)))
	assert.Equal(t, inf.Neg().Hi, Log(Float{}).Hi)
	assert.Zero(t, One.Div(inf).Hi)
	assert.Zero(t, Float{}.Sqrt().Hi)
	assert.Equal(t, 5e-324, Exp(From(-745)).Hi)
	assert.Equal(t, -744.4400719213812, Log(From(5e-324)).Hi)
	assert.Equal(t, 709.782712893384, QuickLog(From(math.MaxFloat64)).Hi)
	sin, cos := SinCosPi(From(0x1p52 + 1))
	assert.Equal(t, [2]float64{0, -1}, [2]float64{sin.Hi, cos.Hi})
}
