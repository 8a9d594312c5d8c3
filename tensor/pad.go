package tensor

import (
	"github.com/adjoint-go/adjoint/internal/ops"
)

// PadMode says what Pad adds.
type PadMode int

// The modes, with what two places before 1 2 3 4 become.
const (
	PadZeros     PadMode = iota // 0 0
	PadReflect                  // 3 2
	PadReplicate                // 1 1
	PadCircular                 // 3 4
)

// Pad adds slices before and after a dim. Reflected and circular padding go on for any length.
func (t *Tensor) Pad(dim, before, after int, mode PadMode) *Tensor {
	margin := ops.Margin{Axis: ops.RealAxis("Pad", t.value(), dim), Before: before, After: after}
	return wrap(ops.Pad("Pad", t.value(), ops.PadMode(mode), margin))
}

// PadEach adds n slices on both sides of each of the dims, or of all. It is faster than a Pad for each:
//
//	images.PadEach(3, tensor.PadReflect, 2, 3)
func (t *Tensor) PadEach(n int, mode PadMode, dims ...int) *Tensor {
	axes := ops.AxesOf("PadEach", t.value(), dims)
	var margins []ops.Margin
	for axis := range t.Rank() {
		if axes.Has(axis) {
			margins = append(margins, ops.Margin{Axis: axis, Before: n, After: n})
		}
	}
	return wrap(ops.Pad("PadEach", t.value(), ops.PadMode(mode), margins...))
}

// PadValue adds slices of the value v before and after a dim.
func (t *Tensor) PadValue(dim, before, after int, v float64) *Tensor {
	axis := ops.RealAxis("PadValue", t.value(), dim)
	ops.Margin{Axis: axis, Before: before, After: after}.Padded("PadValue", t.value())
	margin := func(size int) *Tensor { return t.filler("PadValue", v, ops.WithSize(t.Shape(), axis, size)...) }
	return Concat(axis, margin(before), t, margin(after))
}
