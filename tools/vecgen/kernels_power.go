package main

import "math"

// power returns xʸ for float32 arguments in float64 lanes, if both are finite and x is not zero.
func power(x, y V) V {
	size := RoughExp(Mul(y, RoughLog(Abs(x), singleTolerance/256)), singleTolerance/4)
	half := Mul(y, 0.5)
	sign := Select(Equal(half, Round(half)), 1, Select(Equal(y, Round(y)), -1, nan))
	return Where(Both(Between(Abs(x), 0, inf), Less(Abs(y), inf)), Select(Less(x, 0), Mul(size, sign), size))
}

func init() {
	NewGroup("power", func(g *Group) {
		g.Unary("Square", "x²", Floats, Square)
		g.Grad("Square", Floats, func(grad, x V) V { return Mul(Widen(grad), Add(Widen(x), Widen(x))) })
		g.Unary("Sqrt", "√x", Floats, Sqrt)
		g.Grad("Sqrt", Floats, func(grad, x V) V { return Div(grad, Mul(Sqrt(Add(x, 0)), 2)) })
		g.Unary("Reciprocal", "1/x", Floats, func(x V) V { return Div(1, x) })
		g.Grad("Reciprocal", Floats, func(grad, x V) V { return Div(Div(Neg(grad), x), x) })
		g.Unary("Rsqrt", "1/√x", Floats, func(x V) V { return Div(1, Sqrt(x)) })
		g.Grad("Rsqrt", Floats, func(grad, x V) V { return Div(Div(grad, Mul(Sqrt(Add(x, 0)), -2)), Abs(x)) })

		// An exponent of 2 gives exactly what Square does, which callers run where all are 2.
		g.Kernel("Pow", "sets dst to xʸ."+declines, OnlyFloat32, func(k *Kernel) {
			x, y := k.In("x"), k.In("y")
			k.OutOrDecline(Select(Equal(y, 2), Square(x), Narrow(power(Widen(x), Widen(y)))))
		})
		g.Kernel("PowGrad", "sets dst to grad times the slope of xʸ in x, or to zero where grad is."+declines, OnlyFloat32, func(k *Kernel) {
			grad, x, y := k.In("grad"), Widen(k.In("x")), Widen(k.In("y"))
			slope := Select(Equal(y, 2), Add(x, x), Div(Mul(y, power(x, y)), x))
			k.OutOrDecline(UnlessZero(Narrow(Mul(Widen(grad), slope)), grad))
		})

		g.Kernel("Xlogy", "sets dst to x·log y, or to 0 where x is and y is not NaN.", Floats, func(k *Kernel) {
			x, y := k.In("x"), k.In("y")
			log := Log(y)
			if k.Type == F32 {
				log = withLogLimits(RoughLog(Widen(y), singleTolerance), Widen(y))
			}
			k.Out("dst", Select(Both(Equal(x, 0), Not(IsNaN(y))), 0, Convert(k.Type, Mul(Widen(x), log))))
		})

		exp2 := func(x V) V { return RoughExp(Mul(x, math.Ln2), singleTolerance/4) }
		g.Unary("Exp2", "2ˣ", OnlyFloat32, wide(exp2))
		g.Grad("Exp2", OnlyFloat32, times(wide(func(x V) V { return Mul(exp2(x), math.Ln2) })))
		for _, base := range []struct {
			name, formula string
			log           float64
		}{{"Log2", "log₂ x", math.Ln2}, {"Log10", "log₁₀ x", math.Ln10}} {
			g.Unary(base.name, base.formula, OnlyFloat32, func(x V) V {
				return withLogLimits(Narrow(Mul(RoughLog(Widen(x), singleTolerance/4), 1/base.log)), x)
			})
			g.Grad(base.name, OnlyFloat32, func(grad, x V) V { return Div(Mul(grad, 1/base.log), nonNegative(x)) })
		}
	})
}
