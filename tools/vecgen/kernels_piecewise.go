package main

// maximum and minimum propagate NaN. Comparing both ways round settles the sign of a zero.
func maximum(x, y V) V { return Select(Unordered(x, y), nan, And(Max(x, y), Max(y, x))) }
func minimum(x, y V) V { return Select(Unordered(x, y), nan, Or(Min(x, y), Min(y, x))) }

func init() {
	NewGroup("piecewise", func(g *Group) {
		g.Unary("Abs", "|x|", Floats, Abs)
		g.Grad("Abs", Floats, func(grad, x V) V { return Select(IsNaN(x), x, UnlessZero(TimesSign(grad, x), x)) })
		g.Unary("Sign", "−1 or 1 as x is negative or positive, keeping zeros and NaN", Floats, func(x V) V {
			return Select(Less(0, Abs(x)), TimesSign(Const(x.Type, 1), x), x)
		})
		g.Unary("ReLU", "max(x, 0), keeping NaN", Floats, func(x V) V { return Select(LessEqual(x, 0), 0, x) })
		g.Kernel("ReLUGrad", "sets dst to zero where x ≤ 0, and elsewhere to grad.", Floats, func(k *Kernel) {
			grad := k.In("grad")
			k.Out("dst", Select(LessEqual(k.In("x"), 0), 0, grad))
		})

		g.Binary("Maximum", "the greater of x and y, or to NaN if either is", Floats, maximum)
		g.Binary("Minimum", "the lesser of x and y, or to NaN if either is", Floats, minimum)
		g.Kernel("MaximumGrad", "sets dst to zero where x < y, to half of grad at a tie, and elsewhere to grad.", Floats, func(k *Kernel) {
			grad, x, y := k.In("grad"), k.In("x"), k.In("y")
			k.Out("dst", Select(Less(x, y), 0, Select(Equal(x, y), Mul(grad, 0.5), grad)))
		})

		g.Kernel("Clamp", "sets dst to min(max(x, low), high), keeping NaN.", Floats, func(k *Kernel) {
			k.Out("dst", minimum(maximum(k.In("x"), k.Scalar("low")), k.Scalar("high")))
		})
		g.Kernel("ClampGrad", "sets dst to grad where low ≤ x ≤ high, and elsewhere to zero.", Floats, func(k *Kernel) {
			grad, x := Widen(k.In("grad")), Widen(k.In("x"))
			k.Out("dst", Select(Both(LessEqual(k.ScalarAs(F64, "low"), x), LessEqual(x, k.ScalarAs(F64, "high"))), grad, 0))
		})

		g.Unary("Floor", "x rounded down", Floats, Floor)
		g.Unary("Ceil", "x rounded up", Floats, Ceil)
		g.Unary("Round", "the integer nearest to x, and the even one at a tie", Floats, Round)
		g.Unary("Trunc", "x rounded towards zero", Floats, Trunc)
	})
}
