package nn_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/internal/check/conformance"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

func TestConvolveByAKernelThatIsAView(t *testing.T) {
	inEachSpec(t, func(t *testing.T, spec tensor.Spec) {
		y, grads := autodiff.ValueAndGrad(func(in ...*tensor.Tensor) *tensor.Tensor {
			y := nn.Convolve(in[0], in[1].Narrow(1, 1, 2).Unsqueeze(2).Unsqueeze(3), nil)
			assert.Equal(t, []float64{32, 65}, values(y))
			return y.Sum()
		}, f64([]float64{1, 10}, 1, 2, 1, 1).To(spec), f64([]float64{1, 2, 3, 4, 5, 6}, 2, 3).To(spec))
		assert.Equal(t, 97.0, y.Item())
		assert.Equal(t, []float64{7, 9}, values(grads[0]))
		assert.Equal(t, []float64{0, 1, 10, 0, 1, 10}, values(grads[1]))
	})
}

func TestConvolutionsTakeAnyView(t *testing.T) {
	tensor.Seed(1)
	whole := func(shape ...int) *tensor.Tensor { return tensor.RandInt(-4, 5, shape...).Cast(tensor.Float32) }
	views := map[string]func(*tensor.Tensor) *tensor.Tensor{
		"strided":   conformance.Strided,
		"broadcast": func(x *tensor.Tensor) *tensor.Tensor { return x.Narrow(0, 1, 1).Expand(x.Shape()...) },
	}
	for name, view := range views {
		for _, convolve := range []func(x, weight, bias *tensor.Tensor, opts ...nn.Option) *tensor.Tensor{nn.Convolve, nn.ConvolveTransposed} {
			for _, groups := range []int{1, 2, 4} {
				for _, size := range []int{1, 3} {
					outcome := func(in ...*tensor.Tensor) []*tensor.Tensor {
						y, grads := autodiff.ValueAndGrad(func(in ...*tensor.Tensor) *tensor.Tensor {
							return conformance.Loss(convolve(in[0], in[1], in[2], nn.Groups(groups), nn.Stride(1, 2)))
						}, in...)
						return append(grads, y)
					}
					x, weight, bias := view(whole(2, 4, 3, 5)), view(whole(4, 4/groups, size, size)), view(whole(4))
					dense := func(t *tensor.Tensor) *tensor.Tensor {
						return tensor.FromSlice(tensor.Values[float32](t), t.Shape()...)
					}
					conformance.RequireClose(t, outcome(dense(x), dense(weight), dense(bias)), outcome(x, weight, bias), 1e-6, name, groups, size)
				}
			}
		}
	}
}

func TestPaddingGoesOnTheAxisThatWasNamed(t *testing.T) {
	image, taps := f64([]float64{1, 2, 3}, 1, 1, 1, 3), f64([]float64{1, 10, 100}, 1, 1, 1, 3)
	for mode, want := range map[tensor.PadMode][]float64{
		tensor.PadZeros: {210, 321, 32}, tensor.PadReflect: {212, 321, 232}, tensor.PadReplicate: {211, 321, 332}, tensor.PadCircular: {213, 321, 132},
	} {
		for _, padding := range [][2]nn.Option{{nn.Padding(0, 1), nn.Padding(1, 0)}, {nn.SamePadding(), nn.SamePadding()}} {
			layer := nn.NewConv2D(1, 1, 1, nn.KernelWidth(3), padding[0], nn.PaddingMode(mode), nn.NoBias())
			layer.Weight.Set(taps)
			across, err := nn.Predict(layer, image)
			require.NoError(t, err)
			assert.Equal(t, []int{1, 1, 1, 3}, across.Shape())
			assert.Equal(t, want, values(across), "mode %d", mode)

			down := nn.Convolve(image.Transpose(2, 3), taps.Transpose(2, 3), nil, padding[1], nn.PaddingMode(mode))
			assert.Equal(t, []int{1, 1, 3, 1}, down.Shape())
			assert.Equal(t, want, values(down), "mode %d", mode)
		}
		assert.Equal(t, want, values(nn.Convolve(image.Squeeze(2), taps.Squeeze(2), nil, nn.Padding(1), nn.PaddingMode(mode))), "mode %d", mode)
	}
}

