package nn

import (
	"slices"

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
)

type lossSettings struct {
	op           string
	reduction    reduction
	ignoreIndex  int64
	smoothing    float64
	classWeights *tensor.Tensor
}

// configureLoss applies the options of the loss op, which takes the reductions and those named.
func configureLoss(op string, opts []LossOption, takes ...string) lossSettings {
	defaults := lossSettings{op: op, ignoreIndex: -100}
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
func (s lossSettings) reduce(terms *tensor.Tensor) *tensor.Tensor {
	switch {
	case s.reduction == reduceNone:
		return terms
	case s.reduction == reduceSum || terms.NumElements() == 0:
		return terms.Sum()
	}
	return terms.Mean()
}

// requireSameShape refuses to broadcast: [n, 1] against [n] would quietly compare every pair.
func (s lossSettings) requireSameShape(prediction, target *tensor.Tensor) {
	if !slices.Equal(unwrap(prediction).Shape(), unwrap(target).Shape()) {
		panic(refuse(s.op, []*tensor.Tensor{prediction, target}, "the prediction and the target must have the same shape"))
	}
}

// MSE returns the mean squared difference of a prediction and a target of the same shape.
func MSE(prediction, target *tensor.Tensor, opts ...LossOption) *tensor.Tensor {
	s := configureLoss("MSE", opts)
	s.requireSameShape(prediction, target)
	return s.reduce(prediction.Cast(ops.FloatType(ops.ResultType(unwrap(prediction), unwrap(target)))).Sub(target).Square())
}
