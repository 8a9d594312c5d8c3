package nn_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/internal/check/parity"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

// spoiled fills the padding of x [batch, steps, features] with NaN.
func spoiled(x, lengths *tensor.Tensor) *tensor.Tensor {
	steps := lengths.Spec().Arange(0, float64(x.Dim(1)), 1)
	return x.MaskedFill(steps.Ge(lengths.Unsqueeze(1)).Unsqueeze(2), math.NaN())
}

func paddedCase[M interface {
	RunPadded(p *nn.Pass, x, lengths, state *tensor.Tensor) (y, lastState *tensor.Tensor)
}](model M) parity.Case {
	return sequenceCase(model, func(m M, p *nn.Pass, in tensorList) tensorList {
		y, state := m.RunPadded(p, spoiled(in[0], in[1]), in[1], append(in[2:len(in):len(in)], nil)[0])
		return tensorList{y, state}
	})
}

func TestPaddedSequencesMatchPyTorchWhateverThePaddingHolds(t *testing.T) {
	stack := func(opts ...nn.Option) []nn.Option { return append(opts, nn.Layers(2), nn.Bidirectional()) }
	ctc := func(opts ...nn.LossOption) parity.Case {
		return parity.Function(func(in tensorList) *tensor.Tensor {
			return nn.CTC(spoiled(in[0].LogSoftmax(-1), in[2]), in[1], in[2], in[3], opts...)
		})
	}
	parity.Run(t, "padded", map[string]parity.Case{
		"rnn_padded":         paddedCase(nn.NewRNN(3, 2, stack()...)),
		"rnn_relu_padded":    paddedCase(nn.NewRNN(3, 2, stack(nn.Activation(nn.ReLU{}))...)),
		"gru_padded":         paddedCase(nn.NewGRU(3, 2, stack()...)),
		"gru_padded_no_bias": paddedCase(nn.NewGRU(3, 2, stack(nn.NoBias())...)),
		"lstm_padded": sequenceCase(nn.NewLSTM(3, 2, stack()...), func(m *nn.LSTM, p *nn.Pass, in tensorList) tensorList {
			y, state, memory := m.RunPadded(p, spoiled(in[0], in[1]), in[1], in[2], in[3])
			return tensorList{y, state, memory}
		}),
		"ctc":            ctc(),
		"ctc_last_blank": ctc(nn.Blank(3), nn.ReduceSum()),
		"ctc_impossible": ctc(nn.ZeroInfinity(), nn.ReduceNone()),
	})
}

func TestAnEmptySequenceKeepsItsState(t *testing.T) {
	inEachSpec(t, func(t *testing.T, spec tensor.Spec) {
		gru, first := nn.NewGRU(2, 3, nn.Bidirectional(), nn.WithSpec(spec)), spec.Randn(2, 3)
		last, err := nn.Evaluate(func(p *nn.Pass) *tensor.Tensor {
			y, last := gru.RunPadded(p, spec.Full(math.NaN(), 4, 2), tensor.FromSlice([]int32{0}), first)
			assert.Equal(t, make([]float64, 4*6), values(y))
			return last
		})
		require.NoError(t, err)
		assert.Equal(t, values(first), values(last))
	})
}

