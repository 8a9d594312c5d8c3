package main

import (
	"fmt"

	"github.com/adjoint-go/adjoint/bench/internal/protocol"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

// layerRows time one operation or layer each. python/single_layers.py has PyTorch's side.
func layerRows() []row {
	value := func(name, title string, x input, function string, sizes ...int) row {
		return row{
			name: "layer/" + name, title: fmt.Sprintf("%s, %v", title, x.shape), x: x, target: 1,
			job: protocol.Job{Kind: protocol.Layer, Function: function, Sizes: sizes},
		}
	}
	// The gradients are those of the result's dot product with y.
	gradients := func(r row, result ...int) row {
		r.name, r.title, r.y = r.name+"/grad", r.title+", with gradients", floats(result...)
		return r
	}
	images, small, volumes := floats(16, 64, 56, 56), floats(32, 256, 8, 8), floats(2, 16, 24, 32, 32)
	groupNorm := value("groupnorm", "GroupNorm of 8 groups", images, "groupnorm", 8, 64)
	smallNorm := value("groupnorm/small", "GroupNorm of 32 groups", small, "groupnorm", 32, 256)
	reflect := value("reflect", "Reflect padding by 3", images, "reflect", 3)
	conv := value("conv3d", "Conv3D to 32 channels, kernel 3", volumes, "conv3d", 16, 32)
	return []row{
		value("sign", "Sign", floats(1_000_000), "sign"),
		value("topk", "TopK 5", floats(256, 1000), "topk", 5),
		value("topk/long", "TopK 50", floats(8, 50257), "topk", 50),
		value("topk/short", "TopK 8", floats(4096, 64), "topk", 8),
		value("topk/many", "TopK 10,000", floats(100_000), "topk", 10_000),
		value("randn", "Randn", floats(1_000_000), "randn"),
		value("randn/float64", "Randn in float64", input{tensor.Float64, []int{1_000_000}, -1, 1}, "randn"),
		reflect, gradients(reflect, 16, 64, 62, 62),
		value("reflect/small", "Reflect padding by 1", small, "reflect", 1),
		groupNorm, gradients(groupNorm, images.shape...), smallNorm, gradients(smallNorm, small.shape...),
		gradients(value("convnorm", "Conv2D of kernel 1, then GroupNorm", images, "convnorm", 8, 64), images.shape...),
		gradients(value("instancenorm", "InstanceNorm", images, "instancenorm", 64), images.shape...),
		gradients(value("prelu", "PReLU", images, "prelu", 64), images.shape...),
		gradients(value("hardswish", "Hardswish", images, "hardswish"), images.shape...),
		gradients(value("normalize", "Normalize", floats(1024, 768), "normalize"), 1024, 768),
		conv, gradients(conv, 2, 32, 24, 32, 32),
		gradients(value("upconv3d", "ConvTranspose3D to 8 channels, kernel and stride 2", volumes, "upconv3d", 16, 8), 2, 8, 48, 64, 64),
		gradients(value("maxpool3d", "MaxPool3D of 2", volumes, "maxpool3d"), 2, 16, 12, 16, 16),
		gradients(value("ctc", "LogSoftmax and CTC, 60 labels", floats(32, 300, 40), "ctc", 60), 32),
		gradients(value("padded", "Bidirectional LSTM, lengths from 64 down to 33", floats(32, 64, 128), "padded", 128), 32, 64, 256),
	}
}

// paddedLSTM gives each sequence one step fewer than the one before.
type paddedLSTM struct {
	LSTM *nn.LSTM `nn:",inline"`
}

func (l paddedLSTM) Forward(p *nn.Pass, x *tensor.Tensor) *tensor.Tensor {
	lengths := tensor.Spec{DType: tensor.Int64}.Arange(float64(x.Dim(1)), float64(x.Dim(1)-x.Dim(0)), -1)
	y, _, _ := l.LSTM.RunPadded(p, x, lengths, nil, nil)
	return y
}

func newLayer(function string, n []int) nn.Module {
	type T = *tensor.Tensor
	switch function {
	case "sign":
		return nn.Func(T.Sign)
	case "topk":
		return nn.Func(func(x T) T { values, _ := x.TopK(n[0], -1); return values })
	case "randn":
		return nn.Func(func(x T) T { return x.Spec().Randn(x.Shape()...) })
	case "reflect":
		return nn.Func(func(x T) T { return x.Pad(2, n[0], n[0], tensor.PadReflect).Pad(3, n[0], n[0], tensor.PadReflect) })
	case "groupnorm":
		return nn.NewGroupNorm(n[0], n[1])
	case "convnorm":
		return nn.Sequential{nn.NewConv2D(n[1], n[1], 1, nn.NoBias()), nn.NewGroupNorm(n[0], n[1])}
	case "instancenorm":
		return nn.NewInstanceNorm(n[0])
	case "prelu":
		return nn.NewPReLU(n[0])
	case "hardswish":
		return nn.Hardswish{}
	case "normalize":
		return nn.Func(func(x T) T { return x.Normalize(-1) })
	case "conv3d":
		return nn.NewConv3D(n[0], n[1], 3, nn.Padding(1))
	case "upconv3d":
		return nn.NewConvTranspose3D(n[0], n[1], 2, nn.Stride(2))
	case "maxpool3d":
		return nn.NewMaxPool3D(2)
	case "ctc":
		return nn.Func(func(x T) T {
			labels := tensor.Spec{DType: tensor.Int64}.Arange(0, float64(n[0]), 1).ModScalar(float64(x.Dim(2) - 1)).AddScalar(1)
			return nn.CTC(x.LogSoftmax(-1), labels.Expand(x.Dim(0), n[0]), nil, nil, nn.ReduceNone())
		})
	case "padded":
		return paddedLSTM{nn.NewLSTM(n[0], n[0], nn.Bidirectional())}
	}
	panic("no layer is named " + function)
}

// runLayer returns the layer's value, or with a y the gradient in x. It computes those in the parameters too.
func runLayer(layer nn.Module, x, y *tensor.Tensor) call {
	if y == nil {
		return func() []*tensor.Tensor { return one(must(nn.Predict(layer, x))) }
	}
	input := nn.NewParameter(x)
	parameters := append(nn.Parameters(layer), input)
	return func() []*tensor.Tensor {
		_, grads, err := nn.Gradients(parameters, func(p *nn.Pass) *tensor.Tensor { return layer.Forward(p, p.Use(input)).Mul(y).Sum() })
		return one(must(grads.Of(input), err))
	}
}
