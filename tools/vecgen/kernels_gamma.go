package main

import "math"

// The gamma family, for float32 in float64 lanes. A positive x is moved up to y = x + 2 by the
// recurrence, and there the function is its leading terms and a polynomial in 1/y (DLMF 5.11).
// A negative x is reflected (DLMF 5.5.3) by a kernel of its own, which positive data never runs.

const (
	// Near a root the terms cancel. A result below rootWindow times their size is declined, and
	// rootTolerance keeps every other within singleTolerance.
	rootWindow    = 0x1p-10
	rootTolerance = rootWindow * singleTolerance / 2
)

func unweighted(float64) float64 { return 1 }

// bernoulli holds B₂, B₄, …
var bernoulli = []float64{1.0 / 6, -1.0 / 30, 1.0 / 42, -1.0 / 30, 5.0 / 66, -691.0 / 2730}

// truePolygamma returns ψ⁽ⁿ⁾(x) for x > 0, without the term log x if n is 0.
func truePolygamma(n, x float64) float64 {
	const shift = 30
	y := x + shift
	sum := Factorial(n) / 2 / math.Pow(y, n+1)
	for i, b := range bernoulli {
		k := 2 * float64(i+1)
		sum += b * Factorial(k+n-1) / Factorial(k) / math.Pow(y, k+n)
	}
	for i := shift - 1.0; i >= 0; i-- {
		sum += Factorial(n) / math.Pow(x+i, n+1)
	}
	if n == 0 {
		return math.Log1p(shift/x) - sum
	}
	return math.Pow(-1, n+1) * (sum + Factorial(n-1)/math.Pow(y, n))
}

// trueStirlingRest returns log Γ(y) − (y − ½)·log y + y − ½·log 2π.
func trueStirlingRest(y float64) (sum float64) {
	for ; y < 30; y++ {
		sum += (y+0.5)*math.Log1p(1/y) - 1
	}
	for i, b := range bernoulli {
		k := 2 * float64(i+1)
		sum += b / (k * (k - 1) * math.Pow(y, k-1))
	}
	return sum
}

// shifted returns 1/x, 1/(x + 1) and 1/(x + 2) by one division.
func shifted(x V) (first, second, u V) {
	pair := FMA(x, x, x)
	all := Div(1, Mul(pair, Add(x, 2)))
	inversePair := Mul(all, Add(x, 2))
	return FMA(inversePair, x, inversePair), Mul(inversePair, x), Mul(all, pair)
}

// lgamma returns log Γ(x) for x > 0. Its logarithms, which grow with x, have their own tolerance.
func lgamma(x V, logTolerance float64) V {
	y := Add(x, 2)
	u := Div(1, y)
	rest := Fit{F: func(v float64) float64 { return trueStirlingRest(1/math.Sqrt(v)) / math.Sqrt(v) },
		Hi: 0.25, Weight: math.Sqrt, Tolerance: rootTolerance}.At(Square(u))
	small := FMA(rest, u, Sub(math.Log(2*math.Pi)/2, y))
	return FMA(Add(x, 1.5), RoughLog(y, logTolerance), Sub(small, RoughLog(FMA(x, x, x), logTolerance)))
}

func digamma(x V) V {
	first, second, u := shifted(x)
	rest := Fit{F: func(u float64) float64 { return truePolygamma(0, 1/u) }, Hi: 0.5, Weight: unweighted, Tolerance: rootTolerance}.At(u)
	return Add(RoughLog(Add(x, 2), rootTolerance), Sub(rest, Add(first, second)))
}

func trigamma(x V) V {
	first, second, u := shifted(x)
	rest := Fit{F: func(u float64) float64 { return truePolygamma(1, 1/u) / u }, Hi: 0.5, Tolerance: singleTolerance}.At(u)
	return FMA(rest, u, FMA(first, first, Square(second)))
}

func tetragamma(x V, tolerance float64) V {
	first, second, u := shifted(x)
	rest := Fit{F: func(u float64) float64 { return truePolygamma(2, 1/u) / (u * u) }, Hi: 0.5, Tolerance: tolerance}.At(u)
	return FMS(rest, Square(u), Mul(2, FMA(Square(first), first, Mul(Square(second), second))))
}

// reflection returns 1 − x, sin(πr)/π and cos(πr), where r is x less the nearest integer, and
// where x is negative and no pole.
func reflection(x V, tolerance float64) (y, sin, cos V, regular Mask) {
	r := Sub(x, Round(x))
	return Sub(1, x), sinPiOverPi(r, tolerance), cosPi(r, tolerance), Both(Less(x, 0), Greater(Abs(r), 0))
}

// awayFromRoot holds where y is not much smaller than the terms that it came from.
func awayFromRoot(y, terms V) Mask { return Greater(Abs(y), Mul(terms, rootWindow)) }

func init() {
	NewGroup("gamma", func(g *Group) {
		positive := func(f func(x V) V) func(V) V {
			return func(x V) V { return Where(Between(Widen(x), 0, inf), f(Widen(x))) }
		}
		// both adds a function, and the kernel of which it is the slope, for each sign of x.
		both := func(name, formula, integral string, above, below func(x V) V) {
			if name != "" {
				g.Partial(name, formula+" for x > 0", OnlyFloat32, positive(above))
				g.Partial("Reflected"+name, formula+" for x < 0", OnlyFloat32, wide(below))
			}
			if integral != "" {
				g.PartialGrad(integral, OnlyFloat32, positive(above))
				g.PartialGrad("Reflected"+integral, OnlyFloat32, wide(below))
			}
		}

		both("Lgamma", "log |Γ(x)|", "", func(x V) V {
			y := lgamma(x, rootTolerance/4)
			return Select(Equal(Abs(Sub(x, 1.5)), 0.5), 0, Where(Greater(Abs(y), rootWindow), y))
		}, func(x V) V {
			mirror, sin, _, regular := reflection(x, rootTolerance)
			pole := RoughLog(Abs(sin), rootTolerance)
			y := Neg(Add(pole, lgamma(mirror, rootTolerance/4)))
			return Where(Both(regular, awayFromRoot(y, Abs(pole))), y)
		})
		both("Digamma", "ψ(x)", "Lgamma", func(x V) V {
			y := digamma(x)
			return Where(Greater(Abs(y), rootWindow), y)
		}, func(x V) V {
			mirror, sin, cos, regular := reflection(x, rootTolerance)
			y := Sub(digamma(mirror), Div(cos, sin))
			return Where(Both(regular, awayFromRoot(y, Add(Abs(digamma(mirror)), 1))), y)
		})
		both("Trigamma", "ψ′(x)", "Digamma", trigamma, func(x V) V {
			mirror, sin, _, regular := reflection(x, singleTolerance/2)
			return Where(regular, Sub(Div(1, Square(sin)), trigamma(mirror)))
		})
		both("", "", "Trigamma", func(x V) V { return tetragamma(x, singleTolerance) }, func(x V) V {
			mirror, sin, cos, regular := reflection(x, rootTolerance)
			smooth := tetragamma(mirror, rootTolerance)
			y := FNMA(2, Div(cos, Mul(Square(sin), sin)), smooth)
			return Where(Both(regular, awayFromRoot(y, Abs(smooth))), y)
		})
	})
}
