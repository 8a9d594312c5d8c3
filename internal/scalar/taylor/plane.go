package taylor

// Plane is a series in two variables, each truncated on its own: element [i][j] is the coefficient
// of gⁱhʲ. Operations return a new plane, and their operands have equal shapes.
type Plane []Series

// NewPlane returns zero, to order m in the first variable and n in the second.
func NewPlane(m, n int) Plane {
	p := make(Plane, m+1)
	for i := range p {
		p[i] = Constant(0, n)
	}
	return p
}

// Outer returns s(g)·t(h).
func Outer(s, t Series) Plane {
	p := make(Plane, len(s))
	for i := range p {
		p[i] = t.Scale(s[i])
	}
	return p
}

// Add returns p + q.
func (p Plane) Add(q Plane) Plane {
	r := make(Plane, len(p))
	for i := range r {
		r[i] = p[i].Add(q[i])
	}
	return r
}

// MulLinear returns p·(c + alongFirst·g + alongSecond·h).
func (p Plane) MulLinear(c, alongFirst, alongSecond float64) Plane {
	r := make(Plane, len(p))
	for i := range r {
		r[i] = p[i].Mul(Line(c, alongSecond, p[i].Order()))
		if i > 0 {
			r[i] = r[i].Add(p[i-1].Scale(alongFirst))
		}
	}
	return r
}

// ProductAt returns the coefficient of gᵐhⁿ in p·q, which is zero for a negative power.
func (p Plane) ProductAt(q Plane, m, n int) float64 {
	var sum float64
	for i := 0; i <= m; i++ {
		for j := 0; j <= n; j++ {
			sum += p[i][j] * q[m-i][n-j]
		}
	}
	return sum
}

// Exp returns eᵖ.
func (p Plane) Exp() Plane {
	r := NewPlane(len(p)-1, p[0].Order())
	r[0] = p[0].Exp()
	for i := 1; i < len(r); i++ {
		for j := 1; j <= i; j++ {
			r[i] = r[i].Add(p[j].Mul(r[i-j]).Scale(float64(j) / float64(i)))
		}
	}
	return r
}
