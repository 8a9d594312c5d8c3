package nn_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/check/parity"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

func TestChannelLayersMatchPyTorch(t *testing.T) {
	parity.Run(t, "channel", map[string]parity.Case{
		"instance_norm":         {Model: nn.NewInstanceNorm(3)},
		"instance_norm_running": {Model: nn.NewInstanceNorm(3, nn.Epsilon(0.1), nn.Momentum(0.3), nn.Affine(), nn.RunningStatistics())},
		"prelu":                 {Model: nn.NewPReLU(1)},
		"prelu_channels":        {Model: nn.NewPReLU(3)},
		"hard":                  {Model: nn.Sequential{nn.NewLinear(3, 4), nn.Hardswish{}, nn.NewLinear(4, 2), nn.Hardsigmoid{}}},
	})
	_, err := nn.Predict(nn.NewInstanceNorm(3), tensor.Zeros(4, 3))
	require.ErrorContains(t, err, "more than one value")
	_, err = nn.Predict(nn.NewPReLU(3), tensor.Zeros(3, 2))
	require.ErrorContains(t, err, "PReLU: the input must be [batch, 3, ...]")
}

// inBothLayouts gives a layer its input [batch, channels, pixels] row-major, and with the channels last.
func inBothLayouts(layer nn.Module) []nn.Module {
	last := nn.Func(func(x *tensor.Tensor) *tensor.Tensor { return tensor.Concat(0, x.Transpose(1, 2)).Transpose(1, 2) })
	return []nn.Module{layer, nn.Sequential{last, layer}}
}

type plainGroupNorm struct {
	Norm   *nn.GroupNorm
	groups int
}

func (g plainGroupNorm) Forward(p *nn.Pass, x *tensor.Tensor) *tensor.Tensor {
	y := x.Cast(tensor.Float64).Reshape(x.Dim(0), g.groups, -1)
	y = y.Sub(y.MeanKeep(2))
	y = y.Div(y.Square().MeanKeep(2).AddScalar(1e-5).Sqrt()).Reshape(x.Shape()...)
	return y.Mul(p.Use(g.Norm.Weight).Unsqueeze(1)).Add(p.Use(g.Norm.Bias).Unsqueeze(1))
}

func TestGroupNormKeepsItsDigitsBesideALargeMean(t *testing.T) {
	spec := tensor.Spec{Generator: tensor.NewGenerator(1)}
	for _, size := range [][4]int{{3, 6, 37, 2}, {2, 8, 5000, 4}, {5, 400, 1, 8}, {2, 3, 50, 3}} {
		shape, norm := size[:3], nn.NewGroupNorm(size[3], size[1])
		norm.Weight, norm.Bias = nn.NewParameter(spec.Randn(size[1]).ReLU()), nn.NewParameter(spec.Randn(size[1]))
		x, upstream := spec.Randn(shape...).AddScalar(1e4), spec.Randn(shape...)
		outcome := func(m nn.Module) tensorList {
			y, byInput, grads, err := trainOnce(m, x, upstream)
			require.NoError(t, err)
			return tensorList{y, byInput, grads.Of(norm.Weight), grads.Of(norm.Bias)}
		}
		want := outcome(plainGroupNorm{norm, size[3]})
		for layout, m := range inBothLayouts(norm) {
			for i, got := range outcome(m) {
				worst := got.Sub(want[i]).Abs().Max().Div(want[i].Abs().Max())
				assert.Less(t, values(worst)[0], 1e-6, "size %v, layout %d, result %d", size, layout, i)
			}
		}
	}
}

func TestAnUnusedGroupThatIsNotFiniteSpoilsNoGradient(t *testing.T) {
	norm := nn.NewGroupNorm(2, 4)
	x, upstream := tensor.Randn(2, 4, 3), tensor.Randn(2, 4, 3)
	unused := tensor.FromSlice([]bool{false, false, false, false, false, false, true, true}, 2, 4, 1)
	upstream = upstream.MaskedFill(unused, 0)
	for _, m := range inBothLayouts(norm) {
		gradients := func(x *tensor.Tensor) []float64 {
			_, byInput, grads, err := trainOnce(m, x, upstream)
			require.NoError(t, err)
			return slices.Concat(values(byInput), values(grads.Of(norm.Weight)), values(grads.Of(norm.Bias)))
		}
		assert.InDeltaSlice(t, gradients(x), gradients(x.MaskedFill(unused, math.NaN())), 0)
	}
}
