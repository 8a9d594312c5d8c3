package linalg_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/autodiff/gradcheck"
	"github.com/adjoint-go/adjoint/tensor"
	"github.com/adjoint-go/adjoint/tensor/linalg"
)

var (
	weights    = matrix(3, 1, 2, 0, 0, 1, 3, 4, 0, 1)
	rotation   = matrix(3, -10, 2, 11, 10, -5, 10, 5, 14, 2).DivScalar(15)
	oneOneFour = matrix(3, 157, 36, -54, 36, 61, -18, -54, -18, 76).DivScalar(49)
	tolerances = map[tensor.DType]float64{tensor.Float64: 1e-12, tensor.Float32: 2e-5}
)

func weighted(w T, f func(T) T) func(T) T {
	return func(a T) T { return f(a).Mul(w.Cast(a.DType())).Sum() }
}

func polar(a T) T { u, _, vt := linalg.SVD(a); return u.MatMul(vt) }

func projector(v T, from, count int) T { v = v.Narrow(-1, from, count); return v.MatMul(flip(v)) }

func lowProjector(a T) T { _, v := linalg.Eigh(a); return projector(v, 0, 2) }

func onEigenvalues(f func(T) T) func(T) T {
	return func(a T) T { w, v := linalg.Eigh(a); return v.Mul(f(w).Unsqueeze(-2)).MatMul(flip(v)) }
}

func rebuiltFromSVD(a T) T { u, s, vt := linalg.SVD(a); return u.Mul(s.Unsqueeze(-2)).MatMul(vt) }

func withValues(rows, columns int, values ...float64) T {
	random := seeded()
	u, _ := linalg.QR(draw(random.NormFloat64, rows, len(values)))
	v, _ := linalg.QR(draw(random.NormFloat64, columns, len(values)))
	return u.Mul(vector(values...)).MatMul(v.T())
}

func TestPolarFactorAtTies(t *testing.T) {
	for dtype, tolerance := range tolerances {
		gradient := func(a T) T { return autodiff.Grad(weighted(weights, polar))(a.Cast(dtype)).Cast(tensor.Float64) }
		near(t, matrix(3, -40, 1043, -226, -500, -350, 325, 920, -274, -382).DivScalar(450), gradient(rotation), tolerance)
		near(t, weights.Sub(weights.T()).DivScalar(4), gradient(f64.Eye(3).MulScalar(2)), tolerance)
		for gap := 1e-16; gap < 1; gap *= 3 {
			a := rotation.Mul(vector(1, 1+gap, 1+2*gap))
			near(t, autodiff.Grad(weighted(weights, iteratedPolar))(a), gradient(a), 1e3*tolerance)
		}
	}
}

// iteratedPolar is the polar factor by the Newton–Schulz iteration, which knows nothing of ties.
func iteratedPolar(a T) T {
	a = a.Div(a.Detach().Norm())
	for range 12 {
		a = a.MulScalar(1.5).Sub(a.MatMul(a.T()).MatMul(a).MulScalar(0.5))
	}
	return a
}

// iteratedTop is the projector on the top eigenvector, by repeated squaring.
func iteratedTop(a T) T {
	a = a.Add(a.T())
	for range 7 {
		a = a.MatMul(a)
		a = a.Div(a.Trace())
	}
	return a
}

func TestTiesThatDoNotMatterHaveEveryDerivative(t *testing.T) {
	nuclear, top := func(a T) T { return iteratedPolar(a).Mul(a).Sum() }, func(a T) T { return iteratedTop(a).Mul(a).Sum() }
	rest := func(a T) T { return f64.Eye(3).Sub(iteratedTop(a)) }
	for name, c := range map[string]struct {
		f, truth func(T) T
		at       []T
	}{
		"polar":        {polar, iteratedPolar, []T{rotation, f64.Eye(3), withValues(4, 3, 2, 2, 1), withValues(2, 3, 5, 5)}},
		"nuclear norm": {func(a T) T { return singularValues(a).Sum() }, nuclear, []T{rotation, f64.Eye(3)}},
		"scaled polar": {
			func(a T) T { u, s, vt := linalg.SVD(a); return u.MatMul(vt).Mul(s.Sum()) },
			func(a T) T { return iteratedPolar(a).Mul(nuclear(a)) }, []T{rotation},
		},
		"left plane": {
			func(a T) T { u, _, _ := linalg.SVD(a); return projector(u, 1, 2) },
			func(a T) T { return rest(a.MatMul(a.T())) }, []T{withValues(3, 3, 2, 1, 1)},
		},
		"projector": {lowProjector, rest, []T{oneOneFour, vector(0, 0, 3).Diag()}},
		"top pair": {
			func(a T) T { w, v := linalg.Eigh(a); return projector(v, 2, 1).Mul(w.Select(0, 2).Sqrt()) },
			func(a T) T { return iteratedTop(a).Mul(top(a).Sqrt()) }, []T{oneOneFour},
		},
		"top value": {
			func(a T) T { return eigenvalues(a).Select(0, 2).Square() },
			func(a T) T { return top(a).Square() }, []T{oneOneFour},
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, a := range c.at {
				w := draw(seeded().NormFloat64, c.f(a).Shape()...)
				f, truth := c.f, c.truth
				for range 3 {
					f, truth = autodiff.Grad(weighted(w, f)), autodiff.Grad(weighted(w, truth))
					want := truth(a)
					for dtype, tolerance := range tolerances {
						near(t, want, f(a.Cast(dtype)).Cast(tensor.Float64), tolerance)
					}
					w = draw(seeded().Float64, a.Shape()...)
				}
			}
		})
	}
}

