package main

func init() {
	NewGroup("ctc", func(g *Group) {
		g.Kernel("JoinPaths", "sets dst to log(exp(stay) + exp(move) + exp(skip + barrier)) + score.", OnlyFloat64, func(k *Kernel) {
			stay, move := k.In("stay"), k.In("move")
			skip := Add(k.In("skip"), k.In("barrier"))
			peak := Max(stay, Max(move, skip))
			finite := Max(-0x1p1000, peak)
			// A term this far below the peak does not show in the sum, which is at least 1 unless the peak is −∞.
			share := func(x V) V { return normalExp(Max(-60, Sub(x, finite))) }
			sum := Add(share(stay), Add(share(move), share(skip)))
			e, m := splitExponent(sum)
			k.Out("dst", Add(Add(peak, logOfParts(e, m, Sub(sum, sum))), k.In("score"))) // sum − sum passes NaN on
		})
		g.Kernel("PathShares", "sets dst to −exp(before + after − score − total), or to zero where score is −∞.", Floats, func(k *Kernel) {
			before, after, score := k.InAs(F64, "before"), k.InAs(F64, "after"), k.InAs(F64, "score")
			exponent := Sub(Add(Sub(before, Max(-0x1p1000, score)), after), k.ScalarAs(F64, "total"))
			least := -expLimit(k.Type)
			k.Out("dst", Select(Less(exponent, least), 0, Neg(normalExp(Min(0, Max(least, exponent))))))
		})
	})
}
