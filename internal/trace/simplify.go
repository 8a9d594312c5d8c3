package trace

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// Constants need no folding here: an operation on constants alone is never traced.

// simplified returns a copy of t without repeated or unused steps, and with ReLU inside the kernels that offer it.
func (t *Trace) simplified() *Trace {
	s := *t
	s.steps = slices.Clone(t.steps)
	for i := range s.steps {
		s.steps[i].in = slices.Clone(s.steps[i].in)
	}
	s.shareEqualSteps()
	s.dropUnusedSteps()
	s.absorbReLUs()
	return &s
}

// shareEqualSteps sends the readers of a repeated step to its first occurrence.
func (t *Trace) shareEqualSteps() {
	type identity struct {
		kind               reflect.Type
		settings, operands string
	}
	seen, isOutput, replacement := map[identity][]operand{}, t.isOutput(), map[int]int{}
	for _, s := range t.steps {
		for i, o := range s.in {
			if other, ok := replacement[o.buffer]; ok {
				s.in[i].buffer = other
			}
		}
		_, draws := ops.KeyOf(s.op)
		settings, complete := settingsOf(s.op)
		if draws || s.dropped || !complete || s.hasEffect() {
			continue
		}
		id := identity{reflect.TypeOf(s.op), settings, fmt.Sprint(s.in)}
		first, repeated := seen[id]
		if !repeated {
			seen[id] = s.out
			continue
		}
		for i, o := range s.out {
			if o.buffer != absent && !isOutput[o.buffer] {
				replacement[o.buffer] = first[i].buffer
			}
		}
	}
}

func (t *Trace) dropUnusedSteps() {
	used := t.isOutput()
	var kept []step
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

// absorbReLUs has a product, a convolution or a batch norm apply the ReLU that follows it, if only
// that ReLU and its slope read the result. The slope is the same at ReLU's result as at its argument.
func (t *Trace) absorbReLUs() {
	others, rectifier := t.uses(), map[int]int{} // by buffer: the uses but those, and the step of its ReLU
	for i, s := range t.steps {
		e, elementwise := ops.AsElementwise(s.op)
		if !elementwise || e.Func != scalar.ReLU {
			continue
		}
		argument := s.in[len(s.in)-1]
		_, repeated := rectifier[argument.buffer]
		if e.Chained {
			others[argument.buffer]--
		} else if !repeated && t.keepsLayout(argument, s.out[0]) {
			others[argument.buffer]--
			rectifier[argument.buffer] = i
		}
	}
	renamed := map[int]int{}
	for i := range t.steps {
		s := &t.steps[i]
		for k, o := range s.in {
			if other, ok := renamed[o.buffer]; ok {
				s.in[k].buffer = other
			}
		}
		if s.op == nil || len(s.out) != 1 || slices.ContainsFunc(s.in, func(o operand) bool { return o.size() == 0 }) {
			continue
		}
		result := s.out[0]
		relu, follows := rectifier[result.buffer]
		if op := ops.WithReLU(s.op); follows && op != nil && others[result.buffer] == 0 {
			renamed[result.buffer] = t.steps[relu].out[0].buffer
			result.buffer = renamed[result.buffer]
			s.op, s.out, t.steps[relu].op = op, []operand{result}, nil
		}
	}
	t.steps = slices.DeleteFunc(t.steps, func(s step) bool { return s.op == nil })
}

// keepsLayout reports whether an elementwise result lies in its buffer as its argument does in all of its own.
func (t *Trace) keepsLayout(argument, result operand) bool {
	return argument.offset == 0 && slices.Equal(argument.strides, result.strides) && t.buffers[argument.buffer].size == result.size()
}
