package main

import "math"

func init() {
	NewGroup("random", func(g *Group) {
		g.Kernel("BoxMuller", "sets even and odd to the normal draws for u and v, which are integers below 2⁵³.\n"+
			"It gives NaN for a draw that is too near the middle of two float32s to be sure of its rounding.", OnlyFloat32, func(k *Kernel) {
			const tolerance, doubt = 0x1p-45, 0x1p-42
			u, v := k.InAs(F64, "u"), k.InAs(F64, "v")
			x := FNMA(u, 0x1p-53, 1)
			radius := Where(Greater(x, 0), Sqrt(Mul(RoughLog(x, tolerance), -2)))
			margin := FMA(radius, doubt, 0x1p-100)
			halfTurns := Mul(v, 0x1p-52)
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
