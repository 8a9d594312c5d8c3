package optim

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/scalar"
	"github.com/adjoint-go/adjoint/internal/train"
)

// treatment is what is done to the gradients before an update. Zero turns each part off.
type treatment struct {
	accumulate          int
	maxValue, normLimit float64
}

// ClipNorm scales the gradients of all the optimizer's parameters down together, if need be, so
// that their Euclidean norm is at most limit. It comes after Accumulate and ClipValue.
func ClipNorm(limit float64) Option {
	return Option{name: "ClipNorm", treat: func(op string, t *treatment) { t.normLimit = positive(op, "ClipNorm", limit) }}
}

// ClipValue clamps each element of each gradient to [-limit, limit]. It comes after Accumulate.
func ClipValue(limit float64) Option {
	return Option{name: "ClipValue", treat: func(op string, t *treatment) { t.maxValue = positive(op, "ClipValue", limit) }}
}

// Accumulate makes only every nth call of Step or Apply update the parameters, by the mean of the n
// gradients: n small batches of one size then act as a large one. A call that fails does not count.
func Accumulate(n int) Option {
	return Option{name: "Accumulate", treat: func(op string, t *treatment) { t.accumulate = atLeast(op, "Accumulate", n, 1) }}
}

// Flush updates the parameters by the mean of the gradients that Accumulate is holding back, if
// there are any, as at the end of an epoch.
func (o *optimizer) Flush() (err error) {
	defer fault.Recover(&err)
	o.mu.Lock()
	defer o.endStep()
	if o.pending > 0 {
		o.takeMeans("Flush")
		o.update()
	}
	return nil
}

// accumulate adds the gradients to the sums. Dividing first keeps a sum from overflowing.
func (o *optimizer) accumulate(op string) {
	for i, gradient := range o.gradients {
		if s := &o.slots[i]; gradient != nil {
			s.sum = matched(op, s.sum, gradient, 0)
			o.gradients[i] = o.scratch.Map(scalar.Mul, gradient, 1/float64(o.treatment.accumulate))
		}
	}
	for i, share := range o.gradients {
		switch s := &o.slots[i]; {
		case share == nil:
		case s.summing:
			kernel.Run(kernel.Map{Func: scalar.Add}, kernel.Args{In: kernel.In{s.sum, share}, Out: kernel.Out{s.sum}})
		default:
			train.CopyInto(s.sum, share)
			s.summing = true
		}
	}
	o.pending++
}

// takeMeans replaces the gradients with the means of those accumulated, and starts afresh.
func (o *optimizer) takeMeans(op string) {
	clear(o.gradients)
	for i, v := range o.variables {
		s := &o.slots[i]
		if s.summing && !v.Frozen() {
			o.prepare(op, s, v.Layout())
			s.sum = matched(op, s.sum, v.Layout(), 0)
			if o.gradients[i] = s.sum; o.pending != o.treatment.accumulate {
				train.MapInto(s.sum, scalar.Mul, s.sum, float64(o.treatment.accumulate)/float64(o.pending))
			}
		}
		s.summing = false
	}
	o.pending = 0
}

func (o *optimizer) clip() {
	if limit := o.treatment.maxValue; limit > 0 {
		o.mapGradients(scalar.Minimum, limit)
		o.mapGradients(scalar.Maximum, -limit)
	}
	if limit := o.treatment.normLimit; limit > 0 && !math.IsInf(limit, 1) {
		if factor := train.ClipFactor(o.scratch.Norm(o.gradients), limit); factor < 1 {
			o.mapGradients(scalar.Mul, factor)
		}
	}
}

// mapGradients cannot work in place: gradients may share storage, or be the caller's.
func (o *optimizer) mapGradients(f *scalar.Function, v float64) {
	for i, gradient := range o.gradients {
		if gradient != nil {
			o.gradients[i] = o.scratch.Map(f, gradient, v)
		}
	}
}
