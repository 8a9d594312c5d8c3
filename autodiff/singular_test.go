package autodiff_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

func point(elements ...float64) T { return tensor.FromSlice(elements) }

// hidden runs f on a sample of a Vmap, whose elements Go code cannot read.
func hidden(f autodiff.Func) autodiff.Func {
	return func(x T) T {
		return autodiff.Vmap(func(xs ...T) []T { return []T{f(xs[0])} })(tensor.Stack(0, x, x))[0].Select(0, 1)
	}
}

func TestAWeightOfZeroKeepsItsDerivatives(t *testing.T) {
	scores := tensor.FromSlice([]float64{1, 0, -2, 0.5, math.Inf(-1), 3}, 2, 3)
	terms := func(w T) T { return w.Mul(scores.Exp()) }
	first := func(x T) T { return x.Select(1, 0).Add(x.Select(1, 2).Square()).Sum() }
	for name, forms := range map[string][2]autodiff.Func{ // with the logarithm, and without
		"LogSumExp": {func(w T) T { return w.Log().LogSumExp() }, func(w T) T { return w.Sum().Log() }},
		"mixture": {
			func(w T) T { return scores.Add(w.Log().Unsqueeze(0)).SubScalar(2).T().LogSumExp(0).Sum() },
			func(w T) T { return terms(w).Sum(1).Log().Sum() },
		},
		"masked weight": {
			func(w T) T { return w.Mul(point(1, 0, 1)).Log().LogSumExp() },
			func(w T) T { return w.Mul(point(1, 0, 1)).Sum().Log() },
		},
		"Softmax": {
			func(w T) T { return first(w.Log().Add(scores).Softmax(1)) },
			func(w T) T { return first(terms(w).Div(terms(w).SumKeep(1))) },
		},
		"LogSoftmax": {
			func(w T) T { return w.Log().LogSoftmax(0).Select(0, 2) },
			func(w T) T { return w.Select(0, 2).Div(w.Sum()).Log() },
		},
	} {
		at := point(0, 1, 0.5)
		for order, derive := range map[string]func(autodiff.Func) autodiff.Func{"Grad": autodiff.Grad, "Hessian": autodiff.Hessian} {
			want := values(derive(forms[1])(at))
			assert.InDeltaSlice(t, want, values(derive(forms[0])(at)), 1e-12, "%s of %s", order, name)
			assert.InDeltaSlice(t, want, values(hidden(derive(forms[0]))(at)), 1e-12, "%s of %s, hidden", order, name)
		}
	}
	f := func(w T) T { return w.Log().LogSumExp() }
	assert.Equal(t, []float64{1, 1}, values(autodiff.Grad(f)(point(0, 1))))
	_, slope := autodiff.JVP(f, point(0, 1), point(1, 0))
	assert.True(t, math.IsNaN(slope.Item()))
}

func TestASmoothFunctionOfANormAtZero(t *testing.T) {
	rows := func(x T) T { return x.Reshape(2, 2).Norm(1) }
	isSecond := tensor.FromSlice([]bool{false, true})
	for name, c := range map[string]struct{ with, without autodiff.Func }{
		"square": {func(x T) T { return x.Norm().Square() }, func(x T) T { return x.Square().Sum() }},
		"cosine": {func(x T) T { return x.Norm().Cos() }, func(x T) T { return x.Square().Sum().MulScalar(-0.5) }},
		"Std":    {func(x T) T { return x.Std().Square() }, func(x T) T { return x.Var() }},
		"nested": {func(x T) T { return rows(x).Norm().Square() }, func(x T) T { return x.Square().Sum() }},
		"one row is zero": {
			func(x T) T { return rows(x.Add(point(0, 0, 3, 4))).Square().Sum().Sin() },
			func(x T) T { return x.Add(point(0, 0, 3, 4)).Square().Sum().Sin() },
		},
		"masked": {
			func(x T) T { return rows(x.Add(point(0, 0, 3, 4))).MaskedSelect(isSecond).Square().Sum() },
			func(x T) T { return x.Add(point(0, 0, 3, 4)).Mul(point(0, 0, 1, 1)).Square().Sum() },
		},
	} {
		at, v := point(0, 0, 0, 0), point(1, -2, 3, 5)
		want := autodiff.Hessian(c.without)(at)
		assert.InDeltaSlice(t, values(want), values(autodiff.Hessian(c.with)(at)), 1e-11, name)
		assert.InDeltaSlice(t, values(want), values(hidden(autodiff.Hessian(c.with))(at)), 1e-11, name)
		_, forward := autodiff.HVP(c.with, at, v)
		_, reverse := autodiff.VJP(autodiff.Grad(c.with), at, v)
		assert.InDeltaSlice(t, values(want.MatMul(v)), values(forward), 1e-11, name)
		assert.InDeltaSlice(t, values(want.MatMul(v)), values(reverse), 1e-11, name)
	}
	assert.Equal(t, []float64{0, 0}, values(autodiff.Grad(func(x T) T { return x.Norm() })(point(0, 0))))
}

func TestCheckFiniteTellsAVanishingSlopeFromAMask(t *testing.T) {
	at := point(0, 4)
	checked := func(f autodiff.Func) autodiff.Func { return func(x T) T { return f(autodiff.CheckFinite(x)).Sum() } }
	for name, f := range map[string]autodiff.Func{
		"cosine":        func(x T) T { return x.Sqrt().Cos() },
		"product":       func(x T) T { return x.Sqrt().Mul(x.Sqrt()) },
		"beside a mask": func(x T) T { return x.Sqrt().Reshape(2, 1).Square().Mul(point(1, 0).Reshape(2, 1)) },
		"Matérn": func(x T) T {
			r := x.Square().MulScalar(3).Sqrt()
			return r.AddScalar(1).Mul(r.Neg().Exp())
		},
	} {
		for _, derivative := range []autodiff.Func{autodiff.Grad(checked(f)), autodiff.Hessian(checked(f)), hidden(autodiff.Grad(checked(f)))} {
			err := tensor.Try(func() { derivative(at) })
			require.ErrorContains(t, err, "hid an infinite slope at element 0", name)
			assert.ErrorContains(t, err, "Sqrt", name)
			assert.ErrorContains(t, err, "singular_test.go", name)
		}
	}
	for name, mask := range map[string]autodiff.Func{
		"Where":  func(y T) T { return tensor.Where(tensor.FromSlice([]bool{false, true}), y, point(1, 1)) },
		"factor": func(y T) T { return y.Mul(point(0, 1)) },
		"Select": func(y T) T { return y.Select(0, 1) },
		"Clamp":  func(y T) T { return y.Clamp(-1, 0.5) },
		"MatMul": func(y T) T { return y.MatMul(point(0, 1)) },
	} {
		f := checked(func(x T) T { return mask(x.Sqrt().Cos()) })
		want := []float64{0, -math.Sin(2) / 4}
		assert.InDeltaSlice(t, want, values(autodiff.Grad(f)(at)), 1e-15, name)
		w := nn.NewParameter(at)
		_, grads, err := nn.Gradients([]*nn.Parameter{w}, func(p *nn.Pass) T { return f(p.Use(w)) })
		require.NoError(t, err, name)
		assert.InDeltaSlice(t, want, values(grads.Of(w)), 1e-15, name)
	}
}
