package nn_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/check/parity"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

func TestVolumeLayersMatchPyTorch(t *testing.T) {
	oblong := func(opts ...nn.Option) []nn.Option {
		return append(opts, nn.KernelDepth(3), nn.KernelWidth(1), nn.Stride(2, 1, 2))
	}
	parity.Run(t, "volume", map[string]parity.Case{
		"conv3d":           {Model: nn.NewConv3D(2, 3, 2)},
		"conv3d_oblong":    {Model: nn.NewConv3D(4, 2, 2, oblong(nn.Padding(2, 0, 1), nn.Dilation(1, 2, 1), nn.Groups(2), nn.NoBias())...)},
		"conv3d_same":      {Model: nn.NewConv3D(1, 2, 2, nn.SamePadding())},
		"conv3d_reflect":   {Model: nn.NewConv3D(1, 1, 3, nn.Padding(1), nn.PaddingMode(tensor.PadReflect))},
		"conv_transpose3d": {Model: nn.NewConvTranspose3D(2, 2, 2, nn.Stride(2))},
		"conv_transpose3d_oblong": {Model: nn.NewConvTranspose3D(2, 4, 1,
			nn.KernelDepth(3), nn.KernelWidth(2), nn.Padding(1, 0, 0), nn.OutputPadding(2, 0, 0), nn.Groups(2), nn.Dilation(3, 1, 1))},
		"max_pool3d":          {Model: nn.NewMaxPool3D(2)},
		"max_pool3d_oblong":   {Model: nn.NewMaxPool3D(2, oblong(nn.Padding(1, 1, 0), nn.Dilation(2, 1, 1), nn.CeilMode())...)},
		"avg_pool3d":          {Model: nn.NewAvgPool3D(3, nn.Stride(2), nn.Padding(1), nn.CeilMode())},
		"avg_pool3d_real":     {Model: nn.NewAvgPool3D(3, nn.Stride(2), nn.Padding(1), nn.CeilMode(), nn.ExcludePadding())},
		"adaptive_avg_pool3d": {Model: nn.NewAdaptiveAvgPool3D(3, 1, 2)},
		"adaptive_max_pool3d": {Model: nn.NewAdaptiveMaxPool3D(3, 1, 2)},
	})
}

func TestTheFirstOfEqualMaximaInAVolumeGetsTheGradient(t *testing.T) {
	_, byInput, _, err := trainOnce(nn.NewMaxPool3D(2), f64([]float64{0, 0, 0, 1, 1, 0, 1, 0}, 1, 2, 2, 2), nil)
	require.NoError(t, err)
	assert.Equal(t, []float64{0, 0, 0, 1, 0, 0, 0, 0}, values(byInput))
}

func TestVolumeLayersRefuseMisuse(t *testing.T) {
	refused(t, func() { nn.NewConv3D(1, 1, 3, nn.Stride(1, 2)) }, "NewConv3D", "Stride takes one number, or three")
	refused(t, func() { nn.NewMaxPool3D(2, nn.KernelDepth(0)) }, "NewMaxPool3D", "kernel size")
	refused(t, func() { nn.NewConv2D(1, 1, 3, nn.KernelDepth(2)) }, "KernelDepth does not apply")
	for cause, m := range map[string]nn.Module{
		"Conv3D: the input has 2 channels, and the weight takes 3": nn.NewConv3D(3, 1, 1),
		"Conv3D: the kernel is larger":                             nn.NewConv3D(2, 1, 3),
		"ConvTranspose3D: the output would be empty":               nn.NewConvTranspose3D(2, 1, 1, nn.Padding(1, 0, 0)),
		"MaxPool3D along the depth":                                nn.NewMaxPool3D(3),
		"make it with its constructor":                             new(nn.Conv3D),
	} {
		_, err := nn.Predict(m, tensor.Zeros(1, 2, 2, 4, 4))
		require.ErrorContains(t, err, cause)
	}
	_, err := nn.Predict(nn.NewAvgPool3D(2), tensor.Zeros(2, 4, 4))
	require.ErrorContains(t, err, "[batch, channels, depth, height, width]")
}
