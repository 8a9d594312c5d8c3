package cpu

import (
	"github.com/adjoint-go/adjoint/internal/backend/cpu/vec"
	"github.com/adjoint-go/adjoint/internal/core/pool"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// No kernel here has a form of its own for half floats. Each piece of its operands is widened into a
// buffer that stays in the cache, the float32 form runs on that, and the result is rounded back.

func widenRun(half raw.DType, dst []float32, x []uint16) {
	if half == raw.Float16 {
		vec.FromFloat16(dst, x)
	} else {
		vec.FromBFloat16(dst, x)
	}
}

func narrowRun(half raw.DType, dst []uint16, x []float32) {
	if half == raw.Float16 {
		vec.ToFloat16(dst, x)
	} else {
		vec.ToBFloat16(dst, x)
	}
}

// computeType returns the dtype whose form of a kernel serves d.
func computeType(d raw.DType) raw.DType {
	if raw.IsHalf(d) {
		return raw.Float32
	}
	return d
}

// dtypes holds the dtype of each operand, the output first.
type dtypes [maxOperands]raw.DType

func dtypesOf(operands ...*raw.Tensor) (d dtypes) {
	for i, t := range operands {
		d[i] = t.DType()
	}
	return d
}

func (d dtypes) anyHalf() bool {
	for _, dtype := range d {
		if raw.IsHalf(dtype) {
			return true
		}
	}
	return false
}

// widener stands float32 buffers in for the half floats of one block after another.
type widener struct {
	dtypes dtypes
	room   block
}

// widen returns b with its half inputs converted, and with room in place of a half output.
func (w *widener) widen(b block) block {
	for i, dtype := range w.dtypes {
		if !raw.IsHalf(dtype) || len(b[i]) == 0 {
			continue
		}
		size := 2 * len(b[i])
		if len(w.room[i]) < size {
			w.releaseOne(i)
			w.room[i] = pool.Get(size)
		}
		if i > 0 {
			widenRun(dtype, view[float32](w.room[i][:size]), view[uint16](b[i]))
		}
		b[i] = w.room[i][:size]
	}
	return b
}

// narrow finishes the output of a block that was widened.
func (w *widener) narrow(out []byte) {
	if raw.IsHalf(w.dtypes[0]) {
		narrowRun(w.dtypes[0], view[uint16](out), view[float32](w.room[0]))
	}
}

// widenInput is widen for a kernel that has one input and returns its results.
func (w *widener) widenInput(x []uint16) []float32 {
	return view[float32](w.widen(block{1: bytesOf(x)})[1])
}

func (w *widener) release() {
	for i := range w.room {
		w.releaseOne(i)
	}
}

func (w *widener) releaseOne(i int) {
	if w.room[i] != nil {
		pool.Put(w.room[i])
	}
}
