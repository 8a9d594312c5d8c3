package nn_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

func TestConstructorsRefuseBadSettings(t *testing.T) {
	matrix, vector := nn.NewParameter(tensor.Zeros(2, 2)), nn.NewParameter(tensor.Zeros(2))
	for message, build := range map[string]func(){
		"NewLinear: the numbers of inputs and outputs must not be negative": func() { nn.NewLinear(-1, 2) },
		"NewLinear: the option Stride does not apply":                       func() { nn.NewLinear(1, 2, nn.Stride(2)) },
		"NewConv1D: Stride takes one number of at least 1, not [1 2]":       func() { nn.NewConv1D(1, 1, 3, nn.Stride(1, 2)) },
		"NewConv2D: the kernel size takes":                                  func() { nn.NewConv2D(1, 1, 3, nn.KernelWidth(0)) },
		"NewConv2D: Padding takes one or two numbers of at least 0":         func() { nn.NewConv2D(1, 1, 3, nn.Padding(-1)) },
		"NewConv2D: Dilation takes one or two":                              func() { nn.NewConv2D(1, 1, 3, nn.Dilation(1, 1, 1)) },
		"NewConv2D: 2 groups do not divide 3 input":                         func() { nn.NewConv2D(3, 4, 3, nn.Groups(2)) },
		"NewConv2D: 0 groups":                                               func() { nn.NewConv2D(3, 4, 3, nn.Groups(0)) },
		"NewConv2D: SamePadding needs a stride of 1":                        func() { nn.NewConv2D(1, 1, 3, nn.SamePadding(), nn.Stride(2)) },
		"NewConv2D: 9 is not a PadMode":                                     func() { nn.NewConv2D(1, 1, 3, nn.PaddingMode(9)) },
		"NewConvTranspose2D: OutputPadding [2] must be below":               func() { nn.NewConvTranspose2D(1, 1, 3, nn.Stride(2), nn.OutputPadding(2)) },
		"NewConvTranspose1D: the option PaddingMode":                        func() { nn.NewConvTranspose1D(1, 1, 3, nn.PaddingMode(tensor.PadReflect)) },
		"NewMaxPool2D: Padding [2 2] is more than half":                     func() { nn.NewMaxPool2D(3, nn.Padding(2)) },
		"NewAvgPool1D: the kernel size":                                     func() { nn.NewAvgPool1D(0) },
		"NewAdaptiveAvgPool2D: the output size":                             func() { nn.NewAdaptiveAvgPool2D(1, 0) },
		"NewBatchNorm: the number of features must be positive":             func() { nn.NewBatchNorm(0) },
		"NewBatchNorm: Momentum must be in [0, 1]":                          func() { nn.NewBatchNorm(1, nn.Momentum(math.NaN())) },
		"NewBatchNorm: Epsilon must be finite and not negative":             func() { nn.NewBatchNorm(1, nn.Epsilon(-1)) },
		"NewGroupNorm: 4 groups do not divide 6 channels":                   func() { nn.NewGroupNorm(4, 6) },
		"NewBasicBlock: Stride takes":                                       func() { nn.NewBasicBlock(1, 1, nn.Stride(0)) },
		"NewBottleneck: the 6 output channels are not a multiple of 4":      func() { nn.NewBottleneck(4, 6) },
		"NewDropout: the rate must be in [0, 1]":                            func() { nn.NewDropout(1.5) },
		"Convolve: the weight must have rank 3, 4 or 5":                     func() { nn.Convolve(tensor.Zeros(1, 1, 3), tensor.Zeros(3), nil) },
		"Convolve: the bias must have one value for each":                   func() { nn.Convolve(tensor.Zeros(1, 3), tensor.Zeros(2, 1, 1), tensor.Zeros(1)) },
		"InitXavierUniform: a weight needs at least two dims":               func() { nn.InitXavierUniform(vector, 1) },
		"InitKaimingNormal: the gain must be finite":                        func() { nn.InitKaimingNormal(matrix, math.NaN(), nn.FanIn) },
		"InitKaimingUniform: the fan must be":                               func() { nn.InitKaimingUniform(matrix, 1, 2) },
		"InitUniform: the low bound 1 is above":                             func() { nn.InitUniform(matrix, 1, 0) },
		"InitNormal: the deviation must not be negative":                    func() { nn.InitNormal(matrix, 0, -1) },
		"InitNormal: the arguments must be finite":                          func() { nn.InitNormal(matrix, math.Inf(1), 1) },
		"InitTruncatedNormal: [50, 51] is too many deviations":              func() { nn.InitTruncatedNormal(matrix, 0, 1, 50, 51) },
		"the parameter is nil":                                              func() { nn.InitConstant(nil, 0) },
	} {
		refused(t, build, message)
	}
	require.Equal(t, []float64{0, 0, 0, 0}, values(matrix.Value()))
}

