package main

import "math"

func init() {
	NewGroup("random", func(g *Group) {
		g.Kernel("BoxMuller", "sets even and odd to the normal draws for u and v, whose bits are those of Key.UnfinishedPairs.\n"+
			"It gives NaN for a draw that is too near the middle of two float32s to be sure of its rounding.", OnlyFloat32, func(k *Kernel) {
			const tolerance, doubt = 0x1p-45, 0x1p-42
			word := func(name string) V { return Xor(k.InAs(F64, name), ShiftRight(k.InAs(F64, name), 31)) }
			fraction := func(bits V) V { return Sub(Or(bits, 1.0), 1) }
			u, v := word("u"), word("v")
			// A fraction takes 52 bits. The 53rd of u matters where the radius is small; that of v is within the margin.
			x := FNMA(fraction(And(ShiftRight(u, 11), uint64(1))), 0.5, Sub(1, fraction(ShiftRight(u, 12))))
			radius := Sqrt(Mul(RoughLog(x, tolerance), -2))
			margin := FMA(radius, doubt, 0x1p-100)
			halfTurns := Mul(fraction(ShiftRight(v, 12)), 2)
			biased := Add(halfTurns, roundingShifter)
			r, signed := Sub(halfTurns, Sub(biased, roundingShifter)), Xor(radius, oddSign(biased))
			rounded := func(a, b V) V {
				low, high := Narrow(FMS(a, b, margin)), Narrow(FMA(a, b, margin))
				return Where(Equal(low, high), low)
			}
			k.Out("even", rounded(signed, cosPi(r, tolerance)))
			k.Out("odd", rounded(Mul(signed, math.Pi), sinPiOverPi(r, tolerance)))
		})
	})
}
