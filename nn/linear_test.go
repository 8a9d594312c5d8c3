package nn_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/internal/check/conformance"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

// spelledOut computes a linear layer and its activation from plain operations.
type spelledOut struct {
	Layer      *nn.Linear
	Activation nn.Module
}

func (s spelledOut) Forward(p *nn.Pass, x *tensor.Tensor) *tensor.Tensor {
	y := x.MatMul(p.Use(s.Layer.Weight).T())
	if s.Layer.Bias != nil {
		y = y.Add(p.Use(s.Layer.Bias))
	}
	return s.Activation.Forward(p, y)
}

var double = tensor.Spec{DType: tensor.Float64}

func TestLinearWithItsActivationMatchesPlainOperations(t *testing.T) {
	tensor.Seed(9)
	for _, activation := range []nn.Module{
		nn.Identity{}, nn.ReLU{}, nn.Tanh{}, nn.Sigmoid{}, nn.GELU{}, nn.SiLU{}, nn.Softplus{}, nn.Mish{}, nn.GELUTanh{}, nn.ELU{},
	} {
		frozen := nn.NewLinear(5, 3, nn.WithSpec(double))
		nn.Freeze(frozen.Weight)
		for _, layer := range []*nn.Linear{nn.NewLinear(5, 3, nn.WithSpec(double)), nn.NewLinear(5, 3, nn.NoBias(), nn.WithSpec(double)), frozen} {
			x := double.Randn(2, 4, 5)
			for _, upstream := range []*tensor.Tensor{nil, double.Randn(2, 4, 3)} { // without one, the cotangent is broadcast
				outcome := func(m nn.Module) []*tensor.Tensor {
					y, byInput, grads, err := trainOnce(m, x, upstream)
					require.NoError(t, err)
					results := []*tensor.Tensor{y, byInput}
					for _, p := range nn.Parameters(m) {
						if !p.Frozen() {
							results = append(results, grads.Of(p))
						}
					}
					return results
				}
				conformance.RequireClose(t, outcome(spelledOut{layer, activation}), outcome(nn.Sequential{layer, activation}), 1e-14, "%T", activation)
			}
		}
	}
}

func TestAnOuterTapeSeesTheCotangentOfAFusedLinear(t *testing.T) {
	tensor.Seed(10)
	layer, x, scale := nn.NewLinear(5, 3, nn.WithSpec(double)), double.Randn(4, 5), double.Randn(4, 3)
	outcome := func(m nn.Module) []*tensor.Tensor {
		_, byScale := autodiff.ValueAndGrad(func(in ...*tensor.Tensor) *tensor.Tensor {
			_, grads, err := nn.Gradients(nn.Parameters(m), func(p *nn.Pass) *tensor.Tensor { return m.Forward(p, x).Mul(in[0]).Sum() })
			require.NoError(t, err)
			return grads.Of(layer.Weight).Square().Sum().Add(grads.Of(layer.Bias).Sum())
		}, scale)
		require.NotZero(t, byScale[0].Norm().Item())
		return byScale
	}
	conformance.RequireClose(t, outcome(spelledOut{layer, nn.Tanh{}}), outcome(nn.Sequential{layer, nn.Tanh{}}), 1e-14)
}

func TestACheckAfterALinearLayerBlamesTheRightOperation(t *testing.T) {
	for want, c := range map[string]struct {
		weight, bias, x, cotangent float64
		activation                 nn.Module
	}{
		"Sum":    {0, 0, 0, 3e38, nn.Identity{}},
		"GELU":   {0, 1.4, 0, 3.3e38, nn.GELU{}},
		"MatMul": {math.Inf(1), 0, 1e30, 1e30, nn.Identity{}},
	} {
		layer := nn.NewLinear(2, 2)
		nn.InitConstant(layer.Weight, c.weight)
		nn.InitConstant(layer.Bias, c.bias)
		_, _, err := nn.Gradients(nn.Parameters(layer), func(p *nn.Pass) *tensor.Tensor {
			y := autodiff.CheckFinite(nn.Sequential{layer, c.activation}.Forward(p, tensor.Full(c.x, 3, 2)))
			return y.Sub(y.Detach().Clamp(-2, 2)).Mul(tensor.Full(c.cotangent, 3, 2)).Sum()
		})
		assert.ErrorContains(t, err, want+": made an infinity")
	}
}
