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
	if backend := kernel.Of(x.Place()); x.Size() == 0 || !backend.Has(kernel.BatchNorm{}.Name()) {
		y, mean, variance = b.compose(x)
		return Cast(y, dtype), mean.Constant(), variance.Constant()
	}
	op := batchNormOp{kernel.BatchNorm{Epsilon: b.Epsilon, ReLU: b.ReLU}, b.Mean == nil}
	if op.ownMoments {
		mean, variance = channelMoments(x.Constant())
	} else {
		mean, variance = Cast(b.Mean, ComputeType(b.Mean.DType())), Cast(b.Variance, ComputeType(b.Variance.DType()))
	}
	in := append(make([]value, 0, 6), x, mean, variance, channelVector(b.Weight, x, 1), channelVector(b.Bias, x, 0))
	if b.Addend != nil {
		in = append(in, Cast(b.Addend, x.DType()))
	}
	if y = engine.ApplyMulti(op, in...)[0]; b.ReLU {
		y = rectified(y)
	}
	return Cast(y, dtype), mean, variance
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

func channelMoments(x value) (mean, variance value) {
	f := engine.Enter("BatchNorm", x)
	out := kernel.Out{f.New(raw.Float64, x.Shape()[1]), f.New(raw.Float64, x.Shape()[1])}
	kernel.Run(kernel.ChannelMoments{}, kernel.Args{In: kernel.In{x.Raw()}, Out: out})
	return f.Result(out[0]), f.Result(out[1])
}

// batchNormOp takes kernel.BatchNorm's inputs. Its rules leave the ReLU to rectified.
type batchNormOp struct {
	kernel.BatchNorm
	ownMoments bool // the mean and the variance are those of x, so derivatives pass through them
}

func (op batchNormOp) JVP(n node, t []value) []value { return engine.Transpose(op, n, t) }

func (op batchNormOp) Forward(in []value) []value {
	f, shape := engine.Enter(op.Name(), in...), in[0].Shape()
	return []value{f.Result(engine.Compute(op.BatchNorm, f.NewStrided(in[0].DType(), shape, raw.ChannelsInnermost(shape)), in...))}
}

func (op batchNormOp) VJP(n node, cotangents []value, needed []bool) []value {
	g, x, variance, weight := cotangents[0], n.In[0], n.In[2], n.In[3]
	grads := []value{5: g}[:len(n.In)]
	if engine.Tracked(g) || engine.Tracked(n.In...) {
		grads[0], grads[3], grads[4] = op.composeGrads(n, g)
		return grads
	}
	if op.ownMoments || needed[3] || needed[4] {
		f := engine.Enter(op.Name(), g, x, n.In[1], variance, weight)
		out := kernel.Out{f.New(x.DType(), weight.Size()), f.New(x.DType(), weight.Size())}
		if op.ownMoments && needed[0] {
			out[2] = f.NewStrided(x.DType(), x.Shape(), raw.ChannelsInnermost(x.Shape()))
		}
		kernel.Run(kernel.BatchNormGrad{Epsilon: op.Epsilon}, kernel.Args{In: kernel.In{x.Raw(), n.In[1].Raw(), variance.Raw(), weight.Raw(), g.Raw()}, Out: out})
		if grads[3], grads[4] = f.Result(out[0]), f.Result(out[1]); out[2] != nil {
			grads[0] = f.Result(out[2])
		}
	}
	if !op.ownMoments && needed[0] {
		grads[0] = Mul(g, Mul(inverseDeviation(variance, x, op.Epsilon), alongChannels(weight, x)))
	}
	return grads
}

func (op batchNormOp) composeGrads(n node, g value) (byInput, byWeight, byBias value) {
	x, variance := n.In[0], n.In[2]
	var centred value
	if op.ownMoments {
		centred, _, variance = centreChannels(x)
	} else {
		centred = Sub(x, alongChannels(Cast(n.In[1], x.DType()), x))
	}
	inverse := inverseDeviation(variance, x, op.Epsilon)
	normalised := Mul(centred, inverse)
	byWeight, byBias = Sum(Mul(g, normalised), perChannel(x)), Sum(g, perChannel(x))
	if op.ownMoments {
		fitted := Add(Mul(normalised, alongChannels(byWeight, x)), alongChannels(byBias, x))
		g = Sub(g, MapScalar(scalar.Div, fitted, float64(perChannel(x).Count(x))))
	}
	return Mul(g, Mul(inverse, alongChannels(n.In[3], x))), byWeight, byBias
}
