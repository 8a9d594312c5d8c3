package scalar

import (
	"math"
	"math/bits"

	"github.com/adjoint-go/adjoint/internal/scalar/dd"
)

// The circular functions. Package math reduces angles too coarsely near the multiples of π/2.
var (
	Sin = unary("Sin", sin, cos, sinDerivative)
	Cos = unary("Cos", cos,
		func(x float64) float64 { return -sin(x) },
		func(n int, x float64) float64 { return sinDerivative(n+1, x) })
	Tan = unary("Tan", tan, tanSlope, func(n int, x float64) float64 {
		return tangentJet(newJet(n, wide{}, wideOne), wideOf(tan(x)), wideOf(tanSlope(x)), 1).derivative(n).float()
	})
)

// Sinc is sin(πx)/(πx).
var Sinc = unary("Sinc", sinc, sincSlope, sincDerivative)

// Taylor's series in r², from the third power of r for the sine and the fourth for the cosine.
// On |r| ≤ π/4 the first term left out is below 2^-62.
var (
	sineSeries = []float64{
		-1.0 / 6, 1.0 / 120, -1.0 / 5040, 1.0 / 362880, -1.0 / 39916800, 1.0 / 6227020800,
		-1.0 / 1307674368000, 1.0 / 355687428096000,
	}
	cosineSeries = []float64{
		1.0 / 24, -1.0 / 720, 1.0 / 40320, -1.0 / 3628800, 1.0 / 479001600, -1.0 / 87178291200,
		1.0 / 20922789888000, -1.0 / 6402373705728000,
	}
)

// angle is quarters·π/2 + rest, with |rest| ≤ π/4 or a little more.
type angle struct {
	quarters int
	rest     dd.Float
}

// sine returns the sine after so many more quarter turns, which is the derivative of that order.
func (a angle) sine(quarters int) float64 {
	quarters += a.quarters
	r, square := a.rest, a.rest.Hi*a.rest.Hi
	side := float64(1 - quarters&2)
	switch {
	case quarters&1 == 1:
		return side * (1 - (square/2 - (square*square*horner(square, cosineSeries) - r.Hi*r.Lo)))
	case r.Hi == 0:
		return side * r.Hi
	}
	return side * (r.Hi + (r.Lo*(1-square/2) + r.Hi*square*horner(square, sineSeries)))
}

// radians reduces x by three parts of π/2 below 2^40 (Cody and Waite, 1980).
func radians(x float64) angle {
	switch size := math.Abs(x); {
	case size <= math.Pi/4:
		return angle{rest: dd.From(x)}
	case size < 0x1p40:
		k := math.RoundToEven(x * (2 / math.Pi))
		second := dd.Product(k, dd.Pi.Lo/2)
		rest := dd.Sum(math.FMA(-k, dd.Pi.Hi/2, x), -second.Hi)
		return angle{int(int64(k) & 3), dd.Sum(rest.Hi, float64(rest.Lo-second.Lo-k*(piRest/2)))}
	case !(size <= math.MaxFloat64):
		return angle{rest: dd.From(nan)}
	case x < 0:
		a := hugeRadians(size)
		return angle{-a.quarters, a.rest.Neg()}
	}
	return hugeRadians(x)
}

// hugeRadians multiplies x by the 192 bits of 2/π that decide the product modulo 4
// (Payne and Hanek, 1983).
func hugeRadians(x float64) angle {
	fraction, exponent := math.Frexp(x)
	mantissa := uint64(fraction * 0x1p53)
	first := exponent - 53 + 62
	window := func(k int) uint64 {
		word, shift := first/64+k, first%64
		return twoOverPiWords[word]<<shift | twoOverPiWords[word+1]>>(64-shift)
	}
	carried, low := bits.Mul64(mantissa, window(2))
	high, middle := bits.Mul64(mantissa, window(1))
	middle, carry := bits.Add64(middle, carried, 0)
	high += mantissa*window(0) + carry

	// The top two bits count quarter turns. Reading the others as signed rounds to the nearest.
	rest := dd.From(float64(int64(high<<2)>>34) * 0x1p-30)
	scale := 0x1p-62
	for _, part := range [...]uint64{high, middle >> 32, middle, low >> 32} {
		rest = rest.AddFloat(float64(uint32(part)) * scale)
		scale *= 0x1p-32
	}
	return angle{int((high + 1<<61) >> 62), rest.Mul(dd.Pi).MulFloat(0.5)}
}

