// Package dd is double-double arithmetic: a number is the unevaluated sum of two float64 and has
// about 106 bits. The methods are those of Dekker (1971) and of Joldes, Muller and Popescu (2017).
//
// The range is float64's, and the low part thins out below 2^-968. Overflow, infinities and NaN
// behave as they do in the high part alone; the sign of a zero is not kept.
//
// Products are wrapped in float64(...) wherever fusing them into a later sum would break an identity.
package dd

import "math"

// Float is the number Hi + Lo, where Hi is the nearest float64.
type Float struct{ Hi, Lo float64 }

// Constants, each split into its nearest float64 and the rest.
var (
	One = Float{Hi: 1}
	Pi  = Float{3.141592653589793, 1.2246467991473532e-16}
	Ln2 = Float{0.6931471805599453, 2.3190468138462996e-17}
)

// From returns x as a Float.
func From(x float64) Float { return Float{Hi: x} }

// Sum returns a + b exactly.
func Sum(a, b float64) Float {
	s := a + b
	if s-s != 0 {
		return Float{Hi: s}
	}
	v := s - a
	return Float{s, (a - (s - v)) + (b - v)}
}

// Product returns a·b exactly.
func Product(a, b float64) Float {
	p := float64(a * b)
	if p-p != 0 {
		return Float{Hi: p}
	}
	return Float{p, math.FMA(a, b, -p)}
}

// Quotient returns a/b.
func Quotient(a, b float64) Float {
	q := a / b
	return normalize(q, math.FMA(-q, b, a)/b)
}

// normalize returns hi + lo for |hi| ≥ |lo|. It drops a low part that an infinity has spoilt.
func normalize(hi, lo float64) Float {
	s := hi + lo
	if s-s != 0 {
		return Float{Hi: hi}
	}
	return Float{s, lo - (s - hi)}
}

// Float64 returns the nearest float64.
func (a Float) Float64() float64 { return a.Hi }

// Neg returns −a.
func (a Float) Neg() Float { return Float{-a.Hi, -a.Lo} }

// Abs returns |a|.
func (a Float) Abs() Float {
	if a.Hi < 0 {
		return a.Neg()
	}
	return a
}

// Add returns a + b, to full relative precision even where they cancel.
func (a Float) Add(b Float) Float {
	s, t := Sum(a.Hi, b.Hi), Sum(a.Lo, b.Lo)
	s = normalize(s.Hi, s.Lo+t.Hi)
	return normalize(s.Hi, s.Lo+t.Lo)
}

// Sub returns a − b.
func (a Float) Sub(b Float) Float { return a.Add(b.Neg()) }

// AddFloat returns a + b.
func (a Float) AddFloat(b float64) Float {
	s := Sum(a.Hi, b)
	return normalize(s.Hi, s.Lo+a.Lo)
}

// Mul returns a·b.
func (a Float) Mul(b Float) Float {
	p := float64(a.Hi * b.Hi)
	return normalize(p, math.FMA(a.Hi, b.Hi, -p)+(a.Hi*b.Lo+a.Lo*b.Hi))
}

// MulFloat returns a·b.
func (a Float) MulFloat(b float64) Float {
	p := float64(a.Hi * b)
	return normalize(p, math.FMA(a.Hi, b, -p)+a.Lo*b)
}

// Square returns a².
func (a Float) Square() Float { return a.Mul(a) }

// Div returns a/b.
func (a Float) Div(b Float) Float {
	q := a.Hi / b.Hi
	return normalize(q, (math.FMA(-q, b.Hi, a.Hi)+(a.Lo-q*b.Lo))/b.Hi)
}

// DivFloat returns a/b.
func (a Float) DivFloat(b float64) Float {
	q := a.Hi / b
	return normalize(q, (math.FMA(-q, b, a.Hi)+a.Lo)/b)
}

// Sqrt returns √a.
func (a Float) Sqrt() Float {
	s := math.Sqrt(a.Hi)
	return normalize(s, (math.FMA(-s, s, a.Hi)+a.Lo)/(2*s))
}

// Ldexp returns a·2^n.
func (a Float) Ldexp(n int) Float {
	if -1022 <= n && n <= 1023 {
		scale := math.Float64frombits(uint64(n+1023) << 52)
		return normalize(float64(a.Hi*scale), float64(a.Lo*scale))
	}
	return normalize(math.Ldexp(a.Hi, n), math.Ldexp(a.Lo, n))
}

// PowInt returns a^n by repeated squaring.
func (a Float) PowInt(n int) Float {
	if n < 0 {
		a, n = One.Div(a), -n
	}
	power := One
	for ; n > 0; n >>= 1 {
		if n&1 == 1 {
			power = power.Mul(a)
		}
		a = a.Square()
	}
	return power
}

// Horner returns Σ c[k]·x^k. Only the first exact terms are summed in double-double: the caller
// knows that the others together are below 2^-53 of the result.
func Horner(x Float, c []Float, exact int) Float {
	tail := 0.0
	for k := len(c) - 1; k >= exact; k-- {
		tail = tail*x.Hi + c[k].Hi
	}
	sum := From(tail)
	for k := exact - 1; k >= 0; k-- {
		sum = sum.Mul(x).Add(c[k])
	}
	return sum
}

// tabulate returns f(0), ..., f(n−1).
func tabulate(n int, f func(k int) Float) []Float {
	table := make([]Float, n)
	for k := range table {
		table[k] = f(k)
	}
	return table
}