func TestTiesAtZeroThatFloat32HasSplit(t *testing.T) {
	f := weighted(weights, func(a T) T { w, v := linalg.Eigh(a); return projector(v, 0, 2).Mul(w.Select(0, 2)) })
	a := rotation.Mul(vector(0, 0, 3)).MatMul(rotation.T())
	check(t, f, a, gradcheck.ReverseOnly())
	near(t, autodiff.Grad(f)(a), autodiff.Grad(f)(a.Cast(tensor.Float32)).Cast(tensor.Float64), 1e-5)
	rightOrDeclined(t, autodiff.Hessian(f)(a), func() T { return autodiff.Hessian(f)(a.Cast(tensor.Float32)) })
}

func TestHessianNearATieIsRightOrRefused(t *testing.T) {
	for gap := 1e-16; gap < 1; gap *= 3 {
		a := rotation.Mul(vector(1, 1+gap, 1+2*gap))
		want := autodiff.Hessian(weighted(weights, iteratedPolar))(a)
		for dtype := range tolerances {
			rightOrDeclined(t, want, func() T { return autodiff.Hessian(weighted(weights, polar))(a.Cast(dtype)) })
		}
	}
}

func TestNullSpacesOfSingularValues(t *testing.T) {
	left := func(a T) T { u, _, _ := linalg.SVD(a); return projector(u, 1, 2) }
	right := func(a T) T { _, _, vt := linalg.SVD(a); return projector(vt.T(), 1, 2) }
	for _, f := range []func(T) T{left, right} {
		a := withValues(3, 3, 2)
		check(t, f, a, gradcheck.ReverseOnly())
		gradient := autodiff.Grad(weighted(weights, f))
		near(t, gradient(a), gradient(a.Cast(tensor.Float32)).Cast(tensor.Float64), 1e-5)
	}
	check(t, right, withValues(5, 3, 2), gradcheck.ReverseOnly())
}

// rightOrDeclined lets a derivative be refused, or NaN, but not be another number.
func rightOrDeclined(t *testing.T, want T, derivative func() T) {
	t.Helper()
	var got T
	if err := tensor.Try(func() { got = derivative().Cast(tensor.Float64) }); err != nil {
		require.ErrorContains(t, err, "depends on the tie")
		return
	}
	near(t, want, tensor.Where(got.IsNaN(), want, got), 0.03*want.Abs().Max().Item())
}

