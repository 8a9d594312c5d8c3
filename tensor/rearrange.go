package tensor

import (
	"math"
	"slices"

	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
)

// Slice is Python's t[start:stop:step] on a dim: negative bounds count from the end, and bounds
// beyond an end stop there. So math.MaxInt, or math.MinInt with a negative step, means "to the end".
func (t *Tensor) Slice(dim, start, stop, step int) *Tensor {
	axis := ops.RealAxis("Slice", t.value(), dim)
	if step == 0 {
		panic(t.refuse("Slice", "the step is 0"))
	}
	size, lowest := t.Dim(axis), min(max(step, -1), 0)
	resolve := func(i int) int {
		if i < 0 {
			i += size
		}
		return min(max(i, lowest), size+lowest)
	}
	start, stop, step = resolve(start), resolve(stop), min(max(step, -size-1), size+1)
	if step > 0 {
		return wrap(ops.Slice(t.value(), ops.Range{Axis: axis, Start: start, Count: max(stop-start+step-1, 0) / step, Step: step}))
	}
	return wrap(ops.Rearrange("Slice", t.value(), axis, max(start-stop-step-1, 0)/-step, func(i int) int { return start + i*step }))
}

// Flatten joins the dims from first to last, inclusive, into one.
func (t *Tensor) Flatten(first, last int) *Tensor {
	from, to := ops.Axis("Flatten", t.value(), first), ops.Axis("Flatten", t.value(), last)+1
	switch {
	case from >= to:
		panic(t.refuse("Flatten", "dim %d comes after dim %d", first, last))
	case t.Rank() == 0:
		return t.Reshape(1)
	}
	joined, _ := raw.Count(t.value().Shape()[from:to])
	return t.Reshape(slices.Replace(t.Shape(), from, to, joined)...)
}

// Flip reverses the order along the dims, or along all.
func (t *Tensor) Flip(dims ...int) *Tensor {
	axes := ops.AxesOf("Flip", t.value(), dims)
	for axis := range t.Rank() {
		if axes.Has(axis) {
			t = t.Slice(axis, -1, math.MinInt, -1)
		}
	}
	return t
}

// Roll moves the slices of a dim shift places up. Those that leave at one end come back at the other.
func (t *Tensor) Roll(shift, dim int) *Tensor {
	axis := ops.Axis("Roll", t.value(), dim)
	if t.NumElements() <= 1 {
		return t
	}
	size := t.Dim(axis)
	shift = (shift%size + size) % size
	parts := t.Split(axis, size-shift, shift)
	return Concat(axis, parts[1], parts[0])
}

// Repeat tiles t, with one count for each dim. Further counts in front add dims.
func (t *Tensor) Repeat(counts ...int) *Tensor {
	if len(counts) < t.Rank() {
		panic(t.refuse("Repeat", "the counts %v are fewer than the dims", counts))
	}
	for t.Rank() < len(counts) {
		t = t.Unsqueeze(0)
	}
	for axis, count := range counts {
		t = t.repeated("Repeat", axis, axis, count)
	}
	return t
}

// RepeatInterleave repeats each slice of a dim count times in a row.
func (t *Tensor) RepeatInterleave(count, dim int) *Tensor {
	axis := ops.RealAxis("RepeatInterleave", t.value(), dim)
	return t.repeated("RepeatInterleave", axis, axis+1, count)
}

// repeated broadcasts along a new axis just before or after an old one, and joins the two.
func (t *Tensor) repeated(op string, axis, beside, count int) *Tensor {
	if count < 0 {
		panic(t.refuse(op, "the count %d is negative", count))
	}
	return t.Unsqueeze(beside).Expand(slices.Insert(t.Shape(), beside, count)...).Flatten(axis, axis+1)
}

// Split cuts a dim into consecutive views. The sizes must add up to its size; a single size is
// repeated, and the last view takes what is left.
func (t *Tensor) Split(dim int, sizes ...int) []*Tensor {
	axis := ops.RealAxis("Split", t.value(), dim)
	left := t.Dim(axis)
	if len(sizes) == 1 && sizes[0] > 0 {
		whole := max(left-1, 0) / sizes[0]
		sizes = append(slices.Repeat(sizes, whole), left-whole*sizes[0])
	}
	for _, size := range sizes {
		if left -= size; size < 0 || left < 0 {
			left = -1
			break
		}
	}
	if left != 0 {
		panic(t.refuse("Split", "the sizes %v do not make up dim %d of size %d", sizes, axis, t.Dim(axis)))
	}
	return engine.Convert[Tensor](ops.Split(t.value(), axis, sizes))
}

// Unbind returns every slice of a dim, without that dim. It is the reverse of Stack, and
// for higher derivatives it is faster than a loop over Select.
func (t *Tensor) Unbind(dim int) []*Tensor {
	axis := ops.RealAxis("Unbind", t.value(), dim)
	parts := t.Split(axis, slices.Repeat([]int{1}, t.Dim(axis))...)
	for i, part := range parts {
		parts[i] = part.Squeeze(axis)
	}
	return parts
}
