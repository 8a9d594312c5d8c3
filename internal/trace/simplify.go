package trace

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// Constants need no folding here: an operation on constants alone is never traced.

// simplified returns a copy of t without repeated or unused steps, and with ReLU inside the kernels that offer it.
func (t *Trace) simplified() *Trace {
	s := *t
	s.steps, s.buffers = slices.Clone(t.steps), slices.Clone(t.buffers)
	for i := range s.steps {
		s.steps[i].in = slices.Clone(s.steps[i].in)
	}
	s.shareEqualSteps()
	s.dropUnusedSteps()
	if s.keeps {
		s.foldBatchNorms()
	}
	s.absorbReLUs()
	s.absorbPoolings()
	s.shareDerivatives()
	return &s
}

// shareEqualSteps sends the readers of a repeated step to its first occurrence.
func (t *Trace) shareEqualSteps() {
	type identity struct {
		kind     reflect.Type
		operands string
	}
	seen, isOutput, replacement := make(map[identity][]int, len(t.steps)), t.isOutput(), map[int]int{}
	var key []byte
	for number, s := range t.steps {
		for i, o := range s.in {
			if other, ok := replacement[o.buffer]; ok {
				s.in[i].buffer = other
			}
		}
		if _, draws := ops.KeyOf(s.op); draws || s.dropped || s.hasEffect() {
			continue
		}
		s.op, key = ops.Canonical(s.op), key[:0]
		for _, o := range s.in {
			key = o.appendTo(key)
		}
		id := identity{reflect.TypeOf(s.op), string(key)}
		earlier := slices.IndexFunc(seen[id], func(other int) bool { return sameSettings(s.op, ops.Canonical(t.steps[other].op)) })
		if earlier < 0 {
			seen[id] = append(seen[id], number)
			continue
		}
		first := t.steps[seen[id][earlier]].out
		for i, o := range s.out {
			if o.buffer != absent && !isOutput[o.buffer] {
				replacement[o.buffer] = first[i].buffer
			}
		}
	}
}

func sameSettings(a, b engine.Operation) bool {
	settings, complete := settingsOf(a)
	other, otherComplete := settingsOf(b)
	return complete && otherComplete && settings == other
}

func (t *Trace) dropUnusedSteps() {
	used := t.isOutput()
	kept := make([]step, 0, len(t.steps))
	for _, s := range slices.Backward(t.steps) {
		if s.hasEffect() || slices.ContainsFunc(s.out, func(o operand) bool { return o.buffer != absent && used[o.buffer] }) {
			kept = append(kept, s)
			for _, o := range s.in {
				used[o.buffer] = true
			}
		}
	}
	slices.Reverse(kept)
	t.steps = kept
}

// leastShared is how many uses of one derivative repay storing it.
const leastShared = 3

// smoothActivations have derivatives that are slow to evaluate and cannot overflow when stored alone.
var smoothActivations = []*scalar.Function{
	scalar.Tanh, scalar.Sigmoid, scalar.Softplus, scalar.SiLU, scalar.GELU, scalar.GELUTanh, scalar.Mish, scalar.Sin, scalar.Cos,
}

// shareDerivatives evaluates a derivative once where several cotangents are multiplied by it, as
// they are in higher derivatives of a network.
func (t *Trace) shareDerivatives() {
	type derivative struct {
		ops.Elementwise
		argument string
	}
	derivativeOf := func(s step) (d derivative, ok bool) {
		e, _ := ops.AsElementwise(s.op)
		if !e.Chained || !slices.Contains(smoothActivations, e.Func) || s.dropped || !slices.Equal(s.in[1].shape, s.out[0].shape) {
			return d, false
		}
		result := t.buffers[s.out[0].buffer]
		return derivative{e, fmt.Sprint(s.in[1])}, result.dtype >= raw.Float32
	}
	uses := map[derivative]int{}
	for _, s := range t.steps {
		if d, ok := derivativeOf(s); ok {
			uses[d]++
		}
	}
	stored, steps := map[derivative]operand{}, make([]step, 0, len(t.steps))
	for _, s := range t.steps {
		d, ok := derivativeOf(s)
		if ok && uses[d] >= leastShared {
			if _, done := stored[d]; !done {
				evaluation := t.withCotangentOfOne(s)
				stored[d], steps = evaluation.out[0], append(steps, evaluation)
			}
			s.op, s.in = ops.Scaling(), []operand{s.in[0], stored[d], stored[d]}
		}
		steps = append(steps, s)
	}
	t.steps = steps
}

// withCotangentOfOne returns a copy of a chained step that gives the bare derivative, in a new buffer.
func (t *Trace) withCotangentOfOne(s step) step {
	result, like := s.out[0], t.buffers[s.out[0].buffer]
	one := kernel.Compute(kernel.Fill{Value: 1}, engine.Allocate("Compile", like.place, like.dtype))
	t.buffers = append(t.buffers, buffer{place: like.place, dtype: like.dtype, size: 1, constant: one}, like)
	result.buffer = len(t.buffers) - 1
	s.in, s.out = []operand{{buffer: len(t.buffers) - 2}, s.in[1]}, []operand{result}
	return s
}
