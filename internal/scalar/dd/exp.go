package dd

import "math"

// The exponential follows Tang (1989): x = (64n + j)·ln2/64 + r with |r| ≤ ln2/128, so that
// e^x = 2^n · 2^(j/64) · e^r, with a table for the second factor and Taylor's series for the third.
const (
	expSteps = 64
	// expLimit keeps the binary exponent within an int32. No other factor can offset so much.
	expLimit = 1 << 24
)

var (
	inverseFactorials = func() []Float {
		c := []Float{One}
		for k := 1.0; k < 36; k++ {
			c = append(c, c[len(c)-1].DivFloat(k))
		}
		return c
	}()
	expTable = tabulate(expSteps, func(j int) Float {
		return Horner(Ln2.MulFloat(float64(j)/expSteps), inverseFactorials, 20)
	})
)

// Exp returns e^x, with a relative error of about (1 + |x|)·2^-104.
func Exp(x Float) Float {
	m, n := ExpScaled(x)
	return m.Ldexp(n)
}

// ExpScaled returns e^x as m·2^n with m in about [1, 2], so that it neither overflows nor
// underflows. Beyond |x| = 2^24, n is 0 and m is 0 or +Inf.
func ExpScaled(x Float) (m Float, n int) {
	if !(math.Abs(x.Hi) < expLimit) {
		return From(math.Exp(x.Hi)), 0
	}
	k := math.RoundToEven(x.Hi * (expSteps / math.Ln2))
	r := x.Sub(Product(k, Ln2.Hi/expSteps)).Sub(Product(k, Ln2.Lo/expSteps))
	step := expTable[int(k)&(expSteps-1)]
	return step.Add(step.Mul(expm1Series(r))), int(k) >> 6
}

// QuickExpScaled is [ExpScaled] to about 60 bits, in a fraction of the time.
func QuickExpScaled(x Float) (m Float, n int) {
	if !(math.Abs(x.Hi) < expLimit) {
		return From(math.Exp(x.Hi)), 0
	}
	k := math.RoundToEven(x.Hi * (expSteps / math.Ln2))
	r := math.FMA(-k, Ln2.Hi/expSteps, x.Hi) + (x.Lo - k*(Ln2.Lo/expSteps))
	square := r * r
	growth := r + square*((1.0/2+r*(1.0/6))+square*(1.0/24+r*(1.0/120)+square*(1.0/720)))
	step := expTable[int(k)&(expSteps-1)]
	return normalize(step.Hi, step.Lo+step.Hi*growth), int(k) >> 6
}

// Expm1 returns e^x − 1, to about 97 bits.
func Expm1(x Float) Float {
	if math.Abs(x.Hi) <= math.Ln2/(2*expSteps) {
		return expm1Series(x)
	}
	return Exp(x).AddFloat(-1)
}

func expm1Series(r Float) Float { return r.Mul(Horner(r, inverseFactorials[1:12], 6)) }
