package dd

import "math"

// The logarithm writes x = 2^n·m with m in [3/4, 3/2) and takes the nearest c = j/128 from a table:
// ln x = n·ln2 + ln c + 2·atanh(u), where u = (m − c)/(m + c) is below 1/384 (DLMF 4.6.4).
const (
	logSteps = 128
	logFirst = logSteps * 3 / 4
)

var (
	inverseOdds = tabulate(24, func(k int) Float { return Quotient(1, float64(2*k+1)) })
	logTable    = tabulate(logFirst+1, func(j int) Float {
		u := Quotient(float64(j+logFirst-logSteps), float64(j+logFirst+logSteps))
		return u.Mul(Horner(u.Square(), inverseOdds, 12)).MulFloat(2)
	})
)

// Log returns ln x, to about 102 bits.
func Log(x Float) Float {
	if !(x.Hi > 0 && x.Hi <= math.MaxFloat64) {
		return From(math.Log(x.Hi))
	}
	n, logC, u := reduceLog(x)
	return Ln2.MulFloat(n).Add(logC).Add(twiceAtanh(u))
}

// QuickLog is [Log] to about 68 bits, in a fraction of the time.
func QuickLog(x Float) Float {
	if !(x.Hi > 0 && x.Hi <= math.MaxFloat64) {
		return From(math.Log(x.Hi))
	}
	n, logC, u := reduceLog(x)
	square := u.Hi * u.Hi
	tail := u.Hi * square * (2.0/3 + square*(2.0/5+square*(2.0/7)))
	octaves := Product(n, Ln2.Hi)
	coarse := Sum(octaves.Hi, logC.Hi)
	sum := Sum(coarse.Hi, 2*u.Hi)
	return normalize(sum.Hi, sum.Lo+coarse.Lo+octaves.Lo+n*Ln2.Lo+logC.Lo+2*u.Lo+tail)
}

// Log1p returns ln(1 + x), to about 98 bits.
func Log1p(x Float) Float {
	switch size := math.Abs(x.Hi); {
	case size < 0x1p-110:
		return x
	case size < 1.0/(2*logSteps):
		return twiceAtanh(x.Div(x.AddFloat(2)))
	}
	return Log(x.AddFloat(1))
}

func reduceLog(x Float) (n float64, logC, u Float) {
	if x.Hi < 0x1p-1000 {
		x, n = Float{x.Hi * 0x1p100, x.Lo * 0x1p100}, -100
	} else if x.Hi > 0x1p1000 {
		x, n = Float{x.Hi * 0x1p-100, x.Lo * 0x1p-100}, 100
	}
	// Adding the leading bit of the fraction carries into the exponent from 3/2 upwards.
	exponent := int((math.Float64bits(x.Hi)+1<<51)>>52) - 1023
	scale := math.Float64frombits(uint64(1023-exponent) << 52)
	hi, lo := x.Hi*scale, x.Lo*scale
	j := int(hi*logSteps + 0.5)
	c := float64(j) / logSteps
	denominator := Sum(hi, c)
	denominator.Lo += lo
	return n + float64(exponent), logTable[j-logFirst], Sum(hi-c, lo).Div(denominator)
}

func twiceAtanh(u Float) Float { return u.Mul(Horner(u.Square(), inverseOdds[:7], 3)).MulFloat(2) }
