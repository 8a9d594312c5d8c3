package raw

import (
	"cmp"
	"math"
	"slices"
)

// AxisOrder lists t's axes as they lie in memory, the innermost first. An axis along which t does
// not move goes right outside the one that follows it, or outside all if it is the first.
func (t *Tensor) AxisOrder() []int {
	order, steps, step := make([]int, 0, t.Rank()), make([]int, t.Rank()), 0
	for axis, stride := range slices.Backward(t.Strides()) {
		if t.Shape()[axis] > 1 && stride > 0 {
			step = stride
		} else if axis == 0 {
			step = math.MaxInt
		}
		order, steps[axis] = append(order, axis), step
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(steps[a], steps[b]) })
	return order
}

// StridesInOrder returns the dense strides of a shape whose axes lie in an AxisOrder.
func StridesInOrder(shape, order []int) []int {
	strides, stride := make([]int, len(shape)), 1
	for _, axis := range order {
		strides[axis] = stride
		stride *= max(shape[axis], 1)
	}
	return strides
}
