// Package taylor does arithmetic on truncated Taylor series, which yields derivatives of any order
// without finite differences. The recurrences are the classical ones (Knuth, The Art of Computer
// Programming, volume 2, section 4.7).
package taylor

import "math"

// Series holds the first coefficients of a function about a point: element k is f⁽ᵏ⁾/k!.
// It is never empty. Operations return a new series, and their operands have equal lengths.
type Series []float64

// Constant returns the constant c, to the given order.
func Constant(c float64, order int) Series {
	s := make(Series, order+1)
	s[0] = c
	return s
}

// Variable returns x + h, to the given order.
func Variable(x float64, order int) Series { return Line(x, 1, order) }

// Line returns x + slope·h, to the given order. A slope near the distance to the nearest
// singularity keeps later coefficients from overflowing.
func Line(x, slope float64, order int) Series {
	s := Constant(x, order)
	if order > 0 {
		s[1] = slope
	}
	return s
}

// Order returns the highest derivative that the series holds.
func (s Series) Order() int { return len(s) - 1 }

// Derivative returns the derivative of order k at the point of expansion.
func (s Series) Derivative(k int) float64 {
	d := s[k]
	for i := 2; i <= k; i++ {
		d *= float64(i)
	}
	return d
}

// Add returns s + t.
func (s Series) Add(t Series) Series {
	r := make(Series, len(s))
	for k := range r {
		r[k] = s[k] + t[k]
	}
	return r
}

// Sub returns s − t.
func (s Series) Sub(t Series) Series { return s.Add(t.Scale(-1)) }

// Shift returns s + c.
func (s Series) Shift(c float64) Series {
	r := s.Scale(1)
	r[0] += c
	return r
}

// Scale returns c·s.
func (s Series) Scale(c float64) Series {
	r := make(Series, len(s))
	for k := range r {
		r[k] = c * s[k]
	}
	return r
}

// Mul returns s·t.
func (s Series) Mul(t Series) Series {
	r := make(Series, len(s))
	for k := range r {
		for j := 0; j <= k; j++ {
			r[k] += s[j] * t[k-j]
		}
	}
	return r
}

// Div returns s/t.
func (s Series) Div(t Series) Series {
	r := make(Series, len(s))
	for k := range r {
		sum := s[k]
		for j := 1; j <= k; j++ {
			sum -= t[j] * r[k-j]
		}
		r[k] = sum / t[0]
	}
	return r
}

// Reciprocal returns 1/s.
func (s Series) Reciprocal() Series { return Constant(1, s.Order()).Div(s) }

// Exp returns eˢ.
func (s Series) Exp() Series { return s.ExpFrom(math.Exp(s[0])) }

// ExpFrom returns the multiple of eˢ whose constant term is value. It ignores s[0], so the caller
// can supply a more accurate or a scaled exponential.
func (s Series) ExpFrom(value float64) Series {
	r := Constant(value, s.Order())
	for k := 1; k < len(r); k++ {
		var sum float64
		for j := 1; j <= k; j++ {
			sum += float64(j) * s[j] * r[k-j]
		}
		r[k] = sum / float64(k)
	}
	return r
}

// Log returns the natural logarithm of s.
func (s Series) Log() Series { return s.Differentiate().Div(s).Integrate(math.Log(s[0])) }

// Pow returns sᵖ, where s[0] is not zero.
func (s Series) Pow(p float64) Series { return s.PowFrom(p, math.Pow(s[0], p)) }

// PowFrom returns the multiple of sᵖ whose constant term is value.
func (s Series) PowFrom(p, value float64) Series {
	r := Constant(value, s.Order())
	for k := 1; k < len(r); k++ {
		var sum float64
		for j := 1; j <= k; j++ {
			sum += (p*float64(j) - float64(k-j)) * s[j] * r[k-j]
		}
		r[k] = sum / (float64(k) * s[0])
	}
	return r
}

// Differentiate returns the series of the derivative. Its last coefficient is unknown and left zero.
func (s Series) Differentiate() Series {
	r := make(Series, len(s))
	for k := 1; k < len(s); k++ {
		r[k-1] = float64(k) * s[k]
	}
	return r
}

// Integrate returns the antiderivative with the given constant term, to the same order as s.
func (s Series) Integrate(constant float64) Series {
	r := Constant(constant, s.Order())
	for k := 1; k < len(r); k++ {
		r[k] = s[k-1] / float64(k)
	}
	return r
}

// Compose returns f(inner), where s is the series of f about inner[0].
func (s Series) Compose(inner Series) Series {
	step := inner.Scale(1)
	step[0] = 0
	r := Constant(s[s.Order()], inner.Order())
	for k := s.Order() - 1; k >= 0; k-- {
		r = r.Mul(step).Shift(s[k])
	}
	return r
}