func TestLayersRefuseBadInputs(t *testing.T) {
	swapped := nn.NewBatchNorm(2)
	swapped.Bias = nn.NewParameter(tensor.Zeros(1))
	for message, c := range map[string]struct {
		layer nn.Module
		shape []int
	}{
		"Linear: the input's last dim must have the 3 features":       {nn.Sequential{nn.NewLinear(3, 1), nn.ReLU{}}, []int{1, 2}},
		"Conv1D: the input must be [batch, channels, length]":         {nn.NewConv1D(1, 1, 1), []int{1, 1, 1, 1}},
		"Conv2D: the input must be [batch, channels, height, width]":  {nn.NewConv2D(1, 1, 1), []int{4, 4}},
		"Conv2D: the input has 2 channels, and the weight takes 3":    {nn.Sequential{nn.NewConv2D(3, 1, 1), nn.ReLU{}, nn.NewMaxPool2D(1)}, []int{1, 2, 4, 4}},
		"Conv2D: the kernel is larger than the padded input":          {nn.NewConv2D(1, 1, 3, nn.Dilation(2)), []int{1, 1, 4, 9}},
		"Conv2D: stride [1 1] and dilation [1 1] must be in":          {nn.NewConv2D(1, 1, 3, nn.Padding(math.MaxInt32)), []int{1, 1, 4, 4}},
		"ConvTranspose2D: the output would be empty":                  {nn.NewConvTranspose2D(1, 1, 1, nn.Padding(1)), []int{1, 1, 2, 2}},
		"MaxPool2D: the window [3 3] is larger than the padded input": {nn.NewMaxPool2D(3), []int{1, 1, 2, 5}},
		"AdaptiveMaxPool1D: the input has no":                         {nn.NewAdaptiveMaxPool1D(2), []int{1, 1, 0}},
		"BatchNorm: the input must be [batch, 2, ...]":                {nn.NewBatchNorm(2), []int{2}},
		"BatchNorm: each parameter and statistic must have the shape": {swapped, []int{3, 2}},
		"GroupNorm: the input must be [batch, 2, ...]":                {nn.NewGroupNorm(1, 2), []int{2, 3}},
		"Residual: the body and the shortcut must give the same":      {nn.Residual{Body: nn.NewLinear(2, 1)}, []int{3, 2}},
		"Residual: a module is nil":                                   {nn.Residual{}, []int{1}},
		"Sequential: a module is nil":                                 {nn.Sequential{nn.ReLU{}, nil}, []int{1}},
		"Sequential: a module is a nil *nn.Linear":                    {nn.Sequential{(*nn.Linear)(nil), nn.ReLU{}}, []int{1}},
		"Flatten: the input has no batch dim":                         {nn.Flatten{}, nil},
		"make it with NewBatchNorm":                                   {&nn.BatchNorm{}, []int{1, 1}},
		"make it with its constructor":                                {&nn.Conv2D{}, []int{1, 1, 1}},
	} {
		_, err := nn.Predict(c.layer, tensor.Zeros(c.shape...))
		require.ErrorContains(t, err, message)
	}
}

func TestLossesRefuseBadInputs(t *testing.T) {
	x, labels := tensor.Zeros(2, 3), tensor.FromSlice([]int{0, 3})
	for _, loss := range []lossFunc{nn.MSE, nn.L1, nn.Huber, nn.BCEWithLogits, nn.KL} {
		refused(t, func() { loss(tensor.Zeros(2, 1), tensor.Zeros(2)) }, "must have the same shape", "[2 1]")
		refused(t, func() { loss(x, nil) }, "nil")
	}
	for message, call := range map[string]func(){
		"MSE: the option IgnoreIndex does not apply":           func() { nn.MSE(x, x, nn.IgnoreIndex(0)) },
		"L1: the option ReduceBatchMean does not apply":        func() { nn.L1(x, x, nn.ReduceBatchMean()) },
		"Huber: HuberDelta must be positive":                   func() { nn.Huber(x, x, nn.HuberDelta(0)) },
		"BCEWithLogits: PositiveWeights does not broadcast":    func() { nn.BCEWithLogits(x, x, nn.PositiveWeights(tensor.Ones(2))) },
		"BCEWithLogits: TermWeights does not broadcast":        func() { nn.BCEWithLogits(x, x, nn.TermWeights(tensor.Ones(2, 2, 3))) },
		"CrossEntropy: label 3, at position 1, is out of":      func() { nn.CrossEntropy(x, labels) },
		"CrossEntropy: the labels must have the shape [2]":     func() { nn.CrossEntropy(x, labels.Unsqueeze(1)) },
		"CrossEntropy: a float32 target holds probabilities":   func() { nn.CrossEntropy(x, tensor.Zeros(2)) },
		"CrossEntropy: LabelSmoothing must be in [0, 1]":       func() { nn.CrossEntropy(x, labels, nn.LabelSmoothing(2)) },
		"CrossEntropy: ClassWeights needs one weight for each": func() { nn.CrossEntropy(x, labels, nn.ClassWeights(tensor.Ones(2))) },
		"CrossEntropy: the scores have no classes":             func() { nn.CrossEntropy(tensor.Zeros(2, 0), labels) },
		"NLL: the scores must be floats and the labels":        func() { nn.NLL(x, tensor.Zeros(2)) },
	} {
		refused(t, call, message)
	}
}
