package optim_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

func BenchmarkStepInFewerBits(b *testing.B) {
	for _, m := range []struct {
		name  string
		build func() nn.Module
		x     *tensor.Tensor
	}{
		{"encoder", func() nn.Module { return nn.NewTransformerEncoderLayer(192, 4, 768) }, tensor.Randn(16, 64, 192)},
		{"mlp", func() nn.Module { return nn.Sequential{nn.NewLinear(784, 256), nn.ReLU{}, nn.NewLinear(256, 10)} }, tensor.Randn(128, 784)},
		{"cnn", func() nn.Module {
			return nn.Sequential{nn.NewConv2D(1, 16, 3), nn.ReLU{}, nn.NewMaxPool2D(2), nn.NewConv2D(16, 32, 3), nn.ReLU{}, nn.NewMaxPool2D(2)}
		}, tensor.Randn(64, 1, 28, 28)},
	} {
		for _, way := range []string{"float32", "mixed", "half"} {
			b.Run(m.name+"/"+way, func(b *testing.B) {
				model, x := m.build(), m.x
				var opts []optim.Option
				switch way {
				case "mixed":
					opts = append(opts, optim.MixedPrecision(tensor.BFloat16))
				case "half":
					require.NoError(b, nn.To(model, tensor.Spec{DType: tensor.BFloat16}))
					x = x.Cast(tensor.BFloat16)
				}
				opt := optim.NewAdam(nn.Parameters(model), 1e-4, opts...)
				for b.Loop() {
					_, err := opt.Step(func(p *nn.Pass) *tensor.Tensor { return model.Forward(p, x).Square().Mean() })
					require.NoError(b, err)
				}
			})
		}
	}
}
