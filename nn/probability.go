package nn

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/internal/scalar"
	"github.com/adjoint-go/adjoint/tensor"
)

// PositiveWeights multiplies the cost of missing a positive target. The weights broadcast to the target.
func PositiveWeights(weights *tensor.Tensor) LossOption {
	return LossOption{"PositiveWeights", func(s *lossSettings) { s.positiveWeights = weights }}
}

// TermWeights multiplies the terms of a loss. The weights broadcast to the target, and the mean
// still divides by the number of terms.
func TermWeights(weights *tensor.Tensor) LossOption {
	return LossOption{"TermWeights", func(s *lossSettings) { s.termWeights = weights }}
}

// BCEWithLogits returns the mean binary cross-entropy of targets in [0, 1] under the sigmoid of
// logits of the same shape. It takes PositiveWeights, TermWeights and the reductions.
func BCEWithLogits(logits, target *tensor.Tensor, opts ...LossOption) *tensor.Tensor {
	s := configureLoss("BCEWithLogits", opts, "PositiveWeights", "TermWeights")
	logits, target = s.floats(logits, target)
	// Neither part is negative, so nothing cancels, however sure and right a logit is.
	missed := maskedMul(s.scaled(target, "PositiveWeights", s.positiveWeights), logits.Neg().Softplus())
	mistaken := maskedMul(wrap(ops.ScalarMap(scalar.Sub, 1, unwrap(target))), logits.Softplus())
	return s.reduce(s.scaled(missed.Add(mistaken), "TermWeights", s.termWeights))
}

// scaled multiplies by the weights of an option, if it was given.
func (s *lossSettings) scaled(t *tensor.Tensor, option string, weights *tensor.Tensor) *tensor.Tensor {
	if weights == nil {
		return t
	}
	if shape, ok := raw.Broadcast(nil, t.Shape(), weights.Shape()); !ok || !slices.Equal(shape, t.Shape()) {
		panic(refuse(s.op, []*tensor.Tensor{t, weights}, "%s does not broadcast to the target's shape", option))
	}
	return maskedMul(beside(t, weights).Cast(t.DType()), t)
}

// ReduceBatchMean makes KL divide the sum of its terms by the size of the first dim.
func ReduceBatchMean() LossOption {
	return LossOption{"ReduceBatchMean", func(s *lossSettings) { s.reduction = reduceBatchMean }}
}

// LogTarget tells KL that its target holds log-probabilities too.
func LogTarget() LossOption {
	return LossOption{"LogTarget", func(s *lossSettings) { s.logTarget = true }}
}

// KL returns the terms target·(log target - logProbabilities) of the Kullback-Leibler divergence.
// As in PyTorch the default is the mean of all terms; the mean divergence of the examples in a batch
// is ReduceBatchMean. It also takes LogTarget and the other reductions.
//
// A term whose target has probability 0 is 0, and so are its derivatives.
func KL(logProbabilities, target *tensor.Tensor, opts ...LossOption) *tensor.Tensor {
	s := configureLoss("KL", opts, "ReduceBatchMean", "LogTarget")
	logProbabilities, target = s.floats(logProbabilities, target)
	if s.logTarget {
		return s.reduce(maskedMul(target.Exp(), target.Sub(logProbabilities)))
	}
	return s.reduce(maskedMul(target, target.Log().Sub(logProbabilities)))
}
