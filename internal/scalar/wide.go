package scalar

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/scalar/dd"
)

// wide is the number m·2^e: a double-double whose exponent cannot overflow. Higher derivatives are
// computed in it, so that a huge factor may meet a tiny one and terms may cancel.
type wide struct {
	m dd.Float
	e int
}

var wideOne = wide{m: dd.One}

func wideOf(x float64) wide { return wide{m: dd.From(x)}.balanced() }

func wideOfDD(x dd.Float) wide { return wide{m: x}.balanced() }

// wideBeyondRange takes an infinity as a number so large that algebraic functions reach their limits.
func wideBeyondRange(x float64) wide {
	if math.IsInf(x, 0) {
		return wide{dd.From(sign(x)), 4096}
	}
	return wideOf(x)
}

func wideExp(x dd.Float) wide {
	m, e := dd.ExpScaled(x)
	return wide{m, e}
}

// balanced keeps m far enough from the ends of float64 that the next operation is safe.
func (a wide) balanced() wide {
	if size := math.Abs(a.m.Hi); 0x1p-300 < size && size < 0x1p300 {
		return a
	}
	_, e := math.Frexp(a.m.Hi)
	return wide{a.m.Ldexp(-e), a.e + e}
}

func (a wide) float() float64 { return ldexp(a.m.Hi, a.e) }

func (a wide) isZero() bool { return a.m.Hi == 0 }

func (a wide) neg() wide { return wide{a.m.Neg(), a.e} }

func (a wide) mul(b wide) wide { return wide{a.m.Mul(b.m), a.e + b.e}.balanced() }

func (a wide) div(b wide) wide { return wide{a.m.Div(b.m), a.e - b.e}.balanced() }

func (a wide) times(b float64) wide { return a.mul(wideOf(b)) }

func (a wide) over(b float64) wide { return a.div(wideOf(b)) }

func (a wide) add(b wide) wide {
	switch {
	case a.isZero():
		return b
	case b.isZero():
		return a
	case a.e < b.e:
		a, b = b, a
	}
	return wide{a.m.Add(b.m.Ldexp(b.e - a.e)), a.e}.balanced()
}

func (a wide) sub(b wide) wide { return a.add(b.neg()) }

func (a wide) sqrt() wide { return wide{a.m.Ldexp(a.e & 1).Sqrt(), a.e >> 1} }

// pow returns a^n.
func (a wide) pow(n int) wide {
	if n < 0 {
		a, n = wideOne.div(a), -n
	}
	power := wideOne
	for ; n > 0; n >>= 1 {
		if n&1 == 1 {
			power = power.mul(a)
		}
		a = a.mul(a)
	}
	return power
}

// negligible reports whether adding a to sum changes nothing, which ends a series.
func (a wide) negligible(sum wide) bool { return !(math.Abs(a.div(sum).float()) > 0x1p-106) }

// wideFalling returns p·(p − 1)···(p − n + 1).
func wideFalling(p float64, n int) wide {
	product := wideOne
	for k := range n {
		product = product.mul(wideOfDD(dd.Sum(p, -float64(k))))
	}
	return product
}

func wideFactorial(n int) wide { return wideFalling(float64(n), n) }

// jet holds the first Taylor coefficients of a function: element k is f⁽ᵏ⁾/k!.
type jet []wide

// newJet returns a jet to order n that begins with the given coefficients.
func newJet(n int, first ...wide) jet {
	j := make(jet, n+1)
	copy(j, first)
	return j
}

// product returns coefficient k of the product of two jets.
func (a jet) product(b jet, k int) wide {
	var sum wide
	for i := 0; i <= k; i++ {
		sum = sum.add(a[i].mul(b[k-i]))
	}
	return sum
}

// derivative returns f⁽ⁿ⁾.
func (a jet) derivative(n int) wide { return a[n].mul(wideFactorial(n)) }
