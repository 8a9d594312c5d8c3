package main

func init() {
	NewGroup("rotate", func(g *Group) {
		g.Kernel("Turn", "turns the point (x, y) by an angle, or with a sign of -1 by its opposite.", Floats, func(k *Kernel) {
			x, y, cos := k.In("x"), k.In("y"), k.In("cos")
			sin := Mul(k.In("sin"), k.Scalar("sign"))
			k.Out("turnedX", FNMA(y, sin, Mul(x, cos)))
			k.Out("turnedY", FMA(x, sin, Mul(y, cos)))
		})
	})
}
