package checkpoint_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/checkpoint"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

type (
	abc struct{ A, B, C *nn.Parameter }
	bca struct{ B, C, A *nn.Parameter }
)

func zero() *nn.Parameter { return nn.NewParameter(tensor.Zeros()) }

// stepWithSlopes gives the parameters the gradients 1, 10, 100 and so on.
func stepWithSlopes(t *testing.T, opt optim.Optimizer, params ...*nn.Parameter) {
	t.Helper()
	_, err := opt.Step(func(p *nn.Pass) *tensor.Tensor {
		loss, slope := tensor.Zeros(), 1.0
		for _, w := range params {
			loss, slope = loss.Add(p.Use(w).MulScalar(slope)), 10*slope
		}
		return loss
	})
	require.NoError(t, err)
}

func TestOptimizerStateFollowsFieldsThatChangePlaces(t *testing.T) {
	old, outside := abc{zero(), zero(), zero()}, zero()
	opt := optim.NewSGD(append(nn.Parameters(old), outside), 1, optim.Momentum(0.5))
	stepWithSlopes(t, opt, old.A, old.B, old.C, outside)

	moved, outside := bca{zero(), zero(), zero()}, zero()
	resumed := optim.NewSGD(append([]*nn.Parameter{outside}, nn.Parameters(moved)...), 1, optim.Momentum(0.5))
	require.NoError(t, checkpoint.Read(encode(t, old, opt), moved, resumed))
	stepWithSlopes(t, resumed, moved.A, moved.B, moved.C, outside)
	assert.Equal(t, []float64{-2.5, -25, -250, -1500},
		[]float64{moved.A.Value().Item(), moved.B.Value().Item(), moved.C.Value().Item(), outside.Value().Item()})
}

func TestStateThatCannotFollowItsParametersIsRefused(t *testing.T) {
	old, moved := abc{zero(), zero(), zero()}, bca{zero(), zero(), zero()}
	adam := func(params ...*nn.Parameter) *optim.Adam { return optim.NewAdam(params, 1) }
	before, now := nn.Parameters(old), nn.Parameters(moved)
	file := encode(t, old, adam(before...), optim.NewLBFGS(before))

	assert.ErrorContains(t, checkpoint.Read(file, moved, optim.NewLBFGS(now)), "changed places")
	assert.ErrorContains(t, checkpoint.Read(file, moved, &watched{Adam: adam(now...)}), "changed places")
	assert.ErrorContains(t, checkpoint.Read(file, nil, adam(now...)), "together with their model")
	assert.ErrorContains(t, checkpoint.Read(encode(t, nil, adam(before...)), nil, adam(now...)), "together with their model")
	assert.NoError(t, checkpoint.Read(file, nil, adam(before...)))

	first, second := adam(old.A), adam(old.B)
	assert.ErrorContains(t, checkpoint.Read(encode(t, old, first, second), old, second, first), `saved for the parameter "a"`)
}
