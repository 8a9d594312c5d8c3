package main

// linearBelow is where an odd function with the slope 1 is x itself to float32's accuracy.
const linearBelow = 0x1p-13

func sinh(x V) V {
	e := RoughExp(x, singleTolerance/16)
	return Select(Less(Abs(x), 0.125), Mul(x, Polynomial(Square(x), 1, 1.0/6, 1.0/120)), FMS(e, 0.5, Div(0.5, e)))
}

func cosh(x V) V {
	e := RoughExp(x, singleTolerance)
	return FMA(e, 0.5, Div(0.5, e))
}

func init() {
	NewGroup("hyperbolic", func(g *Group) {
		g.Unary("Sinh", "sinh x", OnlyFloat32, wide(sinh))
		g.Grad("Sinh", OnlyFloat32, times(wide(cosh)))
		g.Unary("Cosh", "cosh x", OnlyFloat32, wide(cosh))
		g.Grad("Cosh", OnlyFloat32, times(wide(sinh)))

		g.Unary("Asinh", "asinh x", OnlyFloat32, wide(func(x V) V {
			y := RoughLog(Add(Abs(x), Sqrt(FMA(x, x, 1))), singleTolerance)
			return Select(Between(Abs(x), linearBelow, inf), TimesSign(y, x), x)
		}))
		g.Grad("Asinh", OnlyFloat32, func(grad, x V) V { return Div(Widen(grad), Sqrt(FMA(Widen(x), Widen(x), 1))) })
		g.Partial("Acosh", "acosh x", OnlyFloat32, wide(func(x V) V {
			return Where(Between(x, 1, inf), RoughLog(Add(x, Sqrt(FMS(x, x, 1))), singleTolerance))
		}))
		g.Partial("Atanh", "atanh x", OnlyFloat32, wide(func(x V) V {
			y := Mul(RoughLog(Div(Add(1, x), Sub(1, x)), singleTolerance), 0.5)
			return Select(Less(Abs(x), linearBelow), x, Where(Less(Abs(x), 1), y))
		}))
		g.Grad("Atanh", Floats, func(grad, x V) V { return Div(grad, nonNegative(FNMA(x, x, 1))) })
	})
}
