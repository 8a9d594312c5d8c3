package ops

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// BatchNorm normalises each channel of a tensor [batch, channels, ...]. The caller has checked the shapes.
type BatchNorm struct {
	Epsilon float64
	// Mean and Variance are constant vectors. Without them the input's own moments serve, and it must not be empty.
	Mean, Variance *engine.Value
	// Weight and Bias are optional vectors.
	Weight, Bias *engine.Value
	// Addend, optional and of the input's shape, is added to the result, before the optional ReLU.
	Addend *engine.Value
	ReLU   bool
}

// Apply returns the result, and as constants the mean and the biased variance that it used.
func (b BatchNorm) Apply(x value) (y, mean, variance value) {
	dtype := FloatType(x.DType())
	for _, v := range [...]value{b.Weight, b.Bias, b.Addend} {
		if v != nil {
			dtype = raw.Promote(dtype, v.DType())
		}
	}
	x = Cast(x, ComputeType(dtype))
	operands := slices.DeleteFunc([]value{x, b.Mean, b.Variance, b.Weight, b.Bias, b.Addend}, func(v value) bool { return v == nil })
	if !canFuse(kernel.BatchNorm{}.Name(), operands...) { // the composition finds its own moments
		y, mean, variance = b.compose(x)
		return Cast(y, dtype), mean.Constant(), variance.Constant()
	}
	op := batchNorm{kernel.BatchNorm{Epsilon: b.Epsilon, ReLU: b.ReLU}, b.Mean == nil}
	if op.ownMoments {
		moments := engine.ApplyConstants(make([]value, 0, 2), channelMomentsOp{}, x)
		mean, variance = moments[0], moments[1]
	} else {
		mean, variance = Cast(b.Mean, ComputeType(b.Mean.DType())), Cast(b.Variance, ComputeType(b.Variance.DType()))
	}
	in := append(make([]value, 0, 6), x, mean, variance, channelVector(b.Weight, x, 1), channelVector(b.Bias, x, 0))
	if b.Addend != nil {
		in = append(in, Cast(b.Addend, x.DType()))
	}
	return Cast(fuseOne(op, op.spec.Name(), in...), dtype), mean, variance
}

// compose is Apply in plain operations: the fallback, and the oracle of the kernels.
func (b BatchNorm) compose(x value) (y, mean, variance value) {
	if b.Mean == nil {
		y, mean, variance = centreChannels(x)
	} else {
		mean, variance = Cast(b.Mean, x.DType()), Cast(b.Variance, x.DType())
		y = Sub(x, alongChannels(mean, x))
	}
	y = Mul(y, inverseDeviation(variance, x, b.Epsilon))
	if b.Weight != nil {
		y = Mul(y, alongChannels(b.Weight, x))
	}
	if b.Bias != nil {
		y = Add(y, alongChannels(b.Bias, x))
	}
	if b.Addend != nil {
		y = Add(y, b.Addend)
	}
	if b.ReLU {
		y = Map(scalar.ReLU, y)
	}
	return y, mean, variance
}

// channelVector returns v in x's dtype, or for nil one number in every channel.
func channelVector(v, x value, absent float64) value {
	if v == nil {
		return engine.Filled(x, absent, x.Shape()[1])
	}
	return Cast(v, x.DType())
}

// alongChannels shapes a vector so that it broadcasts against x.
func alongChannels(v, x value) value {
	return Reshape(v, WithSize(slices.Repeat([]int{1}, x.Rank()-1), 0, v.Size())...)
}

func perChannel(x value) Reduction { return Reduction{Axes: (1<<x.Rank() - 1) &^ 0b10} }

func centreChannels(x value) (centred, mean, variance value) {
	mean = Mean(x, perChannel(x))
	centred = Sub(x, alongChannels(mean, x))
	return centred, mean, Mean(Map(scalar.Square, centred), perChannel(x))
}

func inverseDeviation(variance, x value, epsilon float64) value {
	return alongChannels(Cast(Map(scalar.Rsqrt, MapScalar(scalar.Add, variance, epsilon)), x.DType()), x)
}

type channelMomentsOp struct{}

func (channelMomentsOp) Name() string { return "BatchNorm" }

func (channelMomentsOp) Shape(out results, in []value) {
	out.New(raw.Float64, in[0].Shape()[1])
	out.New(raw.Float64, in[0].Shape()[1])
}

func (channelMomentsOp) Run(out, in tensors) { kernel.Call(kernel.ChannelMoments{}, out, in) }

// batchNorm takes kernel.BatchNorm's inputs.
type batchNorm struct {
	spec       kernel.BatchNorm
	ownMoments bool // the mean and the variance are those of x, so derivatives pass through them
}

func (batchNorm) Name() string { return "BatchNorm" }

func (op batchNorm) compose(in []value) []value {
	b := BatchNorm{Epsilon: op.spec.Epsilon, Weight: in[3], Bias: in[4], Addend: optional(in, 5), ReLU: op.spec.ReLU}
	if !op.ownMoments {
		b.Mean, b.Variance = in[1], in[2]
	}
	y, _, _ := b.compose(in[0])
	return []value{y}
}

func (batchNorm) Shape(out results, in []value) { declareChannelsInnermost(out, in[0]) }

func (op batchNorm) Run(out, in tensors) { kernel.Call(op.spec, out, in) }

func declareChannelsInnermost(out results, like value) {
	out.NewStrided(like.DType(), like.Shape(), raw.ChannelsInnermost(like.Shape()))
}

func (op batchNorm) gradients(n node, cotangents []value, needed []bool) []value {
	g, x, mean, variance, weight := cotangents[0], n.In[0], n.In[1], n.In[2], n.In[3]
	if op.spec.ReLU {
		g = throughReLU(g, n.Out[0])
	}
	gradients := []value{5: g}[:len(n.In)]
	if op.ownMoments || needed[3] || needed[4] {
		grad := batchNormGradOp{op.spec.Epsilon, op.ownMoments && needed[0]}
		found := engine.ApplyConstants(make([]value, 0, 3), grad, x, mean, variance, weight, g)
		gradients[3], gradients[4], gradients[0] = found[0], found[1], optional(found, 2)
	}
	if !op.ownMoments && needed[0] {
		gradients[0] = Mul(g, Mul(inverseDeviation(variance, x, op.spec.Epsilon), alongChannels(weight, x)))
	}
	return gradients
}

// batchNormGradOp is kernel.BatchNormGrad.
type batchNormGradOp struct {
	epsilon float64
	ofInput bool
}

func (batchNormGradOp) Name() string { return "BatchNorm" }

func (op batchNormGradOp) Shape(out results, in []value) {
	x := in[0]
	out.New(x.DType(), x.Shape()[1])
	out.New(x.DType(), x.Shape()[1])
	if op.ofInput {
		declareChannelsInnermost(out, x)
	}
}

func (op batchNormGradOp) Run(out, in tensors) {
	kernel.Call(kernel.BatchNormGrad{Epsilon: op.epsilon}, out, in)
}
