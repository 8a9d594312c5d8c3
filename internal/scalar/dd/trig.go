package dd

import "math"

// Sine and cosine add a small angle, by Taylor's series, to the nearest multiple of π/128.
const trigSteps = 128

var (
	// Both series are in −t².
	sineSeries   = tabulate(18, func(k int) Float { return inverseFactorials[2*k+1] })
	cosineSeries = tabulate(18, func(k int) Float { return inverseFactorials[2*k] })
	sineTable    = tabulate(trigSteps/2+1, func(j int) Float {
		if j > trigSteps/4 {
			t := Pi.MulFloat(0.5 - float64(j)/trigSteps)
			return Horner(t.Square().Neg(), cosineSeries, 10)
		}
		t := Pi.MulFloat(float64(j) / trigSteps)
		return t.Mul(Horner(t.Square().Neg(), sineSeries, 10))
	})
)

// SinCosPi returns sin(πx) and cos(πx), each to about 102 bits for every finite x.
// Their zeros are exact.
func SinCosPi(x Float) (sin, cos Float) {
	if x.Hi-x.Hi != 0 {
		return From(math.NaN()), From(math.NaN())
	}
	x = Sum(x.Hi-2*math.RoundToEven(x.Hi/2), x.Lo-2*math.RoundToEven(x.Lo/2))
	k := math.RoundToEven(x.Hi * trigSteps)
	t := Pi.Mul(Sum(x.Hi-k/trigSteps, x.Lo))
	square := t.Square().Neg()
	sinT, cosT := t.Mul(Horner(square, sineSeries[:6], 4)), Horner(square, cosineSeries[:7], 4)
	sinK, cosK := sineOfStep(int(k)), sineOfStep(int(k)+trigSteps/2)
	return sinK.Mul(cosT).Add(cosK.Mul(sinT)), cosK.Mul(cosT).Sub(sinK.Mul(sinT))
}

// sineOfStep returns sin(kπ/128).
func sineOfStep(k int) Float {
	j := k & (trigSteps - 1)
	sine := sineTable[min(j, trigSteps-j)]
	if k&trigSteps != 0 {
		return sine.Neg()
	}
	return sine
}
