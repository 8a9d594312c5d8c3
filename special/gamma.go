package special

import (
	"github.com/adjoint-go/adjoint/internal/scalar"
	"github.com/adjoint-go/adjoint/tensor"
)

// Lgamma returns ln|Γ(x)|.
func Lgamma(x *tensor.Tensor) *tensor.Tensor { return apply(scalar.Lgamma, x) }

// Digamma returns ψ(x), the derivative of [Lgamma]. It is NaN at the negative integers.
func Digamma(x *tensor.Tensor) *tensor.Tensor { return apply(scalar.Digamma, x) }

// Polygamma returns the derivative of order n ≥ 0 of [Digamma]. At the negative integers it is
// +Inf for odd n, and NaN for even n, where the two sides disagree.
func Polygamma(n int, x *tensor.Tensor) *tensor.Tensor {
	if n < 0 {
		panic(refuse("Polygamma", x, "the order must be 0 or more, not %d", n))
	}
	return apply(scalar.Polygamma(n), x)
}

// Mvlgamma returns the logarithm of the multivariate gamma function of dimension p ≥ 1.
// It is NaN below x = (p − 1)/2.
func Mvlgamma(x *tensor.Tensor, p int) *tensor.Tensor {
	if p < 1 {
		panic(refuse("Mvlgamma", x, "the dimension must be 1 or more, not %d", p))
	}
	return apply(scalar.Mvlgamma(p), x)
}

// Lbeta returns ln B(a, b) = ln Γ(a) + ln Γ(b) − ln Γ(a + b), without the cancellation of that sum.
// It is NaN for a negative argument.
func Lbeta(a, b *tensor.Tensor) *tensor.Tensor { return apply(scalar.Lbeta, a, b) }

// Zeta returns Hurwitz's ζ(s, q), the sum of (q + k)^−s over k ≥ 0. It is NaN for s < 1, and for
// negative q unless s is an integer.
func Zeta(s, q *tensor.Tensor) *tensor.Tensor { return apply(scalar.Zeta, s, q) }

// Igamma returns the regularised lower incomplete gamma function P(a, x): the distribution
// function at x of a Gamma variable with shape a and rate 1.
func Igamma(a, x *tensor.Tensor) *tensor.Tensor { return apply(scalar.Igamma, a, x) }

// Igammac returns Q(a, x) = 1 − P(a, x), with all its digits however small it is.
func Igammac(a, x *tensor.Tensor) *tensor.Tensor { return apply(scalar.Igammac, a, x) }

// Betainc returns the regularised incomplete beta function Iₓ(a, b): the distribution function
// at x of a Beta variable with shapes a and b. It is NaN for x outside [0, 1].
func Betainc(a, b, x *tensor.Tensor) *tensor.Tensor { return apply(scalar.Betainc, a, b, x) }

// Igammainv returns the x at which [Igamma](a, x) is p. It is NaN for p outside [0, 1].
func Igammainv(a, p *tensor.Tensor) *tensor.Tensor { return apply(scalar.Igammainv, a, p) }

// Igammacinv returns the x at which [Igammac](a, x) is q, however small q is.
func Igammacinv(a, q *tensor.Tensor) *tensor.Tensor { return apply(scalar.Igammacinv, a, q) }

// Betaincinv returns the x at which [Betainc](a, b, x) is p. It is NaN for p outside [0, 1].
func Betaincinv(a, b, p *tensor.Tensor) *tensor.Tensor { return apply(scalar.Betaincinv, a, b, p) }