// halfTurns returns the angle πx, whose reduction is exact.
func halfTurns(x float64) angle {
	x -= 2 * math.RoundToEven(x/2)
	k := math.RoundToEven(2 * x)
	return angle{int(k), dd.Pi.MulFloat(x - k/2)}
}

func sin(x float64) float64 { return radians(x).sine(0) }

func cos(x float64) float64 { return radians(x).sine(1) }

func sinDerivative(n int, x float64) float64 { return radians(x).sine(n) }

func tan(x float64) float64 {
	a := radians(x)
	return a.sine(0) / a.sine(1)
}

func tanSlope(x float64) float64 {
	c := cos(x)
	return 1 / (c * c)
}

// tangentJet returns the jet of tan u (curvature 1) or tanh u (−1), from t′ = (1 + curvature·t²)·u′.
// The caller gives t and that bracket, which cancels, at the point; u[0] is not read.
func tangentJet(u jet, t, bracket wide, curvature float64) jet {
	n := len(u) - 1
	tangent, slope, uSlope := newJet(n, t), newJet(n, bracket), newJet(n)
	for k := range n {
		if k > 0 {
			slope[k] = tangent.product(tangent, k).times(curvature)
		}
		uSlope[k] = u[k+1].times(float64(k + 1))
		tangent[k+1] = slope.product(uSlope, k).over(float64(k + 1))
	}
	return tangent
}

func sinc(x float64) float64 {
	switch x = math.Abs(x); {
	case x < 0x1p-30:
		return 1
	case x == math.Trunc(x):
		return 0
	}
	return dd.From(halfTurns(x).sine(0)).Div(dd.Pi.MulFloat(x)).Hi
}

// sincSlope is (cos πx − sinc x)/x. The terms cancel near 0, where the sine's series is
// differentiated, and near each extremum, where they are taken in double-double.
func sincSlope(x float64) float64 {
	switch size := math.Abs(x); {
	case size <= 0.25:
		square, sum := math.Pi*math.Pi*x*x, 0.0
		for k := len(sineSeries) - 1; k >= 0; k-- {
			sum = sum*square + float64(2*k+2)*sineSeries[k]
		}
		return math.Pi * math.Pi * sum * x
	case size == inf:
		return 0
	}
	value := sinc(x)
	if difference := halfTurns(x).sine(1) - value; math.Abs(difference) >= math.Abs(value) {
		return difference / x
	}
	sine, cosine := dd.SinCosPi(dd.From(x))
	return cosine.Sub(sine.Div(dd.Pi.MulFloat(x))).DivFloat(x).Hi
}

// sincDerivative differentiates t·f = sin t, for t = πx: t·f⁽ᵏ⁾ = sin⁽ᵏ⁾ t − k·f⁽ᵏ⁻¹⁾. That is stable
// upwards where |t| > k, and downwards, from a start that is soon forgotten, where |t| < k.
func sincDerivative(n int, x float64) float64 {
	if math.IsInf(x, 0) {
		return 0
	}
	sine, cosine := dd.SinCosPi(dd.From(x))
	pi := wideOfDD(dd.Pi)
	t := pi.times(x)
	cycle := [4]wide{wideOfDD(sine), wideOfDD(cosine), wideOfDD(sine.Neg()), wideOfDD(cosine.Neg())}
	if math.Abs(x) < 0x1p-500 {
		cycle[0], cycle[2] = t, t.neg() // A subnormal sine has too few digits.
	}
	var f wide
	if math.Abs(math.Pi*x) > float64(n) {
		for k := 0; k <= n; k++ {
			f = cycle[k&3].sub(f.times(float64(k))).div(t)
		}
	} else {
		for k := 3*n + 30; k > n; k-- {
			f = cycle[k&3].sub(f.mul(t)).over(float64(k))
		}
	}
	return f.mul(pi.pow(n)).float()
}
