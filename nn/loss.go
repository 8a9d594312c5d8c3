package nn

import (
	"math"
	"slices"

	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

// LossOption configures a loss. A loss refuses one that does not apply to it.
type LossOption struct {
	name  string
	apply func(*lossSettings)
}

type reduction uint8

const (
	reduceMean reduction = iota
	reduceSum
	reduceNone
	reduceBatchMean
)

type lossSettings struct {
	op                           string
	dtype                        tensor.DType // of the result
	reduction                    reduction
	ignoreIndex                  int64
	smoothing                    float64
	classWeights                 *tensor.Tensor
	termWeights, positiveWeights *tensor.Tensor
	delta                        float64
	blank                        int
	zeroInfinity                 bool
	logTarget                    bool
}

// configureLoss applies the options of the loss op, which takes the reductions and those named.
func configureLoss(op string, opts []LossOption, takes ...string) lossSettings {
	defaults := lossSettings{op: op, ignoreIndex: -100, delta: 1}
	if len(opts) == 0 {
		return defaults
	}
	s := defaults
	for _, o := range opts {
		if o.name != "reduction" && !slices.Contains(takes, o.name) {
			panic(refuse(op, nil, "the option %s does not apply", o.name))
		}
		o.apply(&s)
	}
	return s
}

func reducing(r reduction) LossOption {
	return LossOption{"reduction", func(s *lossSettings) { s.reduction = r }}
}

// ReduceMean makes a loss return the mean of its terms. That is the default.
func ReduceMean() LossOption { return reducing(reduceMean) }

// ReduceSum makes a loss return the sum of its terms.
func ReduceSum() LossOption { return reducing(reduceSum) }

// ReduceNone makes a loss return its terms, in the target's shape.
func ReduceNone() LossOption { return reducing(reduceNone) }

// reduce applies the reduction. The mean of no terms is 0, so that an empty batch spoils nothing.
func (s *lossSettings) reduce(terms *tensor.Tensor) *tensor.Tensor {
	switch {
	case s.reduction == reduceNone:
	case s.reduction == reduceSum || terms.NumElements() == 0:
		terms = terms.Sum()
	case s.reduction == reduceBatchMean && terms.Rank() > 0:
		terms = terms.Sum().DivScalar(float64(terms.Dim(0)))
	default:
		terms = terms.Mean()
	}
	return terms.Cast(s.dtype)
}

// widen returns a prediction in the dtype to compute in, and notes the result's. A term or a sum may
// overflow a half float where the mean does not.
func (s *lossSettings) widen(prediction *tensor.Tensor, dtype tensor.DType) *tensor.Tensor {
	s.dtype = ops.FloatType(dtype)
	return prediction.Cast(ops.ComputeType(s.dtype))
}

// floats returns the operands in one float dtype. It refuses to broadcast: [n, 1] against [n] would
// quietly compare every pair.
func (s *lossSettings) floats(prediction, target *tensor.Tensor) (_, _ *tensor.Tensor) {
	if !slices.Equal(unwrap(prediction).Shape(), unwrap(target).Shape()) {
		panic(refuse(s.op, []*tensor.Tensor{prediction, target}, "the prediction and the target must have the same shape"))
	}
	prediction = s.widen(prediction, ops.ResultType(unwrap(prediction), unwrap(target)))
	return prediction, beside(prediction, target).Cast(prediction.DType())
}

// beside returns t such that what is computed from it alone takes recycled storage if member does.
func beside(member, t *tensor.Tensor) *tensor.Tensor {
	return wrap(unwrap(t).InArenaOf(unwrap(member)))
}

// maskedMul multiplies floats of one dtype so that a zero hides an infinity or a NaN. A weight of 0
// hides it from its own derivative too: it may come from a softmax, whose slope of 0 would make it NaN.
func maskedMul(weights, t *tensor.Tensor) *tensor.Tensor {
	if engine.Tracked(unwrap(weights)) {
		t = tensor.Where(weights.NeScalar(0).Or(t.IsFinite()), t, wrap(engine.Filled(unwrap(t), 0)))
	}
	return wrap(ops.MaskedMul(unwrap(weights), unwrap(t)))
}

func (s *lossSettings) difference(prediction, target *tensor.Tensor) *tensor.Tensor {
	prediction, target = s.floats(prediction, target)
	return prediction.Sub(target)
}

// MSE returns the mean squared difference of a prediction and a target of the same shape.
func MSE(prediction, target *tensor.Tensor, opts ...LossOption) *tensor.Tensor {
	s := configureLoss("MSE", opts)
	prediction, target = s.floats(prediction, target)
	if s.reduction == reduceMean && prediction.NumElements() > 0 {
		return wrap(ops.MeanSquaredError(unwrap(prediction), unwrap(target))).Cast(s.dtype)
	}
	return s.reduce(prediction.Sub(target).Square())
}

// L1 returns the mean absolute difference of a prediction and a target of the same shape.
func L1(prediction, target *tensor.Tensor, opts ...LossOption) *tensor.Tensor {
	s := configureLoss("L1", opts)
	return s.reduce(s.difference(prediction, target).Abs())
}

// HuberDelta sets the difference at which Huber turns from quadratic to linear. The default is 1.
func HuberDelta(delta float64) LossOption {
	return LossOption{"HuberDelta", func(s *lossSettings) {
		if s.delta = delta; !(delta > 0) || math.IsInf(delta, 1) {
			panic(refuse(s.op, nil, "HuberDelta must be positive and finite, not %v", delta))
		}
	}}
}

// Huber returns the mean of d²/2 where the difference d of a prediction and a target is within
// delta, and of delta·(|d| - delta/2) beyond. It takes HuberDelta and the reductions.
func Huber(prediction, target *tensor.Tensor, opts ...LossOption) *tensor.Tensor {
	s := configureLoss("Huber", opts, "HuberDelta")
	d := s.difference(prediction, target)
	slope := d.Clamp(-s.delta, s.delta)
	return s.reduce(slope.Mul(d.Sub(slope.MulScalar(0.5))))
}
