package nn

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

// Blank sets the class that stands for no label in CTC. The default is 0.
func Blank(class int) LossOption {
	return LossOption{"Blank", func(s *lossSettings) { s.blank = class }}
}

// ZeroInfinity makes CTC count a sequence as 0 if its labels cannot fit into its steps. Its loss is otherwise +Inf.
func ZeroInfinity() LossOption {
	return LossOption{"ZeroInfinity", func(s *lossSettings) { s.zeroInfinity = true }}
}

// CTC is the connectionist temporal classification loss: −log of the probability that the steps spell
// the labels, once repeats are merged and blanks dropped. It takes Blank, ZeroInfinity and the reductions.
//
// logProbs is [batch, steps, classes], as from LogSoftmax(-1), and labels is [batch, longest]. The integers
// lengths and labelLengths [batch] say how much of each is not padding, and are nil where none is. Padding
// may hold anything. The mean first divides each sequence's loss by the number of its labels.
func CTC(logProbs, labels, lengths, labelLengths *tensor.Tensor, opts ...LossOption) *tensor.Tensor {
	s := configureLoss("CTC", opts, "Blank", "ZeroInfinity")
	switch operands := []*tensor.Tensor{logProbs, labels}; {
	case logProbs.Rank() != 3 || labels.Rank() != 2 || labels.Dim(0) != logProbs.Dim(0):
		panic(refuse(s.op, operands, "the log-probabilities must be [batch, steps, classes], and the labels [batch, longest]"))
	case s.blank < 0 || s.blank >= logProbs.Dim(2):
		panic(refuse(s.op, operands, "the blank, %d, is not among the %d classes", s.blank, logProbs.Dim(2)))
	}
	x := s.widen(logProbs, logProbs.DType())
	indices := ops.Indices(s.op, unwrap(x), unwrap(beside(x, labels)))
	steps := ops.CheckedLengths(s.op, "lengths", unwrap(x), unwrap(lengths))
	counts := ops.CheckedLengths(s.op, "label lengths", indices, unwrap(labelLengths))
	terms := wrap(ops.CTC(unwrap(x), indices, steps, counts, s.blank))
	if s.zeroInfinity {
		terms = tensor.Where(terms.EqScalar(math.Inf(1)), wrap(engine.Filled(unwrap(terms), 0)), terms)
	}
	if s.reduction == reduceMean {
		terms = terms.Div(wrap(counts).MaximumScalar(1).Cast(terms.DType()))
	}
	return s.reduce(terms)
}
