package trace

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// This file finds, in a user's own code, the fused layers that a Sequential would choose.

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

// absorbPoolings joins a convolution with ReLU to the max pooling after it, so that the larger image
// is never kept. The backward pass then takes ReLU's slope and the bias's gradient before it unpools.
func (t *Trace) absorbPoolings() {
	uses, readers, writer := t.uses(), map[int][]int{}, map[int]int{}
	for i, s := range t.steps {
		for _, o := range s.in {
			readers[o.buffer] = append(readers[o.buffer], i)
		}
		for _, o := range s.out {
			writer[o.buffer] = i
		}
	}
	for i := range t.steps {
		conv := &t.steps[i]
		if len(conv.out) != 1 {
			continue
		}
		image := conv.out[0]
		users := readers[image.buffer]
		if len(users) == 0 || len(users) > 2 || len(users) != uses[image.buffer] {
			continue
		}
		pool := &t.steps[users[0]]
		joined := ops.WithPooling(conv.op, pool.op)
		if joined == nil || !pool.in[0].equal(image) {
			continue
		}
		if len(users) == 2 {
			slope := &t.steps[users[1]]
			from, computed := writer[slope.in[0].buffer]
			if !computed || uses[slope.in[0].buffer] != 1 || !isUnpooledSlope(&t.steps[from], slope, pool) {
				continue
			}
			t.unpoolLast(&t.steps[from], slope, pool.out[0], readers[slope.out[0].buffer])
		}
		conv.op, conv.out, pool.op = joined, pool.out, nil
	}
	t.steps = slices.DeleteFunc(t.steps, func(s step) bool { return s.op == nil })
}

// isUnpooledSlope reports whether two steps are the backward pass of a ReLU and a pooling.
func isUnpooledSlope(unpool, slope, pool *step) bool {
	e, _ := ops.AsElementwise(slope.op)
	return e.Chained && e.Func == scalar.ReLU && ops.IsUnpooling(unpool.op) && len(pool.out) == 2 &&
		unpool.in[1].equal(pool.out[1]) && slope.in[0].equal(unpool.out[0]) && slope.in[1].equal(pool.in[0]) &&
		slices.Equal(slope.out[0].strides, unpool.out[0].strides)
}

// unpoolLast swaps those two steps. Readers of their result that only add its channels up read the smaller image.
func (t *Trace) unpoolLast(unpool, slope *step, pooled operand, readers []int) {
	sloped := pooled
	sloped.buffer = len(t.buffers)
	t.buffers = append(t.buffers, t.buffers[pooled.buffer])
	cotangent, winners := unpool.in[0], unpool.in[1]
	unpool.op, slope.op = slope.op, unpool.op
	unpool.in, unpool.out, slope.in = []operand{cotangent, pooled}, []operand{sloped}, []operand{sloped, winners}
	for _, i := range readers {
		if sum := &t.steps[i]; ops.SumsChannels(sum.op) && sum.in[0].equal(slope.out[0]) {
			sum.in[0] = sloped
		}
	}
}
