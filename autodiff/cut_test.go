package autodiff_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/internal/check/testenv"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

func TestADerivativeThroughAParameterIsAnError(t *testing.T) {
	at, w := tensor.Scalar(3.0), nn.NewParameter(tensor.Scalar(0.0))
	for route, through := range map[string]autodiff.Func{
		"NewParameter": func(x T) T { return nn.NewParameter(x).Value() },
		"Set":          func(x T) T { w.Set(x.Exp()); return w.Value() },
		"in part":      func(x T) T { return nn.NewParameter(x).Value().Mul(x) },
		"Use": func(x T) T {
			w.Set(x)
			y, err := nn.Evaluate(func(p *nn.Pass) T { return p.Use(w).Square() })
			require.NoError(t, err)
			return y
		},
	} {
		for mode, differentiate := range map[string]func(){
			"Grad":     func() { autodiff.Grad(through)(at) },
			"JVP":      func() { autodiff.JVP(through, at, at) },
			"Jacobian": func() { autodiff.Jacobian(through)(at) },
			"Hessian":  func() { autodiff.Hessian(through)(at) },
			"Tape": func() {
				tape := autodiff.NewTape()
				x := tape.Watch(at)
				tape.Gradient(through(x), x)
			},
		} {
			assert.ErrorContains(t, tensor.Try(differentiate), "Detach", "%s through %s", mode, route)
		}
	}
}

func TestAParameterMayBeSetFromATrackedTensor(t *testing.T) {
	at, w := tensor.Scalar(3.0), nn.NewParameter(tensor.Scalar(0.0))
	for name, f := range map[string]autodiff.Func{
		"never read":      func(x T) T { w.Set(x); return x.MulScalar(3) },
		"detached before": func(x T) T { w.Set(x.Detach()); return w.Value().Mul(x) },
		"detached after":  func(x T) T { w.Set(x); return w.Value().Detach().Mul(x) },
	} {
		assert.Equal(t, 3.0, autodiff.Grad(f)(at).Item(), name)
	}

	scale := nn.NewParameter(tensor.Scalar(1.0))
	_, grads, err := nn.Gradients([]*nn.Parameter{w}, func(p *nn.Pass) T {
		scale.Set(p.Use(w).MulScalar(2)) // initialisation from data
		return p.Use(w).Mul(p.Use(scale))
	})
	require.NoError(t, err)
	assert.Equal(t, 6.0, grads.Of(w).Item())
}

func TestDescentByHandIsQuiet(t *testing.T) {
	for name, tapeFor := range map[string]func(*autodiff.Tape) *autodiff.Tape{
		"one tape":  func(tape *autodiff.Tape) *autodiff.Tape { return tape },
		"new tapes": func(*autodiff.Tape) *autodiff.Tape { return autodiff.NewTape() },
	} {
		w, v, tape := nn.NewParameter(tensor.Scalar(8.0)), tensor.Scalar(8.0), autodiff.NewTape()
		assert.Empty(t, testenv.Warnings(t, func() {
			for range 3 {
				tape = tapeFor(tape)
				x := tape.Watch(w.Value())
				w.Set(x.Sub(tape.Gradient(x.Square(), x)[0].MulScalar(0.25)))
				x = tape.Watch(v)
				v = x.Sub(tape.Gradient(x.Square(), x)[0].MulScalar(0.25))
			}
		}), name)
		assert.Equal(t, []float64{1, 1}, []float64{w.Value().Item(), v.Item()}, name)
	}
}

func TestATapeDoesNotDifferentiateItsOwnGradient(t *testing.T) {
	tape := autodiff.NewTape()
	x := tape.Watch(tensor.Scalar(2.0))
	g := tape.Gradient(x.PowScalar(3), x)[0]
	for _, y := range []T{g, g.Square().Reshape(1).Sum()} {
		assert.ErrorContains(t, tensor.Try(func() { tape.Gradient(y, x) }), "nested tapes")
	}
	assert.Empty(t, testenv.Warnings(t, func() {
		assert.Zero(t, tape.Gradient(tensor.Scalar(5.0), x)[0].Item())
		assert.Equal(t, 12.0, tape.Gradient(g.Detach().Mul(x), x)[0].Item())
	}))

	autodiff.ForgetWarnings()
	warnings := testenv.Warnings(t, func() {
		for range 2 {
			assert.Equal(t, 12.0, tape.Gradient(g.Mul(x), x)[0].Item())
		}
	})
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "nested tapes")
}
