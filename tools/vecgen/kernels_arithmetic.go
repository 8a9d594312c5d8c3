package main

// Unary adds the kernel name(dst, x), which sets dst to f(x).
func (g *Group) Unary(name, formula string, types []Type, f func(x V) V) {
	g.Kernel(name, "sets dst to "+formula+".", types, func(k *Kernel) { k.Out("dst", f(k.In("x"))) })
}

// Binary adds the kernel name(dst, x, y), which sets dst to f(x, y).
func (g *Group) Binary(name, formula string, types []Type, f func(x, y V) V) {
	g.Kernel(name, "sets dst to "+formula+".", types, func(k *Kernel) { k.Out("dst", f(k.In("x"), k.In("y"))) })
}

// Grad adds the kernel nameGrad(dst, grad, x). f returns grad times the slope at x.
func (g *Group) Grad(name string, types []Type, f func(grad, x V) V) {
	g.Kernel(name+"Grad", "sets dst to grad times the slope of "+name+" at x, or to zero where grad is.", types, func(k *Kernel) {
		grad := k.In("grad")
		k.Out("dst", UnlessZero(Convert(k.Type, f(grad, k.In("x"))), grad))
	})
}

// times turns a slope into the argument of Grad.
func times(slope func(x V) V) func(grad, x V) V {
	return func(grad, x V) V {
		s := slope(x)
		return Mul(Convert(s.Type, grad), s)
	}
}

// nonNegative returns NaN below zero, where a function is undefined, and +0 for either zero.
func nonNegative(x V) V { return Select(Less(x, 0), nan, Abs(x)) }

func init() {
	NewGroup("arithmetic", func(g *Group) {
		g.Binary("Add", "x + y", Floats, Add[V, V])
		g.Binary("Sub", "x − y", Floats, Sub[V, V])
		g.Binary("Mul", "x·y", Floats, Mul[V, V])
		g.Binary("Div", "x/y", Floats, Div[V, V])
		g.Kernel("Scale", "sets dst to x·factor.", Floats, func(k *Kernel) {
			k.Out("dst", Mul(k.In("x"), k.Scalar("factor")))
		})
		g.Kernel("ScaleShift", "sets dst to x·factor, rounded, plus addend.", Floats, func(k *Kernel) {
			k.Out("dst", Add(Mul(k.In("x"), k.Scalar("factor")), k.Scalar("addend")))
		})
		g.Kernel("DivideBy", "sets dst to x/divisor.", Floats, func(k *Kernel) {
			k.Out("dst", Div(k.In("x"), k.Scalar("divisor")))
		})
		g.Binary("MulGrad", "x·y, or to zero where x is", Floats, func(x, y V) V { return UnlessZero(Mul(x, y), x) })
		g.Binary("MaskedMul", "x·y, or to zero where either is", Floats, func(x, y V) V { return UnlessZero(Mul(x, y), x, y) })
		g.Binary("DivGrad", "x/y, or to zero where x is", Floats, func(x, y V) V { return UnlessZero(Div(x, y), x) })
		g.Kernel("DivisorGrad", "sets dst to −grad·x/y², or to zero where grad is.", Floats, func(k *Kernel) {
			grad, x, y := k.In("grad"), Widen(k.In("x")), Widen(k.In("y"))
			slope := Div(x, Square(y))
			if k.Type == F64 { // y² may be out of range, and x/y may have lost digits as a subnormal
				q := Div(x, y)
				tiny := Both(Less(Abs(q), F64.MinNormal()), NotEqual(x, 0))
				slope = Div(Select(tiny, x, q), Select(tiny, Square(y), y))
			}
			k.Out("dst", UnlessZero(Convert(k.Type, Mul(Widen(Neg(grad)), slope)), grad))
		})

		g.Unary("Neg", "−x", Floats, Neg)

		g.Kernel("Widen", "converts x to float64.", OnlyFloat32, func(k *Kernel) { k.OutAs(F64, "dst", k.In("x")) })
		g.Kernel("Narrow", "rounds x to float32.", OnlyFloat64, func(k *Kernel) { k.OutAs(F32, "dst", k.In("x")) })
		g.Kernel("Fill", "sets every element of dst to value.", Floats, func(k *Kernel) { k.Out("dst", k.Scalar("value")) })
	})

	NewGroup("exponential", func(g *Group) {
		g.Unary("Exp", "eˣ", Floats, Exp)
		g.Grad("Exp", Floats, times(Exp))
		g.Unary("Expm1", "eˣ − 1", Floats, Expm1)
		g.Unary("Log", "log x", Floats, Log)
		g.Grad("Log", Floats, func(grad, x V) V { return Div(grad, nonNegative(x)) })
		g.Unary("Log1p", "log(1 + x)", Floats, Log1p)
		g.Grad("Log1p", Floats, func(grad, x V) V { return Div(grad, nonNegative(Add(x, 1))) })
		g.Unary("Tanh", "tanh x", Floats, Tanh)
		g.Grad("Tanh", Floats, times(TanhSlope))
		g.Unary("Sigmoid", "1/(1 + e⁻ˣ)", Floats, Sigmoid)
		g.Grad("Sigmoid", Floats, times(SigmoidSlope))
	})
}
