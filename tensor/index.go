package tensor

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
)

// indicesAlong checks the indices of Gather or a scatter, and resolves the dim.
func (t *Tensor) indicesAlong(op string, dim int, index *Tensor) (int, *engine.Value) {
	axis := ops.RealAxis(op, t.value(), dim)
	if !covers(t, index, axis) {
		panic(engine.Refuse(op, unwrapAll([]*Tensor{t, index}), "the indices must have the tensor's rank, and be no larger on any dim but %d", axis))
	}
	return axis, ops.CheckedIndices(op, t.value(), index.value().InArenaOf(t.value()), t.Dim(axis))
}

// covers reports whether t has part's rank and is at least as large, except on one axis.
func covers(t, part *Tensor, except int) bool {
	if t.Rank() != part.Rank() {
		return false
	}
	for axis, size := range part.value().Shape() {
		if axis != except && size > t.Dim(axis) {
			return false
		}
	}
	return true
}

// Gather returns, in the shape of index, the elements that it points to along a dim. For dim 1 of a
// matrix, the result at [i, j] is t at [i, index[i, j]].
func (t *Tensor) Gather(dim int, index *Tensor) *Tensor {
	axis, checked := t.indicesAlong("Gather", dim, index)
	return wrap(ops.Gather(ops.ShrinkTo(t.value(), checked.Shape(), axis), axis, checked))
}

// scattered returns the part of source that the indices place, in t's dtype.
func (t *Tensor) scattered(op string, index, source *Tensor) *engine.Value {
	if source.Rank() == 0 {
		source = source.Expand(index.Shape()...)
	}
	if !covers(source, index, -1) {
		panic(engine.Refuse(op, unwrapAll([]*Tensor{t, index, source}), "the source must be of rank 0, or cover the indices"))
	}
	if source.DType().IsFloat() && !t.DType().IsFloat() {
		panic(t.refuse(op, "a %s source would be truncated to %s; Cast one of them", source.DType(), t.DType()))
	}
	return ops.Cast(ops.ShrinkTo(source.value(), index.value().Shape(), -1), t.DType())
}

// Scatter is the reverse of Gather: it returns t with each element of source at the place that index
// gives along a dim. Where indices repeat, the last one wins.
func (t *Tensor) Scatter(dim int, index, source *Tensor) *Tensor {
	axis, checked := t.indicesAlong("Scatter", dim, index)
	return wrap(ops.Scatter(t.value(), axis, checked, t.scattered("Scatter", index, source)))
}

// ScatterAdd is Scatter that adds to the elements of t.
func (t *Tensor) ScatterAdd(dim int, index, source *Tensor) *Tensor {
	axis, checked := t.indicesAlong("ScatterAdd", dim, index)
	terms, shape := t.scattered("ScatterAdd", index, source), t.value().Shape()
	if terms.Size() == 0 {
		return t
	}
	return wrap(ops.ScatterAdd(t.value(), axis, ops.GrowTo(checked, shape, axis), ops.GrowTo(terms, shape, axis)))
}

// OneHot adds a last dim of classes to integer labels, with 1 at the label and 0 elsewhere, as Int64.
func (t *Tensor) OneHot(classes int) *Tensor {
	labels := wrap(ops.CheckedIndices("OneHot", t.value(), t.value(), classes))
	return labels.Unsqueeze(-1).Eq(wrap(ops.Count("OneHot", t.value(), classes))).Cast(Int64)
}

// Sort sorts along a dim in ascending order, and returns also the Int64 position that each element
// came from. It is stable, and NaN counts as greatest.
func (t *Tensor) Sort(dim int) (values, indices *Tensor) { return t.sorted("Sort", dim, false) }

// SortDescending is Sort in descending order.
func (t *Tensor) SortDescending(dim int) (values, indices *Tensor) {
	return t.sorted("SortDescending", dim, true)
}

func (t *Tensor) sorted(op string, dim int, descending bool) (values, indices *Tensor) {
	axis := ops.Axis(op, t.value(), dim)
	if t.Rank() == 0 {
		return t, wrap(engine.FilledAs(t.value(), Int64, 0))
	}
	order := ops.ArgSort(op, t.value(), kernel.Sort{Dim: axis, Descending: descending})
	return wrap(ops.Gather(t.value(), axis, order)), wrap(order)
}

// TopK returns the k greatest elements along a dim, greatest first, and their Int64 positions.
func (t *Tensor) TopK(k, dim int) (values, indices *Tensor) {
	axis := ops.RealAxis("TopK", t.value(), dim)
	if k < 0 || k > t.Dim(axis) {
		panic(t.refuse("TopK", "k = %d is out of range for dim %d of size %d", k, axis, t.Dim(axis)))
	}
	top := ops.ArgTop("TopK", t.value(), axis, k)
	return wrap(ops.Gather(t.value(), axis, top)), wrap(top)
}