func TestAStrideAboveTheKernelSizeLeavesGaps(t *testing.T) {
	inEachSpec(t, func(t *testing.T, spec tensor.Spec) {
		opts := []nn.Option{nn.Stride(2), nn.NoBias(), nn.WithSpec(spec)}
		check := func(m nn.Module, x, upstream *tensor.Tensor, wantOutput, wantGrad []float64) {
			t.Helper()
			for _, weight := range nn.Parameters(m) {
				nn.InitConstant(weight, 2)
			}
			y, byInput, _, err := trainOnce(m, x.To(spec), upstream)
			require.NoError(t, err)
			assert.Equal(t, wantOutput, values(y), "%T", m)
			assert.Equal(t, wantGrad, values(byInput), "%T", m)
		}
		three, two := f64([]float64{1, 10, 100}), f64([]float64{1, 10})
		check(nn.NewConvTranspose1D(1, 1, 1, opts...), tensor.Ones(1, 1, 2), three, []float64{2, 0, 2}, []float64{2, 200})
		check(nn.NewConvTranspose2D(1, 1, 1, opts...), tensor.Ones(1, 1, 1, 2), three, []float64{2, 0, 2}, []float64{2, 200})
		check(nn.NewConvTranspose2D(1, 1, 1, opts...), tensor.Ones(1, 1, 2, 1), three, []float64{2, 0, 2}, []float64{2, 200})

		four := f64([]float64{1, 2, 3, 4}, 1, 1, 4)
		check(nn.NewConv1D(1, 1, 1, opts...), four, two, []float64{2, 6}, []float64{2, 0, 20, 0})
		check(nn.NewMaxPool1D(1, nn.Stride(2)), four, two, []float64{1, 3}, []float64{1, 0, 10, 0})
		check(nn.NewAvgPool1D(1, nn.Stride(2), nn.CeilMode()), four, two, []float64{1, 3}, []float64{1, 0, 10, 0})
	})
}

func TestTheFirstOfEqualMaximaGetsTheGradient(t *testing.T) {
	for _, m := range []nn.Module{nn.NewMaxPool2D(2, nn.Stride(1)), nn.NewAdaptiveMaxPool2D(1, 2)} {
		_, byInput, _, err := trainOnce(m, f64([]float64{0, 5, 5, 5, 5, 5}, 1, 2, 3), nil)
		require.NoError(t, err)
		assert.Equal(t, []float64{0, 2, 0, 0, 0, 0}, values(byInput), "%T", m)
	}
}

func TestAnInfinityStaysInItsAdaptiveWindow(t *testing.T) {
	inf := math.Inf(1)
	y, err := nn.Predict(nn.NewAdaptiveAvgPool1D(3), f64([]float64{1, 3, 5, 7, inf}, 1, 5))
	require.NoError(t, err)
	assert.Equal(t, []float64{2, 5, inf}, values(y))
}

func TestLayersPassAnEmptyBatch(t *testing.T) {
	for _, m := range []nn.Module{
		nn.NewConv2D(2, 2, 3, nn.SamePadding(), nn.PaddingMode(tensor.PadReflect)), nn.NewConvTranspose2D(2, 2, 3, nn.Padding(1)),
		nn.NewMaxPool2D(1), nn.NewAvgPool2D(1), nn.NewAdaptiveAvgPool2D(3, 3), nn.NewAdaptiveMaxPool2D(3, 3),
		nn.NewBatchNorm(2), nn.NewBatchNorm(2, nn.NoRunningStatistics()), nn.NewGroupNorm(2, 2), nn.NewBasicBlock(2, 2), nn.NewDropout(0.5),
		nn.Sequential{nn.NewConv2D(2, 2, 1), nn.ReLU{}, nn.NewMaxPool2D(1), nn.NewLinear(3, 3), nn.ReLU{}, nn.Softmax{}},
	} {
		before := nn.State(m)
		y, byInput, grads, err := trainOnce(m, tensor.Zeros(0, 2, 3, 3), nil)
		require.NoError(t, err, "%T", m)
		assert.Equal(t, []int{0, 2, 3, 3}, y.Shape(), "%T", m)
		assert.Equal(t, []int{0, 2, 3, 3}, byInput.Shape(), "%T", m)
		for _, p := range nn.Parameters(m) {
			assert.Zero(t, grads.Of(p).Abs().Sum().Item(), "%T", m)
		}
		for name, after := range nn.State(m) {
			assert.Equal(t, values(before[name]), values(after), "%T %s", m, name)
		}
	}
}
