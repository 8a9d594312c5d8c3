package nn_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

func TestReleasedSeedsGiveTheReleasedNumbers(t *testing.T) {
	tensor.Seed(42)
	drawn := []*tensor.Tensor{tensor.Rand(2), tensor.Randn(3), tensor.RandInt(-50, 50, 2), tensor.Spec{DType: tensor.BFloat16}.Rand(2)}
	l := nn.NewLinear(2, 1)
	drawn = append(drawn, l.Weight.Value())
	nn.InitXavierUniform(l.Weight, 1)
	y, _, _, err := trainOnce(nn.Sequential{nn.NewDropout(0.5), nn.Recompute{Module: nn.NewDropout(0.2)}}, tensor.Ones(8), nil)
	require.NoError(t, err)
	var got []float32
	for _, x := range append(drawn, l.Weight.Value(), y, tensor.Rand(1)) {
		got = append(got, tensor.Values[float32](x)...)
	}
	released := []float32{
		0.36158413, 0.274733, -1.2072219, -1.6520935, -0.86215454, 12, 11, 0.17578125, 0.2265625,
		0.28605014, -0.29043385, -0.14212433, -0.54563606, 0, 0, 2.5, 0, 0, 0, 0, 0, 0.33251393,
	}
	assert.Equal(t, released, got)
}
