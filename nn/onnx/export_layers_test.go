package onnx_test

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/onnx"
	"github.com/adjoint-go/adjoint/tensor"
)

// layerCase is a module and the shape of one sample. Sizes that are negative there are also freed, in a second file.
type layerCase struct {
	module    nn.Module
	sample    []int
	indices   int     // if the input is indices, their number
	tolerance float64 // if not float32's
}

func over(m nn.Module, sample ...int) layerCase { return layerCase{module: m, sample: sample} }

func (c layerCase) lookingUp(count int) layerCase {
	c.indices = count
	return c
}

func (c layerCase) changed(t *testing.T, tolerance float64, change func(model any) error) layerCase {
	require.NoError(t, change(c.module))
	c.tolerance = tolerance
	return c
}

// input draws a batch in which the free sizes have grown.
func (c layerCase) input(batch, growth int) *tensor.Tensor {
	shape := []int{batch}
	for _, n := range c.sample {
		if n < 0 {
			n, growth = growth-n, 2*growth
		}
		shape = append(shape, n)
	}
	if c.indices > 0 {
		return tensor.RandInt(0, int64(c.indices), shape...)
	}
	return tensor.Randn(shape...)
}

// disturb moves every weight and statistic away from its first value, which is often 0 or 1.
func disturb(t *testing.T, model any) {
	state := nn.State(model)
	for name, x := range state {
		if x.DType().IsFloat() {
			state[name] = x.Add(x.Spec().Rand(x.Shape()...).MulScalar(0.1))
		}
	}
	require.NoError(t, nn.LoadState(model, state))
}

