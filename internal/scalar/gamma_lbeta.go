package scalar

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/scalar/dd"
)

// Lbeta is ln B(a, b) = ln Γ(a) + ln Γ(b) − ln Γ(a + b). It is NaN for a negative argument.
var Lbeta = binary("Lbeta", lbeta,
	func(a, b float64) float64 { return lbetaDerivative(1, 0, a, b) },
	func(a, b float64) float64 { return lbetaDerivative(0, 1, a, b) },
	lbetaDerivative)

func lbeta(a, b float64) float64 {
	small, large := min(a, b), max(a, b)
	switch {
	case !(small >= 0), small == 0 && math.IsInf(large, 1):
		return math.NaN()
	case small == 0:
		return math.Inf(1)
	case math.IsInf(large, 1):
		return math.Inf(-1)
	}
	return lbetaPrecise(a, b).Hi
}

// lbetaPrecise returns ln B(a, b) for positive, finite arguments. Where Stirling's series applies,
// the leading terms that would cancel are combined first (DiDonato and Morris, 1992).
func lbetaPrecise(a, b float64) dd.Float {
	small, large := min(a, b), max(a, b)
	sum := dd.Sum(a, b)
	if large < stirlingStart {
		rounding := 0.0
		if sum.Lo != 0 {
			rounding = sum.Lo * digamma(sum.Hi)
		}
		return lgammaPrecise(a).Add(lgammaPrecise(b)).Sub(lgammaPrecise(sum.Hi)).AddFloat(-rounding)
	}
	growth := dd.Log1p(dd.Quotient(small, large))
	logLarge := dd.QuickLog(dd.From(large))
	shared := growth.MulFloat(-large).Sub(growth.Mul(dd.Sum(small, -0.5))).
		AddFloat(stirlingRest(large) - stirlingRest(sum.Hi))
	if small < stirlingStart {
		return shared.Add(lgammaPrecise(small)).Sub(logLarge.AddFloat(-1).MulFloat(small))
	}
	logSmall := dd.QuickLog(dd.From(small))
	return shared.Sub(logLarge.Sub(logSmall).MulFloat(small)).Sub(logSmall.MulFloat(0.5)).
		Add(stirlingConstant).AddFloat(stirlingRest(small))
}

// lbetaDerivative returns the derivative of order m in a and n in b, for m + n ≥ 1.
func lbetaDerivative(m, n int, a, b float64) float64 {
	if m == 0 {
		m, n, a, b = n, m, b, a
	}
	if !(a >= 0 && b >= 0) {
		return math.NaN()
	}
	a, b = math.Abs(a), math.Abs(b)
	sum := dd.Sum(a, b)
	switch {
	case n > 0 && sum.Hi == 0:
		return -newPolygamma(uint64(m + n - 1)).at(0)
	case n > 0:
		return hurwitzAt(m+n, sum).toDerivative(m+n-1, 1).alternate(m + n - 1).float()
	case a == 0 || math.IsInf(b, 1):
		ofOrder := newPolygamma(uint64(m - 1))
		return ofOrder.at(a) - ofOrder.at(b)
	case b == 0 || math.IsInf(a, 1):
		return 0
	case m > 1:
		return hurwitzFall(m, dd.From(a), sum, b).toDerivative(m-1, 1).alternate(m).float()
	}
	if a < 0x1p-100 && b < 0x1p-100 {
		return -extend(b).over(a).over(sum.Hi).float()
	}
	if b < 0x1p-60*a {
		// The first term of Taylor's series, for a b so small that ratios with it would be subnormal.
		return -b * trigamma(a)
	}
	w, rest := digammaRise(a, sum.Hi, b, 1)
	return -(math.Log1p(b/w) + rest)
}