func TestTiesThatMatterNeverGiveAWrongNumber(t *testing.T) {
	same := func(a T) T { return a }
	symmetric := func(a T) T { return a.Add(a.T()).DivScalar(2) }
	root := onEigenvalues(T.Sqrt)
	squared := func(a T) T { return root(a).MatMul(root(a)) }
	logarithm := onEigenvalues(T.Log)
	ties := []T{f64.Eye(3), oneOneFour, vector(1, 1, 4).Diag(), rotation.Mul(vector(1, 1, 300)).MatMul(rotation.T())}
	for gap := 1e-16; gap < 1e-2; gap *= 4 {
		ties = append(ties, vector(1, 1+gap, 4).Diag(), rotation.Mul(vector(1, 1+gap, 4)).MatMul(rotation.T()))
	}
	type row struct {
		f, plain func(T) T
		at       []T
	}
	for name, c := range map[string]row{
		"SVD":       {rebuiltFromSVD, same, append([]T{rotation, f64.Zeros(3, 3), withValues(3, 3, 2), vector(1, 0, 0).Diag()}, ties...)},
		"Eigh":      {onEigenvalues(same), symmetric, append([]T{f64.Zeros(3, 3), vector(0, 0, 1).Diag(), rotation.Mul(vector(0, 0, 1)).MatMul(rotation.T())}, ties...)},
		"root":      {squared, symmetric, ties},
		"logarithm": {logarithm, symmetric, ties[:1]},
	} {
		for dtype := range tolerances {
			t.Run(fmt.Sprint(name, dtype), func(t *testing.T) {
				for _, a := range c.at {
					for _, w := range []T{weights, f64.Ones(3, 3), matrix(3, 0, 1, 0, 0, 0, 0, 0, 0, 0)} {
						rightOrDeclined(t, c.plain(w), func() T { return autodiff.Grad(weighted(w, c.f))(a.Cast(dtype)) })
						rightOrDeclined(t, c.plain(w), func() T { _, dy := autodiff.JVP(c.f, a.Cast(dtype), w.Cast(dtype)); return dy })
					}
				}
			})
		}
	}
	corner := matrix(3, 0, 0, 0, 0, 0, 1)
	rightOrDeclined(t, corner, func() T { return autodiff.Grad(weighted(corner, rebuiltFromSVD))(matrix(3, 1, 0, 0, 0, 0, 0)) })

	across := matrix(3, 0, 1, 0, 1, 0, 0, 0, 0, 0)
	for dtype := range tolerances {
		for _, a := range ties {
			for _, values := range []func(T) T{eigenvalues, singularValues} {
				gradient := autodiff.Grad(func(a T) T { return values(a).Square().Sum() })
				rightOrDeclined(t, across.MulScalar(2), func() T { return autodiff.Grad(weighted(across, gradient))(a.Cast(dtype)) })
				rightOrDeclined(t, across.MulScalar(2), func() T { _, dy := autodiff.JVP(gradient, a.Cast(dtype), across.Cast(dtype)); return dy })
			}
		}
	}
	pullBack := func(w T) T { _, dx := autodiff.VJP(rebuiltFromSVD, f64.Eye(3), w); return dx }
	rightOrDeclined(t, across, func() T { return autodiff.Grad(weighted(across, pullBack))(f64.Zeros(3, 3)) })
}

func TestSmallFloat32ValuesAreNotTied(t *testing.T) {
	whiten := onEigenvalues(func(w T) T { return w.AddScalar(1e-5).Rsqrt() })
	gradient := autodiff.Grad(weighted(weights, whiten))
	for _, a := range []T{vector(1e-6, 2e-6, 1).Diag(), rotation.Mul(vector(0, 0, 1)).MatMul(rotation.T())} {
		a = a.Cast(tensor.Float32)
		want := gradient(a.Cast(tensor.Float64))
		near(t, want, gradient(a).Cast(tensor.Float64), 1e-2*want.Abs().Max().Item())
	}
}

func TestSubgradientOfATiedValue(t *testing.T) {
	near(t, vector(1, 0).Diag(), autodiff.Grad(func(a T) T { return eigenvalues(a).Select(0, 0) })(f64.Eye(2)), 0)
	_, slopes := autodiff.JVP(singularValues, f64.Eye(2), vector(5, 3).Diag())
	near(t, vector(5, 3), slopes, 0)
}

func TestQRBeforeItsDependentColumns(t *testing.T) {
	a := matrix(3, 1, 1./3, 4, 2, 2./3, 1, 5, 5./3, 0)
	leading := func(a T) T { q, r := linalg.QR(a); return q.Narrow(1, 0, 1).MatMul(r.Narrow(0, 0, 1)) }
	check(t, leading, a, gradcheck.ReverseOnly())
	for dtype := range tolerances {
		refused(t, "QR", "linearly dependent", func() {
			gradientOfSum(func(a T) T { q, r := linalg.QR(a); return q.MatMul(r) }, a.Cast(dtype))
		})
	}
}

func TestAnUnusedMatrixIsNotRefused(t *testing.T) {
	regular := matrix(2, 2, 1, 1, 3)
	for _, f := range []func(T) T{everything["QR"], polar, onEigenvalues(T.Exp), func(a T) T { return lstsq(a, vector(1, 2)) }} {
		got := gradientOfSum(func(a T) T { return f(a).Select(0, 0) }, tensor.Stack(0, regular, f64.Zeros(2, 2)))
		near(t, tensor.Stack(0, gradientOfSum(f, regular), f64.Zeros(2, 2)), got, 1e-14)
	}
}

func TestNaNCotangentsSurviveATie(t *testing.T) {
	gradient := autodiff.Grad(weighted(weights.MulScalar(math.NaN()), onEigenvalues(func(T) T { return f64.Ones(3) })))
	assert.Equal(t, 1.0, gradient(f64.Eye(3)).IsNaN().All().Item())
}
