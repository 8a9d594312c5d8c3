package graph

import (
	"errors"
	"fmt"
	"slices"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// The rules in this file are those of the tensor operations, for shapes with Open sizes.
// They refuse only what no feed could make right.

// closed returns a shape with each Open size set.
func closed(shape []int, size int) []int {
	shape = slices.Clone(shape)
	for axis, n := range shape {
		if n == Open {
			shape[axis] = size
		}
	}
	return shape
}

func checkShape(op string, shape []int) {
	if _, err := raw.Count(closed(shape, 1)); err != nil {
		panic(fault.With(fault.New(op, "%w", err), shape))
	}
}

func mayEqual(a, b int) bool { return a == b || a == Open || b == Open }

func compatible(a, b []int) bool { return slices.EqualFunc(a, b, mayEqual) }

func broadcastShape(a, b []int) ([]int, error) {
	if len(a) < len(b) {
		a, b = b, a
	}
	shape := slices.Clone(a)
	tail := shape[len(a)-len(b):]
	for axis, n := range b {
		switch m := tail[axis]; {
		case n == 1:
		case m == 1 || m == Open:
			tail[axis] = n
		case !mayEqual(m, n):
			return nil, errors.New("the shapes do not broadcast")
		}
	}
	return shape, nil
}

func productShape(a, b []int) ([]int, error) {
	if len(a) == 0 || len(b) == 0 {
		return nil, errors.New("an operand has rank 0; Mul scales")
	}
	batchA, batchB := max(len(a)-2, 0), max(len(b)-2, 0)
	if inner := a[len(a)-1]; !mayEqual(inner, b[batchB]) {
		return nil, fmt.Errorf("the inner sizes %d and %d differ", inner, b[batchB])
	}
	batch, err := broadcastShape(a[:batchA], b[:batchB])
	return slices.Concat(batch, a[batchA:len(a)-1], b[batchB+1:]), err
}

func dotShape(a, b []int) ([]int, error) {
	switch {
	case len(a) == 0 || len(b) == 0:
		return broadcastShape(a, b)
	case len(b) > 2:
		return nil, errors.New("the second operand has more than two dims; MatMul takes batches")
	}
	return productShape(a, b)
}

// reducedShape drops dims that are known to be valid. No dims means all.
func reducedShape(shape, dims []int) (kept []int) {
	for axis, n := range shape {
		if len(dims) > 0 && !slices.Contains(dims, axis) && !slices.Contains(dims, axis-len(shape)) {
			kept = append(kept, n)
		}
	}
	return kept
}

func reshapedShape(from, to []int) ([]int, error) {
	free := slices.Index(to, Open)
	if slices.Contains(to[free+1:], Open) {
		return nil, fmt.Errorf("%v has more than one size to work out", to)
	}
	wanted, err := raw.Count(closed(to, 1))
	if err != nil {
		return nil, err
	}
	size, _ := raw.Count(closed(from, 1))
	switch open := size > 0 && slices.Contains(from, Open); {
	case free < 0 && (size == wanted || open && wanted%size == 0), free >= 0 && wanted > 0 && open:
		return to, nil
	case free >= 0 && wanted > 0 && size%wanted == 0:
		return closed(to, size/wanted), nil
	}
	return nil, fmt.Errorf("the elements do not fill the shape %v", to)
}
