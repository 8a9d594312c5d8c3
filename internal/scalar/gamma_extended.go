package scalar

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/scalar/dd"
)

// extended is fraction·2^exponent, with an exponent as wide as a float64. The gamma family
// multiplies powers and factorials that overflow or underflow long before their product does.
type extended struct{ fraction, exponent float64 }

func extend(x float64) extended {
	// A moderate number needs no scaling: the product of two is still in range.
	if size := math.Abs(x); 0x1p-400 < size && size < 0x1p400 {
		return extended{fraction: x}
	}
	fraction, exponent := math.Frexp(x)
	return extended{fraction, float64(exponent)}
}

// extendedExp returns e^x. Far beyond the range of float64 it keeps only the order of magnitude.
func extendedExp(x dd.Float) extended {
	if math.Abs(x.Hi) > 1<<23 {
		return extended{1, math.Round(max(-1e300, min(x.Hi, 1e300)) / math.Ln2)}
	}
	m, n := dd.QuickExpScaled(x)
	return extended{m.Hi, float64(n)}
}

func (e extended) float() float64 {
	if math.Abs(e.exponent) < 1023 {
		return e.fraction * math.Float64frombits(uint64(int64(e.exponent)+1023)<<52)
	}
	return math.Ldexp(e.fraction, int(max(-5000, min(e.exponent, 5000))))
}

func (e extended) mul(f extended) extended {
	r := extend(e.fraction * f.fraction)
	r.exponent += e.exponent + f.exponent
	return r
}

func (e extended) times(x float64) extended { return e.mul(extend(x)) }

func (e extended) over(x float64) extended {
	f := extend(x)
	r := extend(e.fraction / f.fraction)
	r.exponent += e.exponent - f.exponent
	return r
}

func (e extended) add(f extended) extended {
	if e.fraction == 0 || f.fraction != 0 && f.exponent > e.exponent {
		e, f = f, e
	}
	f.exponent -= e.exponent
	r := extend(e.fraction + f.float())
	r.exponent += e.exponent
	return r
}

func (e extended) neg() extended { return extended{-e.fraction, e.exponent} }

// alternate returns (−1)ⁿ·e.
func (e extended) alternate(n int) extended {
	if n&1 != 0 {
		return e.neg()
	}
	return e
}

// toDerivative turns a Taylor coefficient of order n, in steps of unit, into the derivative.
func (e extended) toDerivative(n int, unit float64) extended {
	for k := 1; k <= n; k++ {
		e = e.times(float64(k)).over(unit)
	}
	return e
}

// logOfPower returns exponent·ln(base), accurately enough to be exponentiated.
func logOfPower(base, exponent dd.Float) dd.Float {
	if math.Abs(exponent.Hi) < 1e5 {
		return dd.QuickLog(base).Mul(exponent)
	}
	return dd.Log(base).Mul(exponent)
}

// gammaPolynomial returns Σ c[k]·xᵏ. Summing the even and odd powers apart halves the latency.
func gammaPolynomial(x float64, c []float64) float64 {
	square := x * x
	var even, odd float64
	k := len(c) - 1
	if k&1 == 1 {
		odd = c[k]
		k--
	}
	for ; k > 0; k -= 2 {
		even, odd = even*square+c[k], odd*square+c[k-1]
	}
	return c[0] + x*(odd+x*even)
}
