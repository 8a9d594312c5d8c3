package tensor

import (
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/core/resample"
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
	axis, total := t.padded("Pad", dim, before, after)
	size := t.Dim(axis)
	modulo := func(i, period int) int { return (i%period + period) % period }
	var source func(i int) int
	switch {
	case mode < PadZeros || mode > PadCircular:
		panic(t.refuse("Pad", "%d is not a PadMode", mode))
	case total == size:
		return t
	case mode == PadZeros:
		return wrap(ops.Embed(t.value(), ops.Range{Axis: axis, Start: before, Count: size, Step: 1}, total))
	case size == 0:
		panic(t.refuse("Pad", "dim %d is empty, so there is nothing to repeat", axis))
	case mode == PadReplicate || size == 1:
		source = func(i int) int { return min(max(i, 0), size-1) }
	case mode == PadCircular:
		source = func(i int) int { return modulo(i, size) }
	default:
		source = func(i int) int { return min(modulo(i, 2*size-2), modulo(-i, 2*size-2)) }
	}
	if _, err := raw.Count(ops.WithSize(t.Shape(), axis, total)); err != nil {
		panic(t.refuse("Pad", "%w", err))
	}
	table := resample.Pick(size, total, func(i int) int { return source(i - before) })
	return wrap(ops.Resample("Pad", t.value(), ops.Resampling{Axis: axis, Table: table}))
}

// PadValue adds slices of the value v before and after a dim.
func (t *Tensor) PadValue(dim, before, after int, v float64) *Tensor {
	axis, _ := t.padded("PadValue", dim, before, after)
	margin := func(size int) *Tensor { return t.filler("PadValue", v, ops.WithSize(t.Shape(), axis, size)...) }
	return Concat(axis, margin(before), t, margin(after))
}

func (t *Tensor) padded(op string, dim, before, after int) (axis, total int) {
	axis = ops.RealAxis(op, t.value(), dim)
	total = t.Dim(axis) + before + after
	if min(before, after) < 0 || total < max(before, after) {
		panic(t.refuse(op, "the padding (%d, %d) is negative or overflows", before, after))
	}
	return axis, total
}
