package nn_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

// lossAndGrad returns the sum of a loss, and its gradient in the prediction.
func lossAndGrad(loss lossFunc, prediction, target *tensor.Tensor, opts ...nn.LossOption) (float64, []float64) {
	y, grads := autodiff.ValueAndGrad(func(in ...*tensor.Tensor) *tensor.Tensor { return loss(in[0], target, opts...).Sum() }, prediction)
	return y.Item(), values(grads[0])
}

func TestAnIgnoredRowCountsForNothingWhateverItHolds(t *testing.T) {
	inEachSpec(t, func(t *testing.T, spec tensor.Spec) {
		labels := tensor.FromSlice([]int{0, -100}).To(tensor.Spec{Backend: spec.Backend})
		for _, v := range []float64{math.Inf(-1), math.Inf(1), math.NaN(), 3} {
			logits := f64([]float64{0, 0, v, v}, 2, 2).To(spec)
			for slope, opts := range map[float64][][]nn.LossOption{
				0.5:  {nil, {nn.ReduceSum()}, {nn.ReduceNone()}, {nn.ClassWeights(spec.Full(3, 2))}},
				0.25: {{nn.LabelSmoothing(0.5)}},
			} {
				for _, opts := range opts {
					loss, grad := lossAndGrad(nn.CrossEntropy, logits, labels, opts...)
					assert.InDelta(t, math.Ln2, loss, 1e-7)
					assert.InDeltaSlice(t, []float64{-slope, slope, 0, 0}, grad, 1e-7, "ignoring %v", v)
				}
			}
			loss, grad := lossAndGrad(nn.NLL, logits, labels)
			assert.Equal(t, []float64{0, -1, 0, 0, 0}, append([]float64{loss}, grad...))
		}
	})
}

func TestALossOverNothingIsZero(t *testing.T) {
	logits := f64([]float64{1, 2}, 1, 2)
	for _, c := range []struct {
		label int
		opts  []nn.LossOption
	}{
		{-100, nil},
		{1, []nn.LossOption{nn.IgnoreIndex(1), nn.LabelSmoothing(0.1)}},
		{-100, []nn.LossOption{nn.ClassWeights(tensor.Ones(2))}},
		{0, []nn.LossOption{nn.ClassWeights(f64([]float64{0, 1}))}},
	} {
		loss, grad := lossAndGrad(nn.CrossEntropy, logits, tensor.FromSlice([]int{c.label}), c.opts...)
		assert.Equal(t, []float64{0, 0, 0}, append([]float64{loss}, grad...))
	}
	for _, loss := range []lossFunc{nn.MSE, nn.L1, nn.Huber, nn.BCEWithLogits, nn.KL, nn.CrossEntropy} {
		value, _ := lossAndGrad(loss, tensor.Zeros(0, 2), tensor.Zeros(0, 2))
		assert.Zero(t, value)
	}
	assert.Zero(t, nn.KL(tensor.Zeros(0, 2), tensor.Zeros(0, 2), nn.ReduceBatchMean()).Item())
	assert.Zero(t, nn.CrossEntropy(tensor.Zeros(0, 2), tensor.FromSlice([]int{})).Item())
}

func TestLossesAtExtremes(t *testing.T) {
	inf, tail := math.Inf(1), math.Exp(-50)
	for name, c := range map[string]struct {
		loss               lossFunc
		prediction, target []float64
		opts               []nn.LossOption
		want               float64
		grad               []float64
	}{
		"sure and right":        {nn.BCEWithLogits, []float64{50, -50}, []float64{1, 0}, nil, 2 * tail, []float64{-tail, tail}},
		"infinitely sure":       {nn.BCEWithLogits, []float64{inf, -inf}, []float64{1, 0}, nil, 0, []float64{0, 0}},
		"sure and wrong":        {nn.BCEWithLogits, []float64{1000, -1000}, []float64{0, 1}, nil, 2000, []float64{1, -1}},
		"a term of weight 0":    {nn.BCEWithLogits, []float64{inf, 0}, []float64{0, 1}, []nn.LossOption{nn.TermWeights(f64([]float64{0, 1}))}, math.Ln2, []float64{0, -0.5}},
		"a masked soft class":   {nn.CrossEntropy, []float64{0, 0, -inf}, []float64{1, 0, 0}, nil, math.Ln2, []float64{-0.5, 0.5, 0}},
		"an impossible class":   {nn.KL, []float64{-math.Ln2, -inf}, []float64{1, 0}, nil, math.Ln2, []float64{-1, 0}},
		"the same, as logs":     {nn.KL, []float64{-math.Ln2, -inf}, []float64{0, -inf}, []nn.LossOption{nn.LogTarget()}, math.Ln2, []float64{-1, 0}},
		"a square out of range": {nn.Huber, []float64{1e200, 1}, []float64{0, 0}, nil, 1e200, []float64{1, 1}},
		"no difference":         {nn.L1, []float64{2, 3}, []float64{2, 5}, nil, 2, []float64{0, -1}},
	} {
		loss, grad := lossAndGrad(c.loss, f64(c.prediction), f64(c.target), append(c.opts, nn.ReduceSum())...)
		for i, want := range append(c.grad, c.want) {
			assert.InDelta(t, want, append(grad, loss)[i], 1e-15*math.Abs(want), name)
		}
	}
}

