package nn_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

type trunk struct{ Scale *nn.Parameter }

type tangle struct {
	trunk
	FC1, LMHead *nn.Linear
	SelfAttn    []nn.Module
	Heads       map[string]*nn.Parameter
	Renamed     *nn.Buffer    `nn:"count"`
	Hidden      *nn.Parameter `nn:"-"`
	Parent      *tangle
	private     *nn.Parameter
}

func newTangle() *tangle {
	one := func() *nn.Parameter { return nn.NewParameter(tensor.Ones(1)) }
	shared := nn.NewLinear(1, 1, nn.NoBias())
	m := &tangle{trunk{one()}, shared, shared, []nn.Module{nn.ReLU{}, nn.NewLinear(1, 2)}, map[string]*nn.Parameter{"b": one(), "a": one()},
		nn.NewBuffer(tensor.Scalar(0)), one(), nil, one()}
	m.Parent = m
	return m
}

func TestStateNames(t *testing.T) {
	m := newTangle()
	assert.Equal(t, []string{"count", "fc1.weight", "heads.a", "heads.b", "lm_head.weight", "scale", "self_attn.1.bias", "self_attn.1.weight"},
		slices.Sorted(maps.Keys(nn.State(m))))
	attention := m.SelfAttn[1].(*nn.Linear)
	assert.True(t, slices.Equal([]*nn.Parameter{m.Scale, m.FC1.Weight, attention.Weight, attention.Bias, m.Heads["a"], m.Heads["b"]}, nn.Parameters(m)))
}

func TestLoadStateListsEveryProblemAndChangesNothing(t *testing.T) {
	m := newTangle()
	state := nn.State(m)
	state["scale"] = tensor.FromSlice([]float64{7})
	broken := maps.Clone(state)
	delete(broken, "count")
	broken["extra"], broken["heads.a"] = tensor.Ones(), tensor.Ones(2)
	require.ErrorContains(t, nn.LoadState(m, broken), `misshapen: "heads.a" is [2], not [1]; missing: "count"; unexpected: "extra"`)
	broken = maps.Clone(state)
	broken["fc1.weight"] = tensor.Full(9, 1, 1)
	require.ErrorContains(t, nn.LoadState(m, broken), "one tensor in the model")
	assert.Equal(t, "[1]", m.Scale.Value().String())

	require.NoError(t, nn.LoadState(m, state))
	assert.Equal(t, "[7]", m.Scale.Value().String())
	assert.Equal(t, tensor.Float32, m.Scale.Value().DType())
}

func TestOldWeightsLackTheBatchCount(t *testing.T) {
	model := nn.Sequential{nn.NewBatchNorm(2)}
	state := nn.State(model)
	require.Contains(t, state, "0.num_batches_tracked")
	delete(state, "0.num_batches_tracked")
	require.NoError(t, nn.LoadState(model, state))
}
