package nn_test

import (
	"fmt"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

func ExampleNewConv2D() {
	model := nn.Sequential{
		nn.NewConv2D(3, 16, 3, nn.SamePadding()), nn.NewBatchNorm(16), nn.ReLU{}, nn.NewMaxPool2D(2),
		nn.NewBasicBlock(16, 32, nn.Stride(2)),
		nn.NewAdaptiveAvgPool2D(1, 1), nn.Flatten{}, nn.NewLinear(32, 10),
	}
	logits, err := nn.Predict(model, tensor.Randn(4, 3, 32, 32))
	fmt.Println(logits.Shape(), err)
	// Output: [4 10] <nil>
}

func ExampleNewConvTranspose2D() {
	double := nn.NewConvTranspose2D(8, 3, 3, nn.Stride(2), nn.Padding(1), nn.OutputPadding(1))
	images, err := nn.Predict(double, tensor.Randn(1, 8, 5, 7))
	fmt.Println(images.Shape(), err)
	// Output: [1 3 10 14] <nil>
}

func ExampleConvolve() {
	signal := tensor.FromSlice([]float32{1, 4, 9, 16, 25}, 1, 5)
	secondDifference := tensor.FromSlice([]float32{1, -2, 1}, 1, 1, 3)
	fmt.Println(tensor.Values[float32](nn.Convolve(signal, secondDifference, nil)))
	// Output: [2 2 2]
}

func ExampleBatchNorm() {
	norm := nn.NewBatchNorm(1)
	_, _, err := nn.Gradients(nn.Parameters(norm), func(p *nn.Pass) *tensor.Tensor {
		return norm.Forward(p, tensor.FromSlice([]float32{1, 3}, 2, 1)).Sum()
	})
	fmt.Printf("%.1f %.1f %v\n", norm.RunningMean.Value().Item(), norm.RunningVar.Value().Item(), err)
	// Output: 0.2 1.1 <nil>
}

func ExampleSummary() {
	features, head := nn.Sequential{nn.NewLinear(784, 64), nn.NewBatchNorm(64), nn.ReLU{}}, nn.NewLinear(64, 10, nn.NoBias())
	nn.Freeze(features)
	fmt.Println(nn.Summary(map[string]nn.Module{"features": features, "head": head, "tied": head}))
	// Output:
	// name                            shape     dtype    size    role
	// features.0.weight               [64 784]  float32  50,176  frozen
	// features.0.bias                 [64]      float32  64      frozen
	// features.1.weight               [64]      float32  64      frozen
	// features.1.bias                 [64]      float32  64      frozen
	// features.1.running_mean         [64]      float32  64      buffer
	// features.1.running_var          [64]      float32  64      buffer
	// features.1.num_batches_tracked  []        int64    1       buffer
	// head.weight                     [10 64]   float32  640     trained
	// tied.weight                     [10 64]   float32  640     same as head.weight
	// 51,008 parameters: 640 trained, 50,368 frozen
}

func ExampleInitOrthogonal() {
	layer := nn.NewLinear(5, 5)
	nn.InitOrthogonal(layer.Weight, 1)
	nn.InitConstant(layer.Bias, 0)
	y, err := nn.Predict(layer, tensor.FromSlice([]float32{3, 4, 0, 0, 0}))
	fmt.Printf("%.3f %v\n", y.Norm().Item(), err)
	// Output: 5.000 <nil>
}

func ExampleCrossEntropy() {
	logits := tensor.FromSlice([]float32{0, 0, 9, -9}, 2, 2)
	labels := tensor.FromSlice([]int{1, -1})
	fmt.Printf("%.4f\n", nn.CrossEntropy(logits, labels, nn.IgnoreIndex(-1)).Item())
	// Output: 0.6931
}

func ExampleHuber() {
	prediction, target := tensor.FromSlice([]float32{0.5, 10}), tensor.Zeros(2)
	fmt.Println(tensor.Values[float32](nn.Huber(prediction, target, nn.ReduceNone())))
	// Output: [0.125 9.5]
}
