package nn_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

func BenchmarkResNet18Predict(b *testing.B) {
	model, image := newResNet18(), tensor.Randn(1, 3, 224, 224)
	b.ReportAllocs()
	for b.Loop() {
		_, err := nn.Predict(model, image)
		require.NoError(b, err)
	}
}

func benchmarkStep(b *testing.B, model nn.Module, loss lossFunc, x, target *tensor.Tensor) {
	adam := optim.NewAdam(nn.Parameters(model), 1e-3)
	b.ReportAllocs()
	for b.Loop() {
		_, err := adam.Step(func(p *nn.Pass) *tensor.Tensor { return loss(model.Forward(p, x), target) })
		require.NoError(b, err)
	}
}

func BenchmarkCNNStep(b *testing.B) {
	benchmarkStep(b, nn.Sequential{
		nn.NewConv2D(1, 16, 3, nn.Padding(1)), nn.ReLU{}, nn.NewMaxPool2D(2),
		nn.NewConv2D(16, 32, 3, nn.Padding(1)), nn.ReLU{}, nn.NewMaxPool2D(2),
		nn.Flatten{}, nn.NewLinear(32*7*7, 10),
	}, nn.CrossEntropy, tensor.Randn(64, 1, 28, 28), tensor.RandInt(0, 10, 64))
}

func BenchmarkBlockStep(b *testing.B) {
	benchmarkStep(b, nn.Sequential{
		nn.NewBasicBlock(3, 16), nn.NewBasicBlock(16, 32, nn.Stride(2)), nn.NewAdaptiveAvgPool2D(1, 1), nn.Flatten{}, nn.NewLinear(32, 10),
	}, nn.CrossEntropy, tensor.Randn(32, 3, 32, 32), tensor.RandInt(0, 10, 32))
}

func BenchmarkMLPStep(b *testing.B) {
	benchmarkStep(b, nn.Sequential{nn.NewLinear(784, 256), nn.ReLU{}, nn.NewLinear(256, 128), nn.ReLU{}, nn.NewLinear(128, 10)},
		nn.CrossEntropy, tensor.Randn(128, 784), tensor.RandInt(0, 10, 128))
}

func BenchmarkTinyStep(b *testing.B) {
	benchmarkStep(b, nn.Sequential{nn.NewLinear(8, 32), nn.Tanh{}, nn.NewLinear(32, 32), nn.Tanh{}, nn.NewLinear(32, 1)},
		nn.MSE, tensor.Randn(16, 8), tensor.Randn(16, 1))
}
