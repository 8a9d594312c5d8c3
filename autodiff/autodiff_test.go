package autodiff_test

import (
	"math"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff"
	_ "github.com/adjoint-go/adjoint/internal/check/testenv"
	"github.com/adjoint-go/adjoint/tensor"
)

type T = *tensor.Tensor

func vector(values ...float64) T { return tensor.FromSlice(values) }

func values(t T) []float64 { return tensor.Values[float64](t) }

// modes holds the derivative of a function of one number, in each mode.
var modes = map[string]func(autodiff.Func) autodiff.Func{
	"reverse": autodiff.Grad,
	"forward": func(f autodiff.Func) autodiff.Func {
		return func(x T) T {
			_, dy := autodiff.JVP(f, x, x.Spec().Ones(x.Shape()...))
			return dy
		}
	},
}

func TestNestedDerivativesDoNotConfuseTheirPerturbations(t *testing.T) {
	for outerName, outer := range modes {
		for innerName, inner := range modes {
			for _, at := range []func(x T) T{func(T) T { return tensor.Scalar(1.0) }, func(x T) T { return x }} {
				got := outer(func(x T) T { return x.Mul(inner(x.Add)(at(x))) })(tensor.Scalar(3.0))
				assert.InDelta(t, 1, got.Item(), 0, "%s over %s", outerName, innerName)
			}
			for _, third := range modes {
				assert.Equal(t, []float64{-0.76484218728448845}, values(outer(inner(third(T.Sin)))(tensor.Scalar(0.7)))) // -cos
			}
		}
	}
}

func TestTapes(t *testing.T) {
	outer, inner := autodiff.NewTape(), autodiff.NewTape()
	x := inner.Watch(outer.Watch(tensor.Scalar(2.0)))
	unused, square := inner.Watch(vector(1, 1)), x.Square()
	cube := square.Mul(x)
	for range 2 {
		g := inner.Gradient(cube, x, square, unused)
		assert.Equal(t, [][]float64{{12}, {2}, {0, 0}}, [][]float64{values(g[0]), values(g[1]), values(g[2])})
		assert.Equal(t, []float64{12}, values(outer.Gradient(g[0], x)[0]))
	}
	assert.Equal(t, []float64{4}, values(inner.Gradient(square.Detach().Mul(x), x)[0]))

	for cause, misuse := range map[string]func(){
		"does not track":        func() { inner.Gradient(cube, tensor.Scalar(2.0)) },
		"one element":           func() { inner.Gradient(unused, unused) },
		"only floats":           func() { inner.Watch(tensor.Scalar(1)) },
		"outer tape first":      func() { outer.Watch(unused) },
		"differ in shape":       func() { autodiff.VJP(T.Exp, vector(1, 2), vector(1)) },
		"function returned nil": func() { autodiff.Grad(func(T) T { return nil })(x) },
	} {
		require.ErrorContains(t, tensor.Try(misuse), cause)
	}
}

func TestOneTensorGivenTwiceIsTwoArguments(t *testing.T) {
	x := tensor.Scalar(3.0)
	_, g := autodiff.ValueAndGrad(func(xs ...T) T { return xs[0].Square().Add(xs[1]) }, x, x)
	assert.Equal(t, []float64{6, 1}, values(tensor.Stack(0, g...)))
}

func TestGoroutinesShareATape(t *testing.T) {
	got := autodiff.Grad(func(x T) T {
		parts := make([]T, 8)
		var wg sync.WaitGroup
		for i := range parts {
			wg.Go(func() { parts[i] = x.MulScalar(float64(i)).Square() })
		}
		wg.Wait()
		return tensor.Stack(0, parts...).Sum()
	})(tensor.Scalar(1.0))
	assert.Equal(t, []float64{280}, values(got))
}

func TestAMillionOperations(t *testing.T) {
	if testing.Short() {
		t.Skip("takes seconds")
	}
	got := autodiff.Grad(func(x T) T {
		y := x
		for range 1_000_000 {
			y = y.Add(x)
		}
		return y
	})(tensor.Scalar(1.0))
	assert.Equal(t, []float64{1_000_001}, values(got))
}

