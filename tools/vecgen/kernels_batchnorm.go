package main

func init() {
	NewGroup("batchnorm", func(g *Group) {
		g.Kernel("AddSquaredGaps", "adds (x − mean)² to sums, in float64.", Floats, func(k *Kernel) {
			gap := Sub(Widen(k.In("x")), k.InAs(F64, "mean"))
			k.OutAs(F64, "sums", FMA(gap, gap, k.InAs(F64, "sums")))
		})
		g.Kernel("AddGapProducts", "adds grad to sums and grad·(x − mean) to dots, in float64.", Floats, func(k *Kernel) {
			grad := Widen(k.In("grad"))
			gap := Sub(Widen(k.In("x")), k.InAs(F64, "mean"))
			k.OutAs(F64, "sums", Add(k.InAs(F64, "sums"), grad))
			k.OutAs(F64, "dots", FMA(grad, gap, k.InAs(F64, "dots")))
		})

		rescaled := func(k *Kernel) V { return FMA(Sub(k.In("x"), k.In("mean")), k.In("scale"), k.In("shift")) }
		floored := func(k *Kernel, y V) V { return Select(LessEqual(y, k.Scalar("floor")), k.Scalar("floor"), y) }
		g.Kernel("Rescale", "sets dst to max((x − mean)·scale + shift, floor), keeping NaN.", Floats, func(k *Kernel) {
			k.Out("dst", floored(k, rescaled(k)))
		})
		g.Kernel("RescaleAdd", "is Rescale with an addend that comes before the floor.", Floats, func(k *Kernel) {
			k.Out("dst", floored(k, Add(rescaled(k), k.In("addend"))))
		})
		g.Kernel("RescaleSlope", "sets dst to (grad − ((x − mean)·tilt + offset))·scale.", Floats, func(k *Kernel) {
			grad := k.In("grad")
			fitted := FMA(Sub(k.In("x"), k.In("mean")), k.In("tilt"), k.In("offset"))
			k.Out("dst", Mul(Sub(grad, fitted), k.In("scale")))
		})
	})

	// A plane is the consecutive elements of one channel, which share what a strip has for each element.
	NewGroup("groupnorm", func(g *Group) {
		g.Kernel("RescalePlane", "sets dst to (x − mean)·scale + shift.", Floats, func(k *Kernel) {
			k.Out("dst", FMA(Sub(k.In("x"), k.Scalar("mean")), k.Scalar("scale"), k.Scalar("shift")))
		})
		g.Kernel("SumGapProducts", "adds grad, and grad·(x − mean), in float64.", Floats, func(k *Kernel) {
			grad := Widen(k.In("grad"))
			k.Sum("sum", grad)
			k.Sum("dot", Mul(grad, Sub(Widen(k.In("x")), k.ScalarAs(F64, "mean"))))
		})
		slope := func(k *Kernel, of func(name string) V) {
			grad := k.In("grad")
			fitted := FMA(Sub(k.In("x"), of("mean")), of("tilt"), of("offset"))
			k.Out("dst", FMS(grad, of("scale"), fitted))
		}
		const formula = "sets dst to grad·scale − ((x − mean)·tilt + offset)."
		g.Kernel("PlaneSlope", formula, Floats, func(k *Kernel) { slope(k, k.Scalar) })
		g.Kernel("StripSlope", formula, Floats, func(k *Kernel) { slope(k, k.In) })
	})
}
