package train

import (
	"cmp"
	"sync/atomic"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/quant"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
)

// A matrix of floats becomes quantised when its value is replaced by packed bytes, and stops being so
// when they are replaced by floats. Passes and traces hold those bytes as they hold any value.

// isPacked reports whether a stored value is the packed form of the floats that a layout describes.
func isPacked(stored, layout *raw.Tensor) bool {
	return stored.DType() == raw.Uint8 && layout.DType().IsFloat()
}

func formatOf(packed, layout *raw.Tensor) quant.Format {
	return quant.Of(layout.Shape()[0], layout.Shape()[1], packed.Size())
}

func (v *version) layout() *raw.Tensor { return cmp.Or(v.floats, v.tensor) }

// floatsOf returns a layout without memory for the floats that packed bytes stand for.
func floatsOf(packed *raw.Tensor, dtype raw.DType, shape []int) *raw.Tensor {
	return raw.Wrap(packed.Place(), raw.Buffer{}, dtype, shape, nil)
}

// Bits returns those of a quantised variable, or 0.
func (v *Variable) Bits() int {
	if current := v.version(); current.floats != nil {
		return formatOf(current.tensor, current.floats).Bits
	}
	return 0
}

// AsQuantized describes one of the variable's stored values, if that is quantised.
func (v *Variable) AsQuantized(stored *engine.Value) (ops.Quantized, bool) {
	if layout := v.Layout(); isPacked(stored.Raw(), layout) {
		return ops.Quantized{Format: formatOf(stored.Raw(), layout), Packed: stored, DType: layout.DType()}, true
	}
	return ops.Quantized{}, false
}

// decoded returns what one of the variable's stored values stands for.
func (v *Variable) decoded(stored *engine.Value) *engine.Value {
	if w, ok := v.AsQuantized(stored); ok {
		return w.Dequantize()
	}
	return stored
}

// SetDecodedType changes the dtype of the floats that a quantised variable stands for.
func (v *Variable) SetDecodedType(dtype raw.DType) {
	v.lock()
	defer v.mu.Unlock()
	if current := v.current.Load(); current.floats != nil {
		v.current.Store(&version{tensor: current.tensor, floats: floatsOf(current.tensor, dtype, current.floats.Shape())})
		v.changes.Add(1)
	}
}

// newBytes returns bytes that start as zeros, and that fill then sets on the host.
func newBytes(op string, place *raw.Place, size int, fill func([]byte)) *raw.Tensor {
	t := engine.Allocate(op, place, raw.Uint8, size)
	kernel.Load(t, func(host *raw.Tensor) {
		clear(host.Bytes())
		fill(host.Bytes())
	})
	return t
}

// Pack returns a matrix in the packed form that can replace the value of a variable. It needs no
// memory for a float32 copy.
func (v *Variable) Pack(op string, matrix *engine.Value, bits int) (packed *raw.Tensor) {
	f := quant.Format{Bits: bits, Rows: matrix.Shape()[0], Columns: matrix.Shape()[1]}
	if !f.Fits() {
		panic(fault.With(fault.New(op, "the weight %q is empty or too large to quantise", v.Name()), matrix.Shape()))
	}
	var spoiled atomic.Bool
	matrix.Borrow(op, func(source *raw.Tensor) {
		source = kernel.OnHost(source)
		packed = newBytes(op, v.Layout().Place(), f.Size(), func(bytes []byte) {
			parallel.For(f.Panels(), 1, func(lo, hi int) {
				room := kernel.Scratch(source.Place(), raw.Float32, 1, f.Columns)
				defer room.Storage().Release()
				for i := lo * quant.Panel; i < min(hi*quant.Panel, f.Rows); i++ {
					if row := kernel.Compute(kernel.Copy{}, room, source.Slice(0, i, 1, 1)); !f.Row(bytes, i).Encode(raw.Data[float32](row)) {
						spoiled.Store(true)
					}
				}
			})
		})
	})
	if spoiled.Load() {
		panic(fault.New(op, "the weight %q holds an infinity or a NaN, which cannot be quantised", v.Name()))
	}
	return packed
}

// saved returns one of the variable's stored values as a state holds it.
func (v *Variable) saved(stored *engine.Value) *engine.Value {
	w, ok := v.AsQuantized(stored)
	if !ok {
		return stored
	}
	return engine.Wrap(newBytes("State", stored.Place(), w.SavedSize(), func(bytes []byte) { w.Save(bytes, kernel.OnHost(stored.Raw()).Bytes()) }))
}

// savedFormat reports whether an entry of a state is a quantised matrix, for a variable that could hold one.
func (v *Variable) savedFormat(op string, entry *engine.Value) (f quant.Format, ok bool) {
	if layout := v.Layout(); isPacked(entry.Raw(), layout) && layout.Rank() == 2 && entry.Rank() == 1 && entry.Size() >= quant.HeaderBytes {
		entry.Borrow(op, func(t *raw.Tensor) {
			f, ok = quant.Saved(raw.Read[uint8](kernel.OnHost(t.Slice(0, 0, quant.HeaderBytes, 1))), t.Size())
		})
	}
	return f, ok
}

// ShapeOf returns the shape of the value that an entry of a state would give the variable.
func (v *Variable) ShapeOf(op string, entry *engine.Value) []int {
	if f, ok := v.savedFormat(op, entry); ok {
		return []int{f.Rows, f.Columns}
	}
	return entry.Shape()
}

// PackedFrom returns the packed value that an entry of the right shape gives the variable, or nil if
// neither is quantised.
func (v *Variable) PackedFrom(op string, entry *engine.Value) (packed *raw.Tensor) {
	if f, ok := v.savedFormat(op, entry); ok {
		entry.Borrow(op, func(t *raw.Tensor) {
			saved := kernel.OnHost(t)
			bytes := saved.Bytes()
			if !saved.Contiguous() {
				bytes = raw.Read[uint8](saved)
			}
			packed = newBytes(op, v.Layout().Place(), f.Size(), func(to []byte) { f.Load(to, bytes) })
		})
	} else if bits := v.Bits(); bits != 0 {
		packed = v.Pack(op, entry, bits)
	}
	return packed
}
