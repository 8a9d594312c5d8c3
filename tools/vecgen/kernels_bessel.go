package main

import "math"

// trueScaledBessel returns e⁻ˣ·Iₙ(x) for n = 0 or 1, by its power series or its asymptotic one (DLMF 10.40.1).
func trueScaledBessel(n, x float64) (sum float64) {
	if x < 40 {
		for k, term := 1.0, math.Pow(x/2, n); k < 200; k++ {
			sum, term = sum+term, term*x*x/(4*k*(k+n))
		}
		return sum * math.Exp(-x)
	}
	for k, term := 1.0, 1.0; k < 20; k++ {
		sum, term = sum+term, term*((2*k-1)*(2*k-1)-4*n*n)/(8*k*x)
	}
	return sum / math.Sqrt(2*math.Pi*x)
}

// scaledBessel returns e^−|x|·Iₙ(x), as (x·t)ⁿ·√t times a polynomial in t = 1/(|x| + pole).
func scaledBessel(n int, x V) V {
	const pole = 5
	const centre = 0.5 / pole
	x = Clamp(x, -1e300, 1e300)
	t := Div(1, Add(Abs(x), pole))
	rest := Fit{F: func(d float64) float64 {
		t := d + centre
		x := 1/t - pole
		return trueScaledBessel(float64(n), x) / math.Pow(x*t, float64(n)) / math.Sqrt(t)
	}, Lo: -centre, Hi: centre, Tolerance: 2 * singleTolerance}.At(Sub(t, centre))
	if n == 1 {
		return Mul(rest, Mul(Sqrt(t), Mul(x, t)))
	}
	return Mul(rest, Sqrt(t))
}

func bessel(n int) func(V) V {
	return wide(func(x V) V { return Mul(scaledBessel(n, x), RoughExp(Abs(x), singleTolerance)) })
}

func init() {
	NewGroup("bessel", func(g *Group) {
		g.Unary("I0", "I₀(x)", OnlyFloat32, bessel(0))
		g.Grad("I0", OnlyFloat32, times(bessel(1)))
		g.Unary("I1", "I₁(x)", OnlyFloat32, bessel(1))
		g.Unary("I0e", "e^−|x|·I₀(x)", OnlyFloat32, wide(func(x V) V { return scaledBessel(0, x) }))
		g.Unary("I1e", "e^−|x|·I₁(x)", OnlyFloat32, wide(func(x V) V { return scaledBessel(1, x) }))
	})
}
