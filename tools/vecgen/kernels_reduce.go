package main

// belowPeak returns x − peak, with 0 for a peak of −∞, so that a lane of −∞ stays −∞.
func belowPeak(k *Kernel) V {
	x, peak := k.In("x"), k.In("peak")
	return Sub(x, Select(Equal(peak, -inf), 0, peak))
}

func init() {
	NewGroup("reduce", func(g *Group) {
		g.Kernel("Sum", "adds the elements of x in float64.", Floats, func(k *Kernel) { k.Sum("sum", Widen(k.In("x"))) })
		g.Kernel("Dot", "adds the products x·y in float64.", Floats, func(k *Kernel) {
			k.Sum("sum", Mul(Widen(k.In("x")), Widen(k.In("y"))))
		})
		g.Kernel("Max", "returns the greatest number in x, or −Inf, and whether x holds a NaN.", Floats, func(k *Kernel) {
			k.Max("greatest", k.In("x"))
			k.Any("nan", IsNaN(k.In("x")))
		})
		g.Kernel("Min", "returns the least number in x, or +Inf, and whether x holds a NaN.", Floats, func(k *Kernel) {
			k.Min("least", k.In("x"))
			k.Any("nan", IsNaN(k.In("x")))
		})
		g.Kernel("AnyNonFinite", "reports whether x holds a NaN or an infinity.", Floats, func(k *Kernel) {
			k.Any("found", Not(Less(Abs(k.In("x")), inf)))
		})
		g.Kernel("AddRow", "adds x to sums.", Floats, func(k *Kernel) {
			k.OutAs(F64, "sums", Add(k.InAs(F64, "sums"), Widen(k.In("x"))))
		})
		g.Kernel("AddFourRows", "adds (a + b) + (c + d) to sums, in float64.", Floats, func(k *Kernel) {
			a, b, c, d := Widen(k.In("a")), Widen(k.In("b")), Widen(k.In("c")), Widen(k.In("d"))
			k.OutAs(F64, "sums", Add(k.InAs(F64, "sums"), Add(Add(a, b), Add(c, d))))
		})
	})

	NewGroup("softmax", func(g *Group) {
		g.Kernel("ExpBelow", "sets dst to exp(x − peak), where no x is above peak, and returns the sum.", Floats, func(k *Kernel) {
			e := ExpOfNegative(Sub(k.In("x"), k.Scalar("peak")))
			k.Out("dst", e)
			k.Sum("sum", Widen(e))
		})
		g.Kernel("SumExpBelow", "adds exp(x − peak) over the x below peak, and counts those equal to it.", Floats, func(k *Kernel) {
			gap := Sub(k.In("x"), k.Scalar("peak"))
			k.Sum("sum", Widen(UnlessZero(ExpOfNegative(gap), gap)))
			k.Sum("ties", Select(Equal(gap, 0), 1, 0))
		})
		g.Kernel("SubTwice", "sets dst to (x − large) − small.", Floats, func(k *Kernel) {
			k.Out("dst", Sub(Sub(k.In("x"), k.Scalar("large")), k.Scalar("small")))
		})
		g.Kernel("SoftmaxSlope", "sets dst to y·(grad − dot).", Floats, func(k *Kernel) {
			difference := Sub(k.In("grad"), k.Scalar("dot"))
			k.Out("dst", Mul(k.In("y"), difference))
		})
		g.Kernel("LogSoftmaxSlope", "sets dst to grad − exp(y)·sum.", Floats, func(k *Kernel) {
			grad := k.In("grad")
			k.Out("dst", FNMA(Exp(k.In("y")), k.Scalar("sum"), grad))
		})

		// In these each element belongs to a lane of its own, with its own peak and sums.
		g.Kernel("ExpBelowEach", "sets dst to exp(x − peak), where no x is above its peak, and adds it to sums.", Floats, func(k *Kernel) {
			e := ExpOfNegative(belowPeak(k))
			k.Out("dst", e)
			k.OutAs(F64, "sums", Add(k.InAs(F64, "sums"), Widen(e)))
		})
		g.Kernel("NormaliseEach", "divides dst by sums, where that is at least 1.", Floats, func(k *Kernel) {
			k.Out("dst", Div(k.In("dst"), Max(1, Convert(k.Type, k.InAs(F64, "sums")))))
		})
		g.Kernel("SumExpBelowEach", "sets dst to x − peak. Where that is zero it counts a tie, and elsewhere adds its exponential to sums.", Floats, func(k *Kernel) {
			gap := belowPeak(k)
			k.Out("dst", gap)
			k.OutAs(F64, "sums", Add(k.InAs(F64, "sums"), Widen(UnlessZero(ExpOfNegative(gap), gap))))
			k.Out("ties", Add(k.In("ties"), Select(Equal(gap, 0), 1, 0)))
		})
		g.Kernel("LogOfSumEach", "sets ties to log(sums + ties), or to 0 where both are, without rounding a sum near 1.", Floats, func(k *Kernel) {
			others := Convert(k.Type, k.InAs(F64, "sums"))
			k.Out("ties", log1pInRange(Add(others, Max(0, Sub(k.In("ties"), 1)))))
		})
		g.Kernel("AddProductEach", "adds x·y to sums.", Floats, func(k *Kernel) {
			x, y := Widen(k.In("x")), Widen(k.In("y"))
			k.OutAs(F64, "sums", FMA(x, y, k.InAs(F64, "sums")))
		})
		g.Kernel("SoftmaxSlopeEach", "sets dst to y·(grad − dots).", Floats, func(k *Kernel) {
			grad, y := k.In("grad"), k.In("y")
			k.Out("dst", Mul(y, Sub(grad, Convert(k.Type, k.InAs(F64, "dots")))))
		})
		g.Kernel("LogSoftmaxSlopeEach", "sets dst to grad − exp(y)·sums.", Floats, func(k *Kernel) {
			grad := k.In("grad")
			k.Out("dst", FNMA(Exp(k.In("y")), Convert(k.Type, k.InAs(F64, "sums")), grad))
		})
	})
}