func TestWrongLengthsAreRefused(t *testing.T) {
	lstm := nn.NewLSTM(1, 1)
	for cause, lengths := range map[string]*tensor.Tensor{
		"that of sequence 1 is 4":  tensor.FromSlice([]int64{3, 4}),
		"that of sequence 0 is -1": tensor.FromSlice([]int64{-1, 2}),
		"a vector of 2 integers":   tensor.FromSlice([]int64{3}),
		"one for each sequence":    tensor.Ones(2),
	} {
		_, err := nn.Evaluate(func(p *nn.Pass) *tensor.Tensor {
			y, _, _ := lstm.RunPadded(p, tensor.Zeros(2, 3, 1), lengths, nil, nil)
			return y
		})
		require.ErrorContains(t, err, cause)
		refused(t, func() { nn.CTC(tensor.Zeros(2, 3, 2), tensor.FromSlice([]int64{1, 1}, 2, 1), lengths, nil) }, "CTC", cause)
	}
	x := tensor.Zeros(1, 3, 2)
	refused(t, func() { nn.CTC(x, tensor.FromSlice([]int64{1, 0}, 1, 2), nil, nil) }, "label 1 of sequence 0 is the blank")
	refused(t, func() { nn.CTC(x, tensor.FromSlice([]int64{2}, 1, 1), nil, nil) }, "CTC", "out of range [0, 2)")
	refused(t, func() { nn.CTC(x, tensor.FromSlice([]int64{1}, 1, 1), nil, nil, nn.Blank(2)) }, "not among the 2 classes")
	refused(t, func() { nn.CTC(x, tensor.FromSlice([]int64{1, 1, 1}, 3, 1), nil, nil) }, "[batch, steps, classes]")
}

func TestCTCAtItsEdges(t *testing.T) {
	inEachSpec(t, func(t *testing.T, spec tensor.Spec) {
		integers := func(v []int64, shape ...int) *tensor.Tensor {
			return tensor.FromSlice(v, shape...).To(tensor.Spec{Backend: spec.Backend, DType: tensor.Int64})
		}
		run := func(probabilities []float64, labels []int64, counts *tensor.Tensor) (float64, []float64) {
			loss, grads := autodiff.ValueAndGrad(func(x ...*tensor.Tensor) *tensor.Tensor {
				return nn.CTC(x[0], integers(labels, 1, len(labels)), nil, counts, nn.ReduceSum())
			}, f64(probabilities, 1, len(probabilities)/2, 2).To(spec).Log())
			return values(loss)[0], values(grads[0])
		}
		// A certain label in the first step leaves two paths, and the labels' padding is not a class.
		loss, gradient := run([]float64{0, 1, 0.25, 0.5}, []int64{1, -100}, integers([]int64{1}))
		assert.InDelta(t, -math.Log(0.75), loss, 1e-6)
		assert.InDeltaSlice(t, []float64{0, -1, -1.0 / 3, -2.0 / 3}, gradient, 1e-6)

		loss, gradient = run([]float64{0.5, 0.5, 0.5, 0.5}, []int64{1, 1}, nil)
		assert.Equal(t, math.Inf(1), loss, "a repeat needs a blank between")
		assert.Equal(t, make([]float64, 4), gradient)

		loss, _ = run([]float64{0.5, 0.5, 0.25, 0.5}, []int64{}, nil)
		assert.InDelta(t, math.Log(8), loss, 1e-6)
		loss, _ = run([]float64{}, []int64{}, nil)
		assert.Zero(t, loss)
		loss, _ = run([]float64{math.NaN(), 0.5, 0.25, 0.5, 0.5, 0.5}, []int64{1}, nil)
		assert.True(t, math.IsNaN(loss))
	})
}

// With equal probabilities the loss counts the paths: C(steps + labels, 2·labels) where no label repeats.
func TestCTCOfALongSequenceDoesNotUnderflow(t *testing.T) {
	const steps, count = 1500, 100
	labels := make([]int64, count)
	for i := range labels {
		labels[i] = int64(1 + i%2)
	}
	logFactorial := func(n float64) float64 { v, _ := math.Lgamma(n + 1); return v }
	want := steps*math.Log(3) - (logFactorial(steps+count) - logFactorial(2*count) - logFactorial(steps-count))
	loss, grads := autodiff.ValueAndGrad(func(x ...*tensor.Tensor) *tensor.Tensor {
		return nn.CTC(x[0], tensor.FromSlice(labels, 1, count), nil, nil, nn.ReduceSum())
	}, tensor.Spec{DType: tensor.Float64}.Full(-math.Log(3), 1, steps, 3))
	assert.InEpsilon(t, want, values(loss)[0], 1e-12)
	assert.InDelta(t, 0, values(grads[0].Sum(2).AddScalar(1).Abs().Max())[0], 1e-9, "every path passes through each step")
}
