package optim_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

// valley has Rosenbrock's function, in any dimension, as the sum of its squares.
func valley(x *tensor.Tensor) *tensor.Tensor {
	head, tail := x.Slice(0, 0, -1, 1), x.Slice(0, 1, math.MaxInt, 1)
	return tensor.Concat(0, tail.Sub(head.Square()).MulScalar(10), head.SubScalar(1))
}

func sumOfSquares(f autodiff.Func) autodiff.Func {
	return func(x *tensor.Tensor) *tensor.Tensor { return f(x).Square().Sum() }
}

func TestSearchesSayWhyTheyStop(t *testing.T) {
	type search = func(autodiff.Func, *tensor.Tensor, ...optim.FitOption) (*optim.Fit, error)
	for name, run := range map[string]search{
		"LeastSquares": optim.LeastSquares,
		"Minimize": func(f autodiff.Func, start *tensor.Tensor, opts ...optim.FitOption) (*optim.Fit, error) {
			return optim.Minimize(sumOfSquares(f), start, opts...)
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, start := range []*tensor.Tensor{tensor.FromSlice([]float64{-1.2, 1}), tensor.Zeros(12)} {
				fit, err := run(valley, start)
				require.NoError(t, err)
				assert.True(t, fit.Converged, fit.Stop)
				assert.True(t, fit.Params.AllClose(tensor.Ones(), 0, 1e-7), fit.Params)
			}

			fit, err := run(valley, tensor.Zeros(12), optim.MaxIterations(2))
			require.NoError(t, err)
			assert.Equal(t, []any{false, optim.IterationLimit, 2}, []any{fit.Converged, fit.Stop, fit.Iterations})

			uphill := autodiff.CustomGradient(valley, func(x, _, g *tensor.Tensor) *tensor.Tensor {
				_, dx := autodiff.VJP(valley, x, g)
				return dx.Neg()
			})
			fit, err = run(uphill, tensor.Full(3, 2))
			require.NoError(t, err)
			assert.Equal(t, []any{false, optim.Stalled}, []any{fit.Converged, fit.Stop})

			// The first full step leaves the logarithm's domain.
			fit, err = run(func(x *tensor.Tensor) *tensor.Tensor { return x.Log().AddScalar(9) }, tensor.Scalar(0.5))
			require.NoError(t, err)
			assert.InEpsilon(t, math.Exp(-9), fit.Params.Item(), 1e-7)

			_, err = run((*tensor.Tensor).Log, tensor.Scalar(-1.0))
			require.ErrorContains(t, err, "not finite")
			_, err = run(func(x *tensor.Tensor) *tensor.Tensor { return x.Reshape(5) }, tensor.Ones(2))
			require.ErrorAs(t, err, new(*tensor.Error))
		})
	}
}

func TestUndeterminedParametersHaveInfiniteErrors(t *testing.T) {
	x, y := tensor.FromSlice([]float64{-1, 0, 1, 0}), tensor.FromSlice([]float64{1, 4, 5, 2})
	fit, err := optim.LeastSquares(func(p *tensor.Tensor) *tensor.Tensor {
		b := p.Unbind(0)
		return b[0].Add(b[1]).Add(b[2].Mul(x)).Sub(y)
	}, tensor.Zeros(3))
	require.NoError(t, err)
	assert.True(t, fit.Converged)
	assert.InDelta(t, 2, fit.Value, 1e-12)
	assert.True(t, fit.StdErr.AllClose(tensor.FromSlice([]float64{math.Inf(1), math.Inf(1), math.Sqrt(0.5)}), 1e-12, 0), fit.StdErr)
}

func TestLBFGSTrainsAModelAndResumes(t *testing.T) {
	start := func() (*nn.Parameter, *optim.LBFGS, func(*nn.Pass) *tensor.Tensor) {
		w := nn.NewParameter(tensor.Spec{DType: tensor.Float64}.Zeros(4))
		return w, optim.NewLBFGS([]*nn.Parameter{w}), func(p *nn.Pass) *tensor.Tensor { return sumOfSquares(valley)(p.Use(w)) }
	}
	w, opt, loss := start()
	_, err := opt.Step(loss)
	require.NoError(t, err)
	twin, resumed, twinLoss := start()
	twin.Set(w.Value())
	require.NoError(t, resumed.LoadState(opt.State()))

	_, err = opt.Step(func(p *nn.Pass) *tensor.Tensor { return p.Use(w).Sum().DivScalar(0) })
	require.ErrorContains(t, err, "not finite")
	value, err := opt.Step(loss)
	require.NoError(t, err)
	_, err = resumed.Step(twinLoss)
	require.NoError(t, err)
	assert.Less(t, value.Item(), 1e-12)
	assert.True(t, w.Value().Equal(twin.Value()))
}