func TestLossesTakeTargetsOfAnyDType(t *testing.T) {
	logits := tensor.FromSlice([]float32{0, 0})
	for _, target := range []*tensor.Tensor{tensor.FromSlice([]bool{true, false}), tensor.FromSlice([]uint8{1, 0})} {
		assert.InDelta(t, math.Ln2, nn.BCEWithLogits(logits, target).Item(), 1e-7)
		assert.Equal(t, 0.5, nn.L1(logits, target).Item())
	}
	assert.Equal(t, 4.0, nn.MSE(tensor.FromSlice([]uint8{1}), tensor.FromSlice([]uint8{3})).Item(), "bytes must not wrap")
}

func TestTheMeanOfAHalfFloatLossDoesNotOverflow(t *testing.T) {
	half := tensor.Spec{DType: tensor.Float16}
	assert.Equal(t, 16384.0, nn.MSE(f64([]float64{256, 0, 0, 0}).To(half), half.Zeros(4)).Item())
	labels := tensor.Concat(0, tensor.RandInt(0, 1, 1000), tensor.FromSlice([]int{-100}))
	assert.Equal(t, 128.0, nn.NLL(half.Full(-128, 1001, 1), labels).Item())
	assert.Equal(t, tensor.Float16, nn.CrossEntropy(half.Zeros(1001, 2), labels).DType())
}

func TestAGradientThroughAZeroTarget(t *testing.T) {
	type T = *tensor.Tensor
	inEachSpec(t, func(t *testing.T, spec tensor.Spec) {
		for _, low := range []float64{-100, -200, -1000, math.Inf(-1)} {
			z, uniform := f64([]float64{0, 1, low}).To(spec), spec.Full(-math.Log(3), 3)
			masked := f64([]float64{0, 0, math.Inf(-1)}).To(spec)
			const kl, slope = 0.51640917977989174, 0.19661193324148185
			for name, c := range map[string]struct {
				loss  func(z T) T
				value float64
				grad  []float64
			}{
				"KL":         {func(z T) T { return nn.KL(uniform, z.Softmax(0), nn.ReduceSum()) }, kl, []float64{-slope, slope, 0}},
				"log target": {func(z T) T { return nn.KL(uniform, z.LogSoftmax(0), nn.ReduceSum(), nn.LogTarget()) }, kl, []float64{-slope, slope, 0}},
				"both masked": {
					func(z T) T { return nn.KL(masked.LogSoftmax(0), z.Softmax(0), nn.ReduceSum()) },
					kl - math.Log(1.5), []float64{-slope, slope, 0},
				},
				"CrossEntropy": {func(z T) T { return nn.CrossEntropy(masked, z.Softmax(0)) }, math.Ln2, []float64{0, 0, 0}},
				"BCEWithLogits": {
					func(z T) T { return nn.BCEWithLogits(masked, z.Sigmoid(), nn.ReduceSum()) }, 2 * math.Ln2, []float64{0, 0, 0},
				},
			} {
				if low > -1000 && name != "KL" && name != "log target" { // a target above 0 makes these infinite
					continue
				}
				y, grads := autodiff.ValueAndGrad(func(z ...T) T { return c.loss(z[0]) }, z)
				assert.InDelta(t, c.value, y.Item(), 1e-6, name)
				assert.InDeltaSlice(t, c.grad, values(grads[0]), 1e-6, "%s at %v", name, low)
				_, tangent := autodiff.JVP(c.loss, z, f64([]float64{0, 1, 1}).To(spec))
				assert.InDelta(t, c.grad[1], tangent.Item(), 1e-6, "%s at %v", name, low)
				if low < -100 {
					assert.Equal(t, 1.0, autodiff.Hessian(c.loss)(z).IsFinite().All().Item(), "%s at %v", name, low)
				}
			}
		}
	})
}
