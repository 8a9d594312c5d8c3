package main

import (
	"fmt"

	"github.com/adjoint-go/adjoint/bench/internal/protocol"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/train"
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
	rows := []row{
		value("sign", "Sign", floats(1_000_000), "sign"),
		{name: "layer/sign/kept", title: "Sign outside a pass, [1000000]", x: floats(1_000_000), target: 1, job: protocol.Job{Kind: protocol.Elementwise, Function: "sign"}},
		value("topk", "TopK 5", floats(256, 1000), "topk", 5),
		value("topk/long", "TopK 50", floats(8, 50257), "topk", 50),
		value("topk/short", "TopK 8", floats(4096, 64), "topk", 8),
		value("topk/many", "TopK 10,000", floats(100_000), "topk", 10_000),
		value("randn", "Randn", floats(1_000_000), "randn"),
		value("randn/float64", "Randn in float64", input{tensor.Float64, []int{1_000_000}, -1, 1}, "randn"),
		reflect, gradients(reflect, 16, 64, 62, 62),
		value("reflect/small", "Reflect padding by 1", small, "reflect", 1),
		groupNorm, gradients(groupNorm, images.shape...), smallNorm, gradients(smallNorm, small.shape...),
	}
	for _, r := range []row{
		gradients(value("convnorm", "Conv2D of kernel 1, then GroupNorm", images, "convnorm", 8, 64), images.shape...),
		gradients(value("instancenorm", "InstanceNorm", images, "instancenorm", 64), images.shape...),
		gradients(value("prelu", "PReLU", images, "prelu", 64), images.shape...),
		gradients(value("hardswish", "Hardswish", images, "hardswish"), images.shape...),
		gradients(value("normalize", "Normalize", floats(1024, 768), "normalize"), 1024, 768),
		conv, gradients(conv, 2, 32, 24, 32, 32),
		gradients(value("upconv3d", "ConvTranspose3D to 8 channels, kernel and stride 2", volumes, "upconv3d", 16, 8), 2, 8, 48, 64, 64),
		gradients(value("maxpool3d", "MaxPool3D of 2", volumes, "maxpool3d"), 2, 16, 12, 16, 16),
		gradients(value("ctc", "LogSoftmax and CTC, 30 labels", floats(32, 120, 40), "ctc", 30), 32),
		gradients(value("padded", "Bidirectional LSTM, lengths from 64 down to 33", floats(32, 64, 128), "padded", 128), 32, 64, 256),
	} {
		rows = append(rows, r.aiming(0))
	}
	return rows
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
		return nn.Func(func(x T) T { return x.PadEach(n[0], tensor.PadReflect, 2, 3) })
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

// runLayer finds the layer's value, or with a y its gradients in x and in the parameters. It returns a copy
// of the last slice of that value or of the gradient in x, and the rest is recycled as inside a model.
func runLayer(layer nn.Module, x, y *tensor.Tensor) call {
	lastOf := func(t *tensor.Tensor) *tensor.Tensor { return tensor.Stack(0, t.Select(0, -1)) }
	if y == nil {
		value := func(p *nn.Pass) *tensor.Tensor { return lastOf(layer.Forward(p, x)) }
		return func() []*tensor.Tensor { return one(must(nn.Evaluate(value))) }
	}
	input := nn.NewParameter(x)
	variables := []*train.Variable{(*train.Variable)(input)}
	for _, parameter := range nn.Parameters(layer) {
		variables = append(variables, (*train.Variable)(parameter))
	}
	loss := func(pass *train.Pass) *engine.Value {
		p := (*nn.Pass)(pass)
		return (*engine.Value)(layer.Forward(p, p.Use(input)).Mul(y).Sum())
	}
	// This is an optimizer's Step without the update. nn.Gradients would keep the whole gradient.
	return func() []*tensor.Tensor {
		var last *tensor.Tensor
		_, err := train.Differentiate("Step", train.Precision{}, variables, loss, func(grads *train.Grads) error {
			gradient, _ := grads.Of(variables[0])
			last = lastOf((*tensor.Tensor)(gradient)).Detach()
			return nil
		})
		return one(must(last, err))
	}
}
