package nn_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/adjoint-go/adjoint/internal/check/parity"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

func ExampleInterpolate() {
	x := tensor.FromSlice([]float32{0, 4, 8})
	fmt.Println(tensor.Values[float32](nn.Interpolate(x, nn.InterpolateLinear, []int{6})))
	fmt.Println(tensor.Values[float32](nn.Interpolate(x, nn.InterpolateLinear, []int{5}, nn.AlignCorners())))
	// Output:
	// [0 1 3 5 7 8]
	// [0 2 4 6 8]
}

func TestUpsampleMatchesPyTorch(t *testing.T) {
	parity.Run(t, "resize", map[string]parity.Case{
		"nearest":           {Model: nn.NewUpsample(2, nn.InterpolateNearest)},
		"nearest_fraction":  {Model: nn.NewUpsample(1.7, nn.InterpolateNearest)},
		"nearest_exact":     {Model: nn.NewUpsample(0.7, nn.InterpolateNearestExact)},
		"bilinear":          {Model: nn.NewUpsample(1.6, nn.InterpolateLinear)},
		"trilinear_corners": {Model: nn.NewUpsample(1.5, nn.InterpolateLinear, nn.AlignCorners())},
		"bicubic":           {Model: nn.NewUpsample(1.3, nn.InterpolateCubic)},
		"bicubic_antialias": {Model: nn.NewUpsample(0.3, nn.InterpolateCubic, nn.Antialias())},
		"area":              {Model: nn.NewUpsample(0.6, nn.InterpolateArea)},
	})
}

func TestNearestKeepsLabelsAndOtherModesMakeFloats(t *testing.T) {
	labels := tensor.FromSlice([]int64{1<<60 + 1, 7})
	assert.Equal(t, []int64{1<<60 + 1, 1<<60 + 1, 7}, tensor.Values[int64](nn.Interpolate(labels, nn.InterpolateNearest, []int{3})))
	assert.Equal(t, tensor.Float32, nn.Interpolate(labels, nn.InterpolateLinear, []int{2}).DType())
}

func TestAnInfinityReachesOnlyItsNeighbours(t *testing.T) {
	inf := math.Inf(1)
	y := nn.Interpolate(f64([]float64{1, inf, 3}), nn.InterpolateLinear, []int{5}, nn.AlignCorners())
	assert.Equal(t, []float64{1, inf, inf, inf, 3}, values(y))
}

func TestInterpolationRefusesBadArguments(t *testing.T) {
	x := tensor.Zeros(1, 1, 2)
	upsample := func(factor float64, x *tensor.Tensor) func() {
		return func() { panicOn(nn.Predict(nn.NewUpsample(factor, nn.InterpolateLinear), x)) }
	}
	for message, f := range map[string]func(){
		"Interpolate: the size must have a positive number": func() { nn.Interpolate(x, nn.InterpolateLinear, []int{0}) },
		"Interpolate: 9 is not an Interpolation":            func() { nn.Interpolate(x, 9, []int{1}) },
		"Antialias applies only to linear and cubic":        func() { nn.Interpolate(x, nn.InterpolateNearest, []int{1}, nn.Antialias()) },
		"Interpolate: dim 0 is empty":                       func() { nn.Interpolate(tensor.Zeros(0), nn.InterpolateLinear, []int{1}) },
		"overflows":                                         func() { nn.Interpolate(x, nn.InterpolateLinear, []int{math.MaxInt, 2}) },
		"NewUpsample: the factor must be positive":          upsample(math.NaN(), x),
		"Upsample: the factor 0.1 gives dim 2 the size 0":   upsample(0.1, x),
		"Upsample: the input must be [batch, channels":      upsample(2, tensor.Zeros(2, 2)),
	} {
		refused(t, f, message)
	}
}

func panicOn(_ *tensor.Tensor, err error) {
	if err != nil {
		panic(err)
	}
}
