package nn_test

import (
	"strings"
	"testing"

	"github.com/adjoint-go/adjoint/internal/check/parity"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

func TestConvolutionsAndPoolingMatchPyTorch(t *testing.T) {
	padded := func(mode tensor.PadMode) parity.Case {
		return parity.Case{Model: nn.NewConv2D(2, 1, 3, nn.Stride(1, 2), nn.Padding(1, 2), nn.PaddingMode(mode))}
	}
	parity.Run(t, "conv", map[string]parity.Case{
		"conv1d":               {Model: nn.NewConv1D(2, 3, 3)},
		"conv1d_options":       {Model: nn.NewConv1D(4, 2, 2, nn.Stride(2), nn.Padding(1), nn.Dilation(3), nn.Groups(2), nn.NoBias())},
		"conv1d_same_circular": {Model: nn.NewConv1D(2, 2, 4, nn.SamePadding(), nn.PaddingMode(tensor.PadCircular))},
		"conv1d_relu":          {Model: nn.Sequential{nn.NewConv1D(1, 3, 2), nn.ReLU{}}},
		"conv2d":               {Model: nn.NewConv2D(2, 3, 2)},
		"conv2d_options":       {Model: nn.NewConv2D(4, 2, 3, nn.KernelWidth(2), nn.Stride(2, 1), nn.Padding(1, 0), nn.Dilation(1, 2), nn.Groups(2))},
		"conv2d_depthwise":     {Model: nn.NewConv2D(2, 2, 3, nn.Padding(1), nn.Groups(2), nn.NoBias())},
		"conv2d_same":          {Model: nn.NewConv2D(1, 2, 2, nn.KernelWidth(4), nn.SamePadding(), nn.Dilation(3, 1))},
		"conv2d_same_reflect":  {Model: nn.NewConv2D(1, 2, 2, nn.KernelWidth(3), nn.SamePadding(), nn.PaddingMode(tensor.PadReflect))},
		"conv2d_reflect":       padded(tensor.PadReflect),
		"conv2d_replicate":     padded(tensor.PadReplicate),
		"conv2d_circular":      padded(tensor.PadCircular),

		"transpose1d": {Model: nn.NewConvTranspose1D(2, 1, 3, nn.Stride(2), nn.Padding(1), nn.OutputPadding(1))},
		"transpose2d": {Model: nn.NewConvTranspose2D(2, 1, 2)},
		"transpose2d_options": {Model: nn.NewConvTranspose2D(4, 2, 3,
			nn.KernelWidth(2), nn.Stride(2, 1), nn.Padding(1, 0), nn.OutputPadding(1), nn.Groups(2), nn.Dilation(1, 2))},
		"transpose2d_gaps": {Model: nn.NewConvTranspose2D(1, 2, 1, nn.Stride(3), nn.NoBias())},

		"max1d":          {Model: nn.NewMaxPool1D(2)},
		"max1d_options":  {Model: nn.NewMaxPool1D(3, nn.Stride(2), nn.Padding(1), nn.Dilation(2), nn.CeilMode())},
		"max2d":          {Model: nn.NewMaxPool2D(2)},
		"max2d_options":  {Model: nn.NewMaxPool2D(3, nn.KernelWidth(2), nn.Stride(2, 3), nn.Padding(1), nn.Dilation(1, 2), nn.CeilMode())},
		"avg1d":          {Model: nn.NewAvgPool1D(3)},
		"avg1d_options":  {Model: nn.NewAvgPool1D(3, nn.Stride(2), nn.Padding(1), nn.CeilMode(), nn.ExcludePadding())},
		"avg2d":          {Model: nn.NewAvgPool2D(2, nn.KernelWidth(3))},
		"avg2d_padded":   {Model: nn.NewAvgPool2D(3, nn.Stride(2), nn.Padding(1), nn.CeilMode())},
		"avg2d_excluded": {Model: nn.NewAvgPool2D(3, nn.Stride(2), nn.Padding(1), nn.CeilMode(), nn.ExcludePadding())},

		"adaptive_avg1d":         {Model: nn.NewAdaptiveAvgPool1D(3)},
		"adaptive_avg2d":         {Model: nn.NewAdaptiveAvgPool2D(3, 4)},
		"adaptive_avg2d_global":  {Model: nn.NewAdaptiveAvgPool2D(1, 1)},
		"adaptive_avg2d_growing": {Model: nn.NewAdaptiveAvgPool2D(5, 2)},
		"adaptive_max1d":         {Model: nn.NewAdaptiveMaxPool1D(5)},
		"adaptive_max2d":         {Model: nn.NewAdaptiveMaxPool2D(3, 4)},
		"adaptive_max2d_global":  {Model: nn.NewAdaptiveMaxPool2D(1, 1)},

		"cnn": {Model: nn.Sequential{
			nn.NewConv2D(1, 3, 3, nn.Padding(1)), nn.ReLU{}, nn.NewMaxPool2D(3, nn.Stride(2), nn.Padding(1)),
			nn.NewConv2D(3, 3, 2), nn.ReLU{}, nn.Flatten{}, nn.NewLinear(12, 2),
		}},
	})
}

func TestChannelNormsAndBlocksMatchPyTorch(t *testing.T) {
	frozenStatistics := nn.Sequential{nn.NewBatchNorm(3), nn.ReLU{}}
	nn.FreezeStatistics(frozenStatistics)
	frozenLayer := nn.Sequential{nn.NewLinear(2, 3), nn.NewBatchNorm(3), nn.NewLinear(3, 1)}
	nn.Freeze(frozenLayer[:2])
	parity.Run(t, "batchnorm", map[string]parity.Case{
		"features":            {Model: nn.NewBatchNorm(3)},
		"sequences":           {Model: nn.NewBatchNorm(2, nn.Epsilon(0.1), nn.Momentum(0.3))},
		"images":              {Model: nn.NewBatchNorm(2, nn.NoAffine())},
		"volumes":             {Model: nn.NewBatchNorm(2, nn.NoRunningStatistics())},
		"after_conv":          {Model: nn.Sequential{nn.NewConv2D(1, 2, 2), nn.NewBatchNorm(2), nn.ReLU{}}},
		"frozen_statistics":   {Model: frozenStatistics},
		"frozen_layer":        {Model: frozenLayer},
		"groups":              {Model: nn.NewGroupNorm(2, 4)},
		"groups_plain":        {Model: nn.NewGroupNorm(2, 2, nn.Epsilon(0.1), nn.NoAffine())},
		"groups_features":     {Model: nn.NewGroupNorm(1, 3)},
		"residual":            {Model: nn.Residual{Body: nn.NewLinear(2, 2)}},
		"residual_shortcut":   {Model: nn.Residual{Body: nn.NewLinear(2, 3), Shortcut: nn.NewLinear(2, 3)}},
		"basic_block":         {Model: nn.NewBasicBlock(2, 2)},
		"basic_block_strided": {Model: nn.NewBasicBlock(2, 3, nn.Stride(2))},
		"bottleneck":          {Model: nn.NewBottleneck(2, 8, nn.Stride(2))},
	})
}

type lossFunc = func(prediction, target *tensor.Tensor, opts ...nn.LossOption) *tensor.Tensor

func TestLossesMatchPyTorch(t *testing.T) {
	type options = []nn.LossOption
	losses := map[string]struct {
		loss        lossFunc
		opts        options
		fromWeights []func(*tensor.Tensor) nn.LossOption
	}{
		"mse":                   {loss: nn.MSE},
		"l1":                    {loss: nn.L1},
		"huber":                 {loss: nn.Huber},
		"huber_delta":           {loss: nn.Huber, opts: options{nn.HuberDelta(0.4)}},
		"bce":                   {loss: nn.BCEWithLogits},
		"bce_weights":           {nn.BCEWithLogits, nil, weightOptions(nn.PositiveWeights, nn.TermWeights)},
		"kl":                    {loss: nn.KL},
		"kl_log_target":         {loss: nn.KL, opts: options{nn.LogTarget()}},
		"nll":                   {nn.NLL, nil, weightOptions(nn.ClassWeights)},
		"cross_entropy":         {loss: nn.CrossEntropy},
		"cross_entropy_lone":    {loss: nn.CrossEntropy},
		"cross_entropy_ignored": {loss: nn.CrossEntropy, opts: options{nn.IgnoreIndex(1)}},
		"cross_entropy_options": {nn.CrossEntropy, options{nn.IgnoreIndex(1), nn.LabelSmoothing(0.2)}, weightOptions(nn.ClassWeights)},
		"cross_entropy_soft":    {nn.CrossEntropy, options{nn.LabelSmoothing(0.2)}, weightOptions(nn.ClassWeights)},
	}
	cases := map[string]parity.Case{}
	for name, c := range losses {
		cases[name] = parity.Case{Forward: func(_ *nn.Pass, in []*tensor.Tensor) []*tensor.Tensor {
			with := func(opts ...nn.LossOption) *tensor.Tensor {
				for i, option := range c.fromWeights {
					opts = append(opts, option(in[2+i]))
				}
				return c.loss(in[0], in[1], append(opts, c.opts...)...)
			}
			outputs := []*tensor.Tensor{with(nn.ReduceSum()).DivScalar(8), with(), with(nn.ReduceNone())}
			if strings.HasPrefix(name, "kl") {
				outputs = append(outputs, with(nn.ReduceBatchMean()))
			}
			return outputs
		}}
	}
	parity.Run(t, "loss", cases)
}

func weightOptions(options ...func(*tensor.Tensor) nn.LossOption) []func(*tensor.Tensor) nn.LossOption {
	return options
}
