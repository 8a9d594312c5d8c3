package scalar

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/scalar/dd"
)

//go:generate python3 ../../scripts/special/coefficients.py

var nan, inf = math.NaN(), math.Inf(1)

// piecewise is a fitted function. Its pieces are in ascending order.
type piecewise []struct {
	end, centre float64
	atCentre    dd.Float
	// secant is (f(x) − f(centre))/(x − centre), as a polynomial in x − centre.
	secant []float64
}

// at returns the function at x. Only the change from a piece's centre is rounded, which leaves an
// error of about half an ULP.
func (p piecewise) at(x dd.Float) dd.Float {
	i := 0
	for i < len(p)-1 && x.Hi > p[i].end {
		i++
	}
	piece := &p[i]
	t := (x.Hi - piece.centre) + x.Lo
	return dd.Sum(piece.atCentre.Hi, float64(piece.atCentre.Lo+t*horner(t, piece.secant)))
}

// horner returns Σ c[k]·x^k.
func horner(x float64, c []float64) float64 {
	sum := 0.0
	for k := len(c) - 1; k >= 0; k-- {
		sum = sum*x + c[k]
	}
	return sum
}

// ldexp is math.Ldexp, with the usual case made quick.
func ldexp(x float64, n int) float64 {
	if -1022 <= n && n <= 1023 {
		return x * math.Float64frombits(uint64(n+1023)<<52)
	}
	return math.Ldexp(x, n)
}

// limited clamps x to [−reach, reach], for a result that has reached its limit there. NaN passes.
func limited(x, reach float64) float64 {
	if math.Abs(x) > reach {
		return math.Copysign(reach, x)
	}
	return x
}

// nonnegative returns x on the half line, with either zero as +0, and NaN off it.
func nonnegative(x float64) float64 {
	if x < 0 {
		return nan
	}
	return math.Abs(x)
}

// cancels reports whether a + b loses more than two bits.
func cancels(a, b float64) bool { return 4*math.Abs(a+b) < math.Abs(a) }

// minusOneTo returns (−1)^n.
func minusOneTo(n int) float64 { return float64(1 - 2*(n&1)) }

// reflected returns an even (n even) or odd function at x from its value at |x|.
// An odd function that jumps at 0 takes the middle there.
func reflected(value float64, n int, x float64) float64 {
	switch {
	case n&1 == 0 || x > 0:
		return value
	case x < 0:
		return -value
	}
	return x
}
