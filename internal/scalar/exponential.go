package scalar

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/scalar/dd"
)

// Exponentials. They round package dd's, since math.Exp overflows early on amd64.
var (
	Exp   = unary("Exp", exp, exp, func(_ int, x float64) float64 { return exp(x) })
	Expm1 = unary("Expm1", math.Expm1, exp, func(_ int, x float64) float64 { return exp(x) })
	Exp2  = unary("Exp2",
		func(x float64) float64 { return expTimes(dd.Ln2.MulFloat(x), dd.One) },
		func(x float64) float64 { return expTimes(dd.Ln2.MulFloat(x), dd.Ln2) },
		func(n int, x float64) float64 {
			return wideExp(dd.Ln2.MulFloat(x)).mul(wideOfDD(dd.Ln2).pow(n)).float()
		})
)

// Logarithms. Log2 and Log10 are exact at the powers of their base.
var (
	Log = unary("Log", log,
		func(x float64) float64 { return 1 / nonnegative(x) },
		func(n int, x float64) float64 { return logDerivative(n, dd.From(x)).float() })
	Log1p = unary("Log1p", math.Log1p,
		func(x float64) float64 { return 1 / nonnegative(1+x) },
		func(n int, x float64) float64 { return logDerivative(n, dd.Sum(1, x)).float() })
	Log2  = logarithm("Log2", inverseLn2)
	Log10 = logarithm("Log10", inverseLn10)
)

// Products with a logarithm. They are 0 where the factor is, and so are their slopes in y.
// Entr is −x·ln x, and −Inf below zero.
var (
	Xlogy   = timesLogarithm("Xlogy", log, 0)
	Xlog1py = timesLogarithm("Xlog1py", math.Log1p, 1)
	Entr    = unary("Entr", entr, entrSlope, func(n int, x float64) float64 { return -logDerivative(n-1, dd.From(x)).float() })
)

// Logit is ln(x/(1 − x)), and NaN outside [0, 1].
var Logit = unary("Logit", logit, logitSlope, logitDerivative)

// LogitEps returns the logit of x clamped to [eps, 1 − eps]. The upper bound is not rounded, so
// both ends have the same size however small eps is.
func LogitEps(eps float64) *Function {
	clamped := func(x float64) bool { return x < eps || dd.Sum(1, -x).AddFloat(-eps).Hi < 0 }
	derivative := func(n int, x float64) float64 {
		switch {
		case clamped(x):
			return 0
		case n == 1:
			return logitSlope(x)
		}
		return logitDerivative(n, x)
	}
	return unary("LogitEps", func(x float64) float64 {
		switch {
		case x < eps:
			return logit(eps)
		case clamped(x):
			return -logit(eps)
		}
		return logit(x)
	}, func(x float64) float64 { return derivative(1, x) }, derivative).selecting().withParams(eps)
}

func exp(x float64) float64 { return expOf(dd.From(x)) }

// expOf takes its argument in double-double: rounding that to float64 would cost |x|/2 ULP.
func expOf(x dd.Float) float64 {
	m, n := dd.QuickExpScaled(x)
	return ldexp(m.Hi, n)
}

// expTimes returns factor·e^x, which may be in range where e^x is not.
func expTimes(x, factor dd.Float) float64 {
	m, n := dd.QuickExpScaled(x)
	return ldexp(m.Mul(factor).Hi, n)
}

// log is math.Log, which on amd64 misreads subnormal numbers.
func log(x float64) float64 {
	if x < 0x1p-1022 {
		return dd.QuickLog(dd.From(x)).Hi
	}
	return math.Log(x)
}

// logDerivative returns (−1)^(n−1)·(n − 1)!/x^n.
func logDerivative(n int, x dd.Float) wide {
	x.Hi = nonnegative(x.Hi)
	return wideFalling(-1, n-1).div(wideOfDD(x).pow(n))
}

func logarithm(name string, inverseLnBase dd.Float) *Function {
	return unary(name,
		func(x float64) float64 { return dd.QuickLog(dd.From(x)).Mul(inverseLnBase).Hi },
		func(x float64) float64 { return inverseLnBase.Hi / nonnegative(x) },
		func(n int, x float64) float64 {
			return logDerivative(n, dd.From(x)).mul(wideOfDD(inverseLnBase)).float()
		})
}

// timesLogarithm defines x·ln(shift + y), where logOf(y) is that logarithm.
func timesLogarithm(name string, logOf func(float64) float64, shift float64) *Function {
	vanishes := func(x, y float64) bool { return x == 0 && !math.IsNaN(y) }
	return binary(name,
		func(x, y float64) float64 {
			if vanishes(x, y) {
				return 0
			}
			return x * logOf(y)
		},
		func(_, y float64) float64 { return logOf(y) },
		func(x, y float64) float64 {
			if vanishes(x, y) {
				return 0
			}
			return x / nonnegative(shift+y)
		},
		func(i, j int, x, y float64) float64 {
			if i == 1 {
				x = 1
			}
			if vanishes(x, y) {
				return 0
			}
			return logDerivative(j, dd.Sum(shift, y)).times(x).float()
		}).vanishing(linearInX)
}

func entr(x float64) float64 {
	switch {
	case x < 0:
		return -inf
	case x == 0:
		return 0
	}
	return 0 - x*log(x)
}

func entrSlope(x float64) float64 {
	if slope := -1 - log(x); !(math.Abs(slope) < 0.5) {
		return slope
	}
	return -dd.Log(dd.From(x)).AddFloat(1).Hi // The terms cancel around 1/e.
}

func logit(x float64) float64 {
	if 0.25 <= x && x <= 0.75 {
		return 2 * math.Atanh(2*x-1) // The argument is exact, so the root at 1/2 keeps its digits.
	}
	return log(x / nonnegative(1-x))
}

func logitSlope(x float64) float64 { return 1 / nonnegative(x*(1-x)) }

func logitDerivative(n int, x float64) float64 {
	return logDerivative(n, dd.From(x)).sub(logDerivative(n, dd.Sum(1, -x)).times(minusOneTo(n))).float()
}