func layerCases(t *testing.T) map[string]layerCase {
	mlp := func() nn.Module { return nn.Sequential{nn.NewLinear(70, 20), nn.Tanh{}, nn.NewLinear(20, 3)} }
	cnn := func() nn.Module {
		return nn.Sequential{
			nn.NewConv2D(2, 4, 3), nn.ReLU{}, nn.NewMaxPool2D(2), nn.NewBatchNorm(4), nn.ReLU{}, nn.NewDropout(0.5),
			nn.Func(func(x *tensor.Tensor) *tensor.Tensor { return x.Reshape(x.Dim(0), -1) }), nn.NewLinear(36, 5), nn.LogSoftmax{Dim: -1},
		}
	}
	quantize := func(bits int) func(any) error { return func(m any) error { return nn.Quantize(m, bits) } }
	to := func(dtype tensor.DType) func(any) error {
		return func(m any) error { return nn.To(m, tensor.Spec{DType: dtype}) }
	}
	adapt := func(m any) error { return nn.AddLoRA(m, 2, "0", "2") }
	return map[string]layerCase{
		"CNN":        over(cnn(), 2, 8, 8),
		"Compile":    over(nn.Compile(cnn()), 2, 8, 8),
		"Recompute":  over(nn.Recompute{Module: mlp()}, 70),
		"Residual":   over(nn.Residual{Body: nn.NewLinear(4, 6), Shortcut: nn.NewLinear(4, 6, nn.NoBias())}, -3, 4),
		"Identity":   over(nn.Identity{}, -3),
		"Flatten":    over(nn.Flatten{}, -3, -4, 2),
		"BasicBlock": over(nn.NewBasicBlock(3, 4, nn.Stride(2)), 3, -6, -7),
		"Bottleneck": over(nn.NewBottleneck(8, 8), 8, -5, -5),

		"ELU": over(nn.ELU{}, 5), "GELU": over(nn.GELU{}, 5), "GELUTanh": over(nn.GELUTanh{}, 5), "Hardsigmoid": over(nn.Hardsigmoid{}, 5),
		"Hardswish": over(nn.Hardswish{}, 5), "LeakyReLU": over(nn.LeakyReLU{Slope: 0.2}, 5), "Mish": over(nn.Mish{}, 5),
		"PReLU": over(nn.NewPReLU(3), 3, -4), "SiLU": over(nn.SiLU{}, 5), "Sigmoid": over(nn.Sigmoid{}, 5),
		"Softmax": over(nn.Softmax{Dim: 1}, -5, 2), "Softplus": over(nn.Softplus{}, 5),

		"Conv1D":           over(nn.NewConv1D(4, 6, 3, nn.Stride(2), nn.Dilation(2), nn.Groups(2)), 4, -11),
		"Conv2D/same":      over(nn.NewConv2D(2, 3, 4, nn.SamePadding()), 2, -6, -5),
		"Conv2D/reflect":   over(nn.NewConv2D(2, 3, 3, nn.Padding(2, 1), nn.PaddingMode(tensor.PadReflect)), 2, -6, -5),
		"Conv2D/replicate": over(nn.NewConv2D(2, 3, 3, nn.Padding(1), nn.PaddingMode(tensor.PadReplicate)), 2, -6, -5),
		"Conv2D/circular":  over(nn.NewConv2D(2, 3, 3, nn.Padding(1), nn.PaddingMode(tensor.PadCircular)), 2, -6, -5),
		"Conv3D":           over(nn.NewConv3D(2, 4, 3, nn.Padding(1), nn.Stride(2), nn.Groups(2)), 2, 5, -5, -6),
		"ConvTranspose1D":  over(nn.NewConvTranspose1D(2, 3, 3, nn.Stride(2), nn.Dilation(3), nn.OutputPadding(2)), 2, -5),
		"ConvTranspose2D":  over(nn.NewConvTranspose2D(4, 6, 3, nn.Stride(2), nn.Padding(1), nn.OutputPadding(1, 0), nn.Groups(2)), 4, -3, -4),
		"ConvTranspose3D":  over(nn.NewConvTranspose3D(2, 3, 3, nn.Stride(2), nn.Padding(1)), 2, 3, -3, 4),

		"MaxPool1D":         over(nn.NewMaxPool1D(3, nn.Stride(2), nn.Dilation(2), nn.Padding(1)), 2, -9),
		"MaxPool2D":         over(nn.NewMaxPool2D(2, nn.Padding(1), nn.CeilMode()), 2, -5, -6),
		"MaxPool3D":         over(nn.NewMaxPool3D(2), 2, -4, -5, -6),
		"AvgPool1D":         over(nn.NewAvgPool1D(3, nn.Padding(1), nn.ExcludePadding(), nn.CeilMode()), 2, -9),
		"AvgPool2D":         over(nn.NewAvgPool2D(3, nn.Stride(2), nn.Padding(1), nn.CeilMode()), 2, -6, -7),
		"AvgPool3D":         over(nn.NewAvgPool3D(2), 2, 4, -5, 6),
		"AdaptiveAvgPool1D": over(nn.NewAdaptiveAvgPool1D(3), 2, 9),
		"AdaptiveAvgPool2D": over(nn.NewAdaptiveAvgPool2D(3, 2), 2, 7, 5),
		"AdaptiveAvgPool3D": over(nn.NewAdaptiveAvgPool3D(2, 2, 3), 2, 5, 4, 7),
		"global AvgPool":    over(nn.NewAdaptiveAvgPool2D(1, 1), 2, -7, -5),
		"AdaptiveMaxPool1D": over(nn.NewAdaptiveMaxPool1D(3), 2, 8),
		"AdaptiveMaxPool2D": over(nn.NewAdaptiveMaxPool2D(3, 2), 2, 7, 5),
		"AdaptiveMaxPool3D": over(nn.NewAdaptiveMaxPool3D(2, 2, 3), 2, 5, 4, 7),
		"global MaxPool":    over(nn.NewAdaptiveMaxPool2D(1, 1), 2, -7, -5),

		"Upsample/nearest":   over(nn.NewUpsample(2, nn.InterpolateNearest), 2, -3, -4),
		"Upsample/exact":     over(nn.NewUpsample(1.5, nn.InterpolateNearestExact), 2, 5, 4),
		"Upsample/linear":    over(nn.NewUpsample(3, nn.InterpolateLinear), 2, -5),
		"Upsample/bilinear":  over(nn.NewUpsample(2, nn.InterpolateLinear, nn.AlignCorners()), 2, -3, -4),
		"Upsample/trilinear": over(nn.NewUpsample(2, nn.InterpolateLinear), 2, -3, -4, 2),
		"Upsample/bicubic":   over(nn.NewUpsample(2, nn.InterpolateCubic), 2, -3, -4),
		"Upsample/fraction":  over(nn.NewUpsample(1.7, nn.InterpolateCubic), 2, 5, 4),
		"Upsample/area":      over(nn.NewUpsample(0.6, nn.InterpolateArea), 2, 7, 9),
		"Interpolate/linear": over(resizing(nn.InterpolateLinear, nn.Antialias()), 2, -11, -13),
		"Interpolate/cubic":  over(resizing(nn.InterpolateCubic, nn.Antialias()), 2, -11, -13),
		"Interpolate/corner": over(resizing(nn.InterpolateCubic, nn.AlignCorners()), 2, -11, -13),

		"BatchNorm":      over(nn.NewBatchNorm(3), 3),
		"BatchNorm/own":  over(nn.NewBatchNorm(3, nn.NoRunningStatistics(), nn.NoAffine()), 3, -5),
		"LayerNorm":      over(nn.NewLayerNorm(4, nn.LeadingDims(3)), -2, 3, 4),
		"RMSNorm":        over(nn.NewRMSNorm(4), -3, 4),
		"GroupNorm":      over(nn.NewGroupNorm(2, 6), 6, -3, -4),
		"InstanceNorm":   over(nn.NewInstanceNorm(3, nn.Affine()), 3, -4, -5),
		"InstanceNorm/2": over(nn.NewInstanceNorm(3, nn.RunningStatistics()), 3, -4),

		"RNN":       over(nn.NewRNN(3, 4, nn.Layers(2)), -5, 3),
		"RNN/ReLU":  over(nn.NewRNN(3, 4, nn.Activation(nn.ReLU{}), nn.NoBias(), nn.Bidirectional()), -5, 3),
		"GRU":       over(nn.NewGRU(3, 4, nn.Layers(2), nn.Bidirectional()), -5, 3),
		"LSTM":      over(nn.NewLSTM(3, 4, nn.Layers(2), nn.Bidirectional(), nn.DropoutRate(0.5)), -5, 3),
		"Attention": over(nn.NewMultiHeadAttention(8, 2, nn.Causal()), -5, 8),
		"Encoder":   over(nn.NewTransformerEncoderLayer(8, 2, 16, nn.NormFirst(), nn.Activation(nn.GELU{})), -5, 8),

		"Embedding":     over(nn.NewEmbedding(9, 4, nn.PaddingIndex(0)), -3).lookingUp(9),
		"Bag/mean":      over(nn.NewEmbeddingBag(9, 4, nn.PaddingIndex(0)), -3).lookingUp(9),
		"Bag/sum":       over(nn.NewEmbeddingBag(9, 4, nn.BagSum()), -3).lookingUp(9),
		"Bag/max":       over(nn.NewEmbeddingBag(9, 4, nn.BagMax()), -3).lookingUp(9),
		"LoRA":          over(mlp(), -2, 70).changed(t, 0, adapt),
		"8 bits":        over(mlp(), -2, 70).changed(t, 2e-2, quantize(8)), // the file does not round the activations
		"4 bits":        over(mlp(), 70).changed(t, 0, quantize(4)).changed(t, 2e-2, adapt),
		"8-bit lookups": over(nn.NewEmbedding(20, 40), -3).lookingUp(20).changed(t, 0, quantize(8)),
		"float16":       over(cnn(), 2, 8, 8).changed(t, 0, to(tensor.Float16)),
		"bfloat16":      over(mlp(), 70).changed(t, 0, to(tensor.BFloat16)),
		"float64":       over(nn.Sequential{nn.NewLayerNorm(70), mlp()}, 70).changed(t, 1e-12, to(tensor.Float64)),
	}
}

