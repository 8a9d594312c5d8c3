package main

import "math"

// sineTail is the series of (sin r − r)/r³ in r².
var sineTail = PowerSeries(func(i float64) float64 { return -math.Pow(-1, i) / Factorial(2*i+3) })

// sinPiOverPi returns sin(πr)/π for |r| ≤ ½.
func sinPiOverPi(r V, tolerance float64) V {
	const piSquared = math.Pi * math.Pi
	z := Square(r)
	tail := Fit{F: func(z float64) float64 { return piSquared * sineTail(piSquared*z) }, Hi: 0.25,
		Weight: func(z float64) float64 { return z * math.Pi / 2 }, Tolerance: tolerance}
	return FMA(Mul(r, z), tail.At(z), r)
}

// cosPi returns cos(πr) for |r| ≤ ½, with its roots as a factor.
func cosPi(r V, tolerance float64) V {
	rest := Fit{F: func(z float64) float64 {
		r := math.Sqrt(z)
		return math.Sin(math.Pi*(0.5-r)) / ((0.5 - r) * (0.5 + r))
	}, Hi: 0.25, Tolerance: tolerance}
	return Mul(FNMA(r, r, 0.25), rest.At(Square(r)))
}

// roundingShifter, added to a float64, leaves the nearest integer in the low bits.
const roundingShifter = 0x1.8p52

// oddSign returns the sign bit where the integer in the low bits of biased is odd.
func oddSign(biased V) V { return ShiftLeft(biased, 63) }

// sinOfTurns returns sin(x + quarters·π/2) for 0 or 1 quarters, as ±sin r with |r| ≤ π/2.
// Parts of π are taken off by exact products (Cody and Waite, 1980), which serves |x| < 2³⁰.
// It takes a number of either type, and returns a float64 with that type's accuracy.
func sinOfTurns(narrow V, quarters float64) V {
	const pi1, pi2, pi3 = math.Pi, 1.2246467991473532e-16, -2.9947698097183397e-33
	x := Widen(narrow)
	biased := Add(FMA(x, 1/math.Pi, quarters/2), roundingShifter)
	n := Sub(Sub(biased, roundingShifter), quarters/2)
	r := FNMA(n, pi2, FNMA(n, pi1, x))
	if narrow.Type == F64 {
		r = FNMA(n, pi3, r)
	}
	z := Square(r)
	tail := Fit{F: sineTail, Hi: 2.47, Weight: func(z float64) float64 { return z }, Tolerance: Pick(narrow.Type, singleTolerance, F64.Epsilon())}
	return Xor(FMA(Mul(r, z), tail.At(z), r), oddSign(biased))
}

// forModerateAngle rounds y, a function of the angle x, and declines where sinOfTurns does not serve.
func forModerateAngle(y, x V) V { return Where(Less(Abs(x), 0x1p30), y) }

// oddFunction gives y the sign of a zero x.
func oddFunction(y, x V) V { return Select(Equal(x, 0), x, y) }

// angle returns the angle of the point (x, y) with float32's accuracy, or NaN where y/x is.
func angle(y, x V) V {
	a, b := Abs(y), Abs(x)
	steep := Greater(a, b)
	t := Div(Select(steep, b, a), Select(steep, a, b))
	flat := Mul(t, Fit{F: func(z float64) float64 { return math.Atan(math.Sqrt(z)) / math.Sqrt(z) }, Hi: 1, Tolerance: singleTolerance}.At(Square(t)))
	acute := Select(steep, Sub(math.Pi/2, flat), flat)
	return TimesSign(Select(Less(x, 0), Sub(math.Pi, acute), acute), y)
}

// cathetus returns √(1 − x²).
func cathetus(x V) V { return Sqrt(FNMA(x, x, 1)) }

// sincParts returns sinc x and cos πx for a float32 x other than 0.
func sincParts(x V, tolerance float64) (sinc, cos V) {
	a := Abs(x)
	held := Min(0x1p30, a) // beyond 2²⁴ every float32 is even
	biased := Add(held, roundingShifter)
	r := Sub(held, Sub(biased, roundingShifter))
	return Div(Xor(sinPiOverPi(r, tolerance), oddSign(biased)), a), Xor(cosPi(r, tolerance), oddSign(biased))
}

func init() {
	NewGroup("trigonometric", func(g *Group) {
		sin := func(x V) V { return oddFunction(forModerateAngle(sinOfTurns(x, 0), x), x) }
		cos := func(x V) V { return forModerateAngle(sinOfTurns(x, 1), x) }
		g.Partial("Sin", "sin x", Floats, sin)
		g.PartialGrad("Sin", Floats, cos)
		g.Partial("Cos", "cos x", Floats, cos)
		g.PartialGrad("Cos", Floats, func(x V) V { return Neg(sin(x)) })
		g.Partial("Tan", "tan x", OnlyFloat32, func(x V) V {
			return oddFunction(forModerateAngle(Div(sinOfTurns(x, 0), sinOfTurns(x, 1)), x), x)
		})
		g.PartialGrad("Tan", OnlyFloat32, func(x V) V { return forModerateAngle(Div(1, Square(sinOfTurns(x, 1))), x) })

		g.Unary("Atan", "atan x", OnlyFloat32, wide(func(x V) V { return angle(x, Const(F64, 1)) }))
		g.Grad("Atan", OnlyFloat32, func(grad, x V) V { return Div(Widen(grad), FMA(Widen(x), Widen(x), 1)) })
		g.Unary("Asin", "asin x", OnlyFloat32, wide(func(x V) V { return angle(x, cathetus(x)) }))
		g.Grad("Asin", Floats, func(grad, x V) V { return Div(grad, cathetus(x)) })
		g.Unary("Acos", "acos x", OnlyFloat32, wide(func(x V) V { return angle(cathetus(x), x) }))
		g.Grad("Acos", Floats, func(grad, x V) V { return Div(Neg(grad), cathetus(x)) })
		g.Kernel("Atan2", "sets dst to the angle of the point (x, y)."+declines, OnlyFloat32, func(k *Kernel) {
			y, x := Widen(k.In("y")), Widen(k.In("x"))
			k.OutOrDecline(angle(y, x))
		})

		g.Unary("Sinc", "sin(πx)/(πx)", OnlyFloat32, func(x V) V {
			sinc, _ := sincParts(Widen(x), singleTolerance)
			return Select(Equal(x, 0), 1, Narrow(Add(sinc, 0)))
		})
		// The slope is (cos πx − sinc x)/x, which cancels at 0, where its series serves, and at its other roots.
		g.PartialGrad("Sinc", OnlyFloat32, wide(func(x V) V {
			const p = math.Pi * math.Pi
			sinc, cos := sincParts(x, rootTolerance)
			far := Where(awayFromRoot(Sub(cos, sinc), Abs(sinc)), Div(Sub(cos, sinc), x))
			return Select(Less(Abs(x), 0x1p-5), Mul(x, Polynomial(Square(x), -p/3, p*p/30, -p*p*p/840)), far)
		}))
	})
}
