package nn_test

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff/gradcheck"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

func outputOf(m nn.Module, x *tensor.Tensor, name string) (*tensor.Tensor, error) {
	return nn.Evaluate(func(p *nn.Pass) *tensor.Tensor {
		return nn.Outputs(p, m, func(p *nn.Pass) { m.Forward(p, x) }, name)[0]
	})
}

func TestOutputsOfInnerLayers(t *testing.T) {
	m, x := newOwnNet(1, 2), doubles(2).Randn(5, 3)
	for name, upTo := range map[string]nn.Module{
		"stem":   m.Stem,
		"body.0": nn.Sequential{m.Stem, m.Blocks[0], m.Body[0]},
		"body.1": nn.Sequential{m.Stem, m.Blocks[0], m.Body[:2]},
		"body":   nn.Sequential{m.Stem, m.Blocks[0], m.Body},
		"head":   m,
	} {
		for _, whole := range []nn.Module{m, nn.Compile(m), nn.Recompute{Module: m}} {
			got, err := outputOf(whole, x, name)
			require.NoError(t, err)
			assert.InDeltaSlice(t, predicted(t, upTo, x), values(got), 1e-12, name)
		}
	}
	gradcheck.AssertModel(t, m, func(p *nn.Pass) *tensor.Tensor {
		var y *tensor.Tensor
		inner := nn.Outputs(p, m, func(p *nn.Pass) { y = nn.Recompute{Module: m}.Forward(p, x) }, "body.0", "stem")
		return inner[0].Mul(inner[1]).Sum().Add(y.Sin().Sum())
	})
}

func TestOutputsAreNotFusedAway(t *testing.T) {
	spec := doubles(1)
	block, x := nn.NewBasicBlock(2, 2, nn.WithSpec(spec)), spec.Randn(2, 2, 4, 4)
	for name, upTo := range map[string]nn.Module{
		"":      block,
		"conv1": block.Conv1,
		"bn1":   nn.Sequential{block.Conv1, block.BN1},
		"bn2":   nn.Sequential{block.Conv1, block.BN1, nn.ReLU{}, block.Conv2, block.BN2},
	} {
		got, err := outputOf(block, x, name)
		require.NoError(t, err)
		assert.InDeltaSlice(t, predicted(t, upTo, x), values(got), 1e-12, name)
	}
}

func TestLayersReportTheirOutputs(t *testing.T) {
	x := tensor.Randn(4, 4, 4)
	for _, m := range []nn.Module{
		nn.NewConv1D(4, 2, 1), nn.NewConvTranspose2D(4, 2, 1), nn.NewMaxPool2D(2), nn.NewAdaptiveAvgPool1D(2), nn.NewGroupNorm(2, 4),
		nn.NewLayerNorm(4), nn.NewRMSNorm(4), nn.NewBatchNorm(4), nn.NewDropout(0.5), nn.NewRNN(4, 2), nn.NewGRU(4, 2), nn.NewLSTM(4, 2),
		nn.NewMultiHeadAttention(4, 2), nn.NewTransformerEncoderLayer(4, 2, 4),
	} {
		got, err := outputOf(m, x, "")
		require.NoError(t, err, reflect.TypeOf(m))
		assert.Equal(t, predicted(t, m, x), values(got))
	}
}

func TestOutputsRefusals(t *testing.T) {
	m, x := newOwnNet(1, 2), doubles(2).Randn(5, 3)
	_, err := outputOf(m, x, "neck")
	require.ErrorContains(t, err, `no part "neck"`)
	_, err = outputOf(m, x, "blocks.0")
	require.ErrorContains(t, err, "Pass.Report")
	_, err = nn.Evaluate(func(p *nn.Pass) *tensor.Tensor {
		return nn.Outputs(p, m, func(p *nn.Pass) { m.Forward(p, x).Add(m.Forward(p, x)) }, "stem")[0]
	})
	require.ErrorContains(t, err, `"stem" ran 2 times`)
}
