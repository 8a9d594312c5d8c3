package optim_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

func TestLBFGSLeavesAParameterFrozenLater(t *testing.T) {
	a, b := nn.NewParameter(tensor.Scalar(0.0)), nn.NewParameter(tensor.Scalar(0.0))
	opt := optim.NewLBFGS([]*nn.Parameter{a, b})
	step := func(target float64) {
		_, err := opt.Step(func(p *nn.Pass) *tensor.Tensor {
			return p.Use(a).Add(p.Use(b)).SubScalar(target).Square().Add(p.Use(a).SubScalar(1).Square())
		})
		require.NoError(t, err)
	}
	step(3)
	nn.Freeze(a)
	before := a.Value()
	step(7)
	assert.True(t, before.Equal(a.Value()))
	assert.InDelta(t, 6, b.Value().Item(), 1e-6)
}

func TestFitsRefuseAFunctionWithoutDerivatives(t *testing.T) {
	plainGo := func(x *tensor.Tensor) *tensor.Tensor { return tensor.Scalar(x.Item() - 3).Square() }
	_, err := optim.LeastSquares(plainGo, tensor.Scalar(0.0))
	require.ErrorContains(t, err, "no derivative reaches")
	_, err = optim.Minimize(plainGo, tensor.Scalar(0.0))
	require.ErrorContains(t, err, "no derivative reaches")
}