func TestGradientsAtEdges(t *testing.T) {
	inf := math.Inf(1)
	for name, c := range map[string]struct {
		f       autodiff.Func
		x, want []float64
	}{
		"a zero base":          {vector(0, 3).Pow, []float64{2, 2}, []float64{0, 9.8875105980129872}},
		"the branch not taken": {func(x T) T { return tensor.Where(x.GtScalar(1), x.Log(), x.MulScalar(3)) }, []float64{0, 4}, []float64{3, 0.25}},
		"a NaN not taken":      {func(x T) T { return tensor.Where(x.GtScalar(0), x.Sqrt().Reciprocal(), x) }, []float64{-1, 0, 4}, []float64{1, 1, -0.0625}},
		"a NaN not selected":   {func(x T) T { return x.Log().Select(0, 1) }, []float64{-1, 2}, []float64{0, 0.5}},
		"a pole behind ReLU":   {func(x T) T { return x.ReLU().Sqrt() }, []float64{-1, 4}, []float64{0, 0.25}},
		"log-sums over -Inf":   {func(x T) T { return x.LogSumExp() }, []float64{-inf, -inf, 1.5}, []float64{0, 0, 1}},
		"a row of -Inf":        {func(x T) T { return x.Reshape(2, 2).LogSumExp(1).LogSumExp() }, []float64{0, 0, -inf, -inf}, []float64{0.5, 0.5, 0, 0}},
		"norm at zero":         {func(x T) T { return x.Norm().Add(x.Norm().Square()) }, []float64{0, 0}, []float64{0, 0}},
		"std of equals":        {func(x T) T { return x.Reshape(2, 3).Std(1) }, []float64{3, 3, 3, 0.1, 0.1, 0.1}, make([]float64, 6)},
		"a tie of two":         {func(x T) T { return x.Select(0, 0).Maximum(x.Select(0, 1)) }, []float64{4, 4}, []float64{0.5, 0.5}},
		"ties in a reduction":  {func(x T) T { return x.Max() }, []float64{4, 1, 4}, []float64{0.5, 0, 0.5}},
		"every row": {func(x T) T { return x.Reshape(2, 2).Softmax(1).Mul(vector(1, 2).Diag()) },
			make([]float64, 4), []float64{0.25, -0.25, -0.5, 0.5}},
		"rank 0 meets one element": {func(x T) T { return x.Narrow(0, 0, 2).Sum().Mul(x.Narrow(0, 2, 1)) }, []float64{1, 2, 3}, []float64{3, 3, 3}},
		"reading midway": {func(a T) T {
			y := a.Add(tensor.Arange(0, 6, 1).Reshape(3, 2))
			assert.NotContains(t, tensor.Values[bool](y.GtScalar(0)), false)
			return y.Mul(y)
		}, []float64{1, 2}, []float64{18, 30}},
		"a zero in a product":  {func(x T) T { return x.Reshape(2, 3).Prod(1) }, []float64{2, 0, 3, 0, 0, 5}, []float64{0, 6, 0, 0, 0, 0}},
		"a zero in a cumprod":  {func(x T) T { return x.CumProd(0) }, []float64{2, 0, 3}, []float64{1, 8, 0}},
		"through another type": {func(x T) T { return x.Cast(tensor.Float32).Square().Add(x.Cast(tensor.Int32)) }, []float64{1.5}, []float64{3}},
	} {
		summed, x := func(x T) T { return c.f(x).Sum() }, vector(c.x...)
		assert.InDeltaSlice(t, c.want, values(autodiff.Grad(summed)(x)), 1e-14, name)
		for i, direction := range x.Spec().Eye(len(c.x)).Unbind(0) {
			_, slope := autodiff.JVP(summed, x, direction)
			assert.InDelta(t, c.want[i], slope.Item(), 1e-14, "%s, forward", name)
		}
	}
}

func TestSecondDerivativesAtEdges(t *testing.T) {
	masked := func(x T) T { return tensor.Where(x.GtScalar(1), x.Log(), x.Square()).Sum() }
	assert.Equal(t, []float64{2, 0, 0, -0.0625}, values(autodiff.Hessian(masked)(vector(0, 4))))
	product := func(x T) T { return x.Prod() }
	assert.Equal(t, []float64{0, 5, 0, 5, 0, 0, 0, 0, 0}, values(autodiff.Hessian(product)(vector(0, 0, 5))))
	gradient, hv := autodiff.HVP(product, vector(2, 3), vector(1, 10))
	assert.Equal(t, []float64{3, 2, 10, 1}, values(tensor.Concat(0, gradient, hv)))
}

func TestJacobiansOfEveryShape(t *testing.T) {
	for _, outputs := range []int{0, 1, 3, 9} {
		a := tensor.Spec{DType: tensor.Float64}.Randn(outputs, 2)
		calls, x := 0, vector(0.5, -1)
		f := func(x T) T {
			calls++
			return a.MatMul(x.Square())
		}
		jacobian := autodiff.Jacobian(f)(x)
		assert.Equal(t, 1, calls)
		assert.Equal(t, []int{outputs, 2}, jacobian.Shape())
		assert.True(t, jacobian.AllClose(a.Mul(x).MulScalar(2), 1e-15, 0))
		nested := autodiff.Jacobian(autodiff.Jacobian(f))(x)
		assert.True(t, nested.AllClose(a.MulScalar(2).DiagEmbed(), 1e-15, 0))
	}
}

func TestCheckFiniteBlamesTheFirstOperation(t *testing.T) {
	var line int
	f := func(x T) T {
		_, _, line, _ = runtime.Caller(0)
		root := x.SubScalar(1).Sqrt()
		return root.Exp().Sum()
	}
	for want, x := range map[string]float64{"made a NaN at element 1": 0, "in the backward pass, made an infinity at element 1": 1} {
		require.NoError(t, tensor.Try(func() { autodiff.Grad(f)(vector(2, x)) }))
		var e *tensor.Error
		require.ErrorAs(t, tensor.Try(func() { autodiff.Grad(f)(autodiff.CheckFinite(vector(2, x))) }), &e)
		assert.Equal(t, []any{"Sqrt", want, line + 1}, []any{e.Op, e.Cause.Error(), e.Line})
	}
	require.NoError(t, tensor.Try(func() {
		autodiff.Grad(func(x T) T { return x.Add(vector(0, math.Inf(-1))).LogSumExp() })(autodiff.CheckFinite(vector(1, 2)))
	}))
}
