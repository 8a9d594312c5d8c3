package optim_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
	"github.com/adjoint-go/adjoint/tensor/linalg"
)

// fitters minimise the square of a function of one number, and return where they end.
var fitters = map[string]func(residual autodiff.Func, start float64) (float64, error){
	"Minimize": func(residual autodiff.Func, start float64) (float64, error) {
		return endOf(optim.Minimize(func(v *tensor.Tensor) *tensor.Tensor { return residual(v).Square() }, tensor.Scalar(start)))
	},
	"LeastSquares": func(residual autodiff.Func, start float64) (float64, error) {
		return endOf(optim.LeastSquares(residual, tensor.Scalar(start)))
	},
	"LBFGS": func(residual autodiff.Func, start float64) (float64, error) {
		v := nn.NewParameter(tensor.Scalar(start))
		_, err := optim.NewLBFGS([]*nn.Parameter{v}, optim.MaxIterations(100)).Step(func(p *nn.Pass) *tensor.Tensor { return residual(p.Use(v)).Square() })
		return v.Value().Item(), err
	},
}

func endOf(fit *optim.Fit, err error) (float64, error) {
	if err != nil {
		return 0, err
	}
	return fit.Params.Item(), nil
}

func choleskyRoot(v *tensor.Tensor) *tensor.Tensor { return linalg.Cholesky(v.Reshape(1, 1)) }

func TestATrialOutsideTheDomainShortensTheStep(t *testing.T) {
	checkedRoot := func(v *tensor.Tensor) *tensor.Tensor { return autodiff.CheckFinite(v).Sqrt() }
	for name, fit := range fitters {
		for _, root := range []autodiff.Func{choleskyRoot, (*tensor.Tensor).Sqrt, checkedRoot} {
			for _, start := range []float64{4, 1, 0.5} {
				end, err := fit(func(v *tensor.Tensor) *tensor.Tensor { return root(v).SubScalar(0.1) }, start)
				require.NoError(t, err, name)
				assert.InEpsilon(t, 0.01, end, 1e-6, name)
			}
		}
	}
	fit, err := optim.Minimize(func(x *tensor.Tensor) *tensor.Tensor {
		v := choleskyRoot(x).Square()
		return v.Log().Add(v.Reciprocal().MulScalar(0.01))
	}, tensor.Scalar(0.5))
	require.NoError(t, err)
	assert.True(t, fit.Converged)
	assert.InEpsilon(t, 0.01, fit.Params.Item(), 1e-8)
}

func TestARefusalThatStopsTheSearchIsReturned(t *testing.T) {
	for name, fit := range fitters {
		_, err := fit(choleskyRoot, -1)
		require.ErrorContains(t, err, "not positive definite", name)
		_, err = fit(func(v *tensor.Tensor) *tensor.Tensor {
			if v.Item() < 3 {
				return v.Reshape(2)
			}
			return v
		}, 4)
		require.ErrorContains(t, err, "Reshape", name)
	}
}

func TestAWarmupOverEveryStep(t *testing.T) {
	opt := optim.NewSGD([]*nn.Parameter{nn.NewParameter(tensor.Ones(1))}, 1)
	schedule := optim.NewCosine(opt, 4, optim.Warmup(4), optim.MinRate(0.125))
	for _, want := range []float64{0.25, 0.5, 0.75, 1, 0.125, 0.125} {
		assert.InDelta(t, want, opt.Rate(), 0)
		schedule.Step()
	}
}