func resizing(mode nn.Interpolation, opts ...nn.Option) nn.Module {
	return nn.Func(func(x *tensor.Tensor) *tensor.Tensor { return nn.Interpolate(x, mode, []int{4, 5}, opts...) })
}

func TestExportEveryLayer(t *testing.T) {
	tensor.Seed(1)
	files := exportedFiles{root: t.TempDir()}
	for name, c := range layerCases(t) {
		forward := func(p *nn.Pass, in tensorList) tensorList { return tensorList{c.module.Forward(p, in[0])} }
		t.Run(name, func(t *testing.T) {
			tensor.Seed(2)
			disturb(t, c.module)
			f := files.next(t, cmp.Or(c.tolerance, 2e-5))
			require.NoError(t, onnx.Export(f.path(), c.module, c.input(1, 0)))
			for _, batch := range []int{1, 11} {
				require.NoError(t, f.try(forward, tensorList{c.input(batch, 0)}, []string{"input"}, []string{"output"}))
			}
			files.keep(t, f)
		})
		free := map[int]string{0: "batch"}
		for axis, n := range c.sample {
			if n < 0 {
				free[1+axis] = numbered("n", len(c.sample))[axis]
			}
		}
		if len(free) == 1 || testing.Short() {
			continue
		}
		t.Run(name+"/free", func(t *testing.T) {
			f, spec := files.next(t, cmp.Or(c.tolerance, 2e-5)), specOf(tensorList{c.input(2, 0)}, []map[int]string{free}, 1)
			require.NoError(t, onnx.ExportFunc(f.path(), forward, spec))
			for _, growth := range []int{0, 3, 9} {
				require.NoError(t, f.try(forward, tensorList{c.input(1+growth, growth)}, []string{"x0"}, spec.Outputs))
			}
			files.keep(t, f)
		})
	}
	t.Run("ONNX Runtime", files.inONNXRuntime)
}
