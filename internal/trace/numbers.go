package trace

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/vec"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// byNumbers is a step that divides a tile by a single number, or multiplies it by one and adds another.
// The numbers stay in registers, where a tile of copies of each would crowd the cache.
type byNumbers struct{ divisor, factor, addend *operand }

// asByNumbers returns that form of a step, or nil, and the operand that is no single number.
func asByNumbers(s step) (*byNumbers, operand) {
	e, _ := ops.AsElementwise(s.op)
	if _, sums := ops.AsSum(s.op); sums || e.Chained || len(s.in) != 2 {
		return nil, operand{}
	}
	x, number := s.in[0], s.in[1]
	if e.Func != scalar.Div && periodOf(x, s.out[0]) == 1 {
		x, number = number, x
	}
	switch {
	case periodOf(number, s.out[0]) != 1:
	case e.Func == scalar.Div:
		return &byNumbers{divisor: &number}, x
	case e.Func == scalar.Mul:
		return &byNumbers{factor: &number}, x
	case e.Func == scalar.Add:
		return &byNumbers{addend: &number}, x
	}
	return nil, operand{}
}

// withNumbersApart returns a run's steps, and that form of those that have one. These keep only their other
// operand. A product that only the next step reads, to add a number to it, becomes one step with that.
func withNumbersApart(r *run, private func(buffer int) bool) (steps []step, numbers []*byNumbers) {
	steps, numbers = make([]step, 0, len(r.steps)), make([]*byNumbers, 0, len(r.steps))
	uses := map[int]int{}
	for _, s := range r.steps {
		for _, o := range s.in {
			uses[o.buffer]++
		}
	}
	for _, s := range r.steps {
		n, x := asByNumbers(s)
		if r.kind.size == 1 { // the numbers may be results of the run itself
			n = nil
		}
		if n != nil {
			s.in = []operand{x}
		}
		if last := len(steps) - 1; n != nil && n.addend != nil && last >= 0 && numbers[last] != nil {
			if before := numbers[last]; before.factor != nil && before.addend == nil && steps[last].out[0].equal(x) &&
				sameLayout(x, s.out[0]) && uses[x.buffer] == 1 && private(x.buffer) {
				before.addend, steps[last].out = n.addend, s.out
				continue
			}
		}
		steps, numbers = append(steps, s), append(numbers, n)
	}
	return steps, numbers
}

func sameLayout(a, b operand) bool {
	a.buffer = b.buffer
	return a.equal(b)
}

func applyNumbers[F vec.Float](n *byNumbers, memory []*raw.Storage, dst, x []F) {
	read := func(o *operand, absent float64) float64 {
		if o == nil {
			return absent
		}
		return float64(elementsOf[F](memory[o.buffer])[o.offset])
	}
	if n.divisor != nil {
		vec.DivideBy(dst, x, read(n.divisor, 1))
	} else {
		vec.ScaleShift(dst, x, read(n.factor, 1), read(n.addend, math.Copysign(0, -1))) // adding −0 changes nothing
	}
}
