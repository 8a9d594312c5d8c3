package linalg_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/autodiff/gradcheck"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
	"github.com/adjoint-go/adjoint/tensor/linalg"
)

func gradientOfSum(f func(T) T, a T) T { return autodiff.Grad(func(a T) T { return f(a).Sum() })(a) }

func check(t *testing.T, f func(T) T, a T, opts ...gradcheck.Option) {
	t.Helper()
	gradcheck.Assert(t, func(x ...T) T { return f(x[0]) }, []T{a}, opts...)
}

// leibniz is the determinant of 3×3 matrices as a polynomial.
func leibniz(a T) T {
	x, y, z := a.Select(-2, 0), a.Select(-2, 1), a.Select(-2, 2)
	return x.Mul(y.Roll(-1, -1).Mul(z.Roll(-2, -1)).Sub(y.Roll(-2, -1).Mul(z.Roll(-1, -1)))).Sum(-1)
}

func TestDetHasEveryDerivativeAtEveryRank(t *testing.T) {
	ranks := []T{
		f64.Zeros(3, 3), matrix(3, 1, 2, 3, 2, 4, 6, -1, -2, -3), matrix(3, 0, 0, 0, 0, 0, 5, 0, 0, 0),
		matrix(3, 1, 2, 3, 4, 5, 6, 7, 8, 9), matrix(3, 0, 1, 2, 0, 3, 1, 0, 4, 4), matrix(3, 2, 1, 0, 1, 5, 1, 3, 1, 2),
	}
	direction := draw(seeded().NormFloat64, 3, 3)
	for _, a := range append(ranks, tensor.Stack(0, ranks...).Reshape(2, 3, 3, 3)) {
		got, want := linalg.Det, leibniz
		forward := func(f autodiff.Func) autodiff.Func {
			return func(a T) T { _, dy := autodiff.JVP(f, a, direction.Expand(a.Shape()...)); return dy }
		}
		for range 4 {
			near(t, gradientOfSum(want, a), gradientOfSum(got, a), 1e-11)
			got, want = forward(got), forward(want)
		}
		p := nn.NewParameter(a)
		_, grads, err := nn.Gradients([]*nn.Parameter{p}, func(pass *nn.Pass) T { return linalg.Det(pass.Use(p)).Sum() })
		if assert.NoError(t, err) {
			near(t, gradientOfSum(leibniz, a), grads.Of(p), 1e-12)
		}
	}
	near(t, matrix(1, 1), gradientOfSum(linalg.Det, matrix(1, 0)), 0)
	cofactors := tensor.Values[float64](gradientOfSum(linalg.Det, matrix(2, 1e100, 1, 1, 1e-100)))
	assert.InEpsilonSlice(t, []float64{1e-100, -1, -1, 1e100}, cofactors, 1e-15)
}

func TestValueGradientsAtRepeatedValues(t *testing.T) {
	q, _ := linalg.QR(draw(seeded().NormFloat64, 3, 3))
	for _, a := range []T{f64.Eye(3), f64.Zeros(3, 3), q.Mul(vector(2, 2, 5)).MatMul(q.T())} {
		for _, values := range []func(T) T{eigenvalues, singularValues} {
			squares := func(a T) T { return values(a).Square().Sum() } // the squared Frobenius norm
			near(t, a.MulScalar(2), gradientOfSum(squares, a), 1e-13)
			_, slope := autodiff.JVP(squares, a, f64.Ones(3, 3))
			near(t, a.Sum().MulScalar(2), slope, 1e-13)
		}
	}
}

func TestVectorsOfSimpleValuesStayDifferentiable(t *testing.T) {
	a := vector(1, 1, 4).Diag()
	check(t, func(a T) T { _, v := linalg.Eigh(a); return v.Select(1, 2).Mul(v.Select(1, 2).Select(0, 2)) }, a)
	for _, a := range []T{a, matrix(3, 1, 2, 2, 4, 3, 6), matrix(2, 1, 2, 3, 2, 4, 6)} {
		check(t, func(a T) T { u, _, vt := linalg.SVD(a); return u.Narrow(1, 0, 1).MatMul(vt.Narrow(0, 0, 1)) }, a)
	}
	nullProjector := func(a T) T { _, _, vt := linalg.SVD(a); v := vt.Narrow(0, 1, 1); return v.T().MatMul(v) }
	check(t, nullProjector, matrix(3, 1, 2, 2, 4, 3, 6))
}

func TestMissingDerivativesAreErrors(t *testing.T) {
	regular, singular := matrix(2, 2, 1, 1, 3), matrix(2, 1, 3, 3, 9)
	vectors := func(a T) T { _, v := linalg.Eigh(a); return v }
	left := func(a T) T { u, _, _ := linalg.SVD(a); return u }
	for _, c := range []struct {
		op, cause string
		f         func(T) T
		a         T
		lazy      bool // forward mode gives NaN
	}{
		{"SlogDet", "is singular", logDet, singular, false},
		{"QR", "has linearly dependent", everything["QR"], singular, false},
		{"Lstsq", "does not have full rank", func(a T) T { return lstsq(a, vector(1, 2)) }, singular, false},
		{"Eigh", "has a repeated eigenvalue", vectors, f64.Eye(2), true},
		{"SVD", "has a repeated or zero", left, f64.Eye(2), true},
		{"SVD", "has a repeated or zero", left, singular, true},
	} {
		batch, cause := tensor.Stack(0, regular, c.a), "batch index [1] "+c.cause
		refused(t, c.op, cause, func() { gradientOfSum(c.f, batch) })
		if !c.lazy {
			refused(t, c.op, cause, func() { autodiff.JVP(c.f, batch, batch) })
			continue
		}
		_, tangent := autodiff.JVP(c.f, batch, batch)
		assert.Equal(t, []bool{false, true}, tensor.Values[bool](tangent.IsNaN().Any(1, 2)))
	}
	refused(t, "Eigh", "repeated", func() { autodiff.Hessian(func(a T) T { return eigenvalues(a).Square().Sum() })(f64.Eye(2)) })
}

func TestDerivativesThatSurviveASingularMatrix(t *testing.T) {
	singular := matrix(2, 1, 3, 3, 9)
	check(t, func(b T) T { return lstsq(singular, b) }, vector(1, 2), gradcheck.SecondOrder())
	first := func(a T) T { return logDet(a).Select(0, 0) }
	near(t, tensor.Stack(0, f64.Eye(2), f64.Zeros(2, 2)), gradientOfSum(first, tensor.Stack(0, f64.Eye(2), singular)), 0)
}

func TestThirdDerivatives(t *testing.T) {
	for name, f := range everything {
		t.Run(name, func(t *testing.T) {
			gradient := func(a T) T { return gradientOfSum(func(a T) T { return f(a).Square().Sin() }, a) }
			check(t, gradient, matrix(2, 1.5, 0.25, 0.5, 0.75), gradcheck.SecondOrder())
		})
	}
}
