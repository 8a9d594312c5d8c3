// Package engine applies operations to tensors and differentiates them.
//
// A [Value] is an onion: a raw tensor at the core, and one layer for each [Tape] that tracks it,
// the youngest outermost. [Apply] peels the youngest layer off its inputs, applies the operation to
// what is left, and records it or pushes tangents through it. Derivative rules run on peeled values
// with ordinary operations, so older tapes see them, and every order and mix of modes works.
package engine

import (
	"unsafe"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// Value is an immutable tensor. The public Tensor is defined as one, so their pointers convert.
type Value fields

// fields has a name so that the constraint of Convert can refer to it.
type fields = struct {
	raw   *raw.Tensor
	arena *Arena // where results computed from this value get their storage

	tape    *Tape  // the youngest tape that tracks this value, or nil
	inner   *Value // the same value without that tape
	tangent *Value // on a forward tape
	slot    int32  // on a reverse tape

	checked bool // operations that depend on this value report new NaNs and infinities
}

// Convert views a slice of pointers to Value as pointers to a type defined as Value, or the reverse.
func Convert[To, From ~fields](values []*From) []*To {
	return unsafe.Slice((**To)(unsafe.Pointer(unsafe.SliceData(values))), len(values))
}

// Wrap returns a constant.
func Wrap(t *raw.Tensor) *Value { return &Value{raw: t} }

// Raw returns the raw tensor. Its layout is always valid; before reading its elements, call Live.
func (v *Value) Raw() *raw.Tensor {
	if v == nil || v.raw == nil {
		panicNil()
	}
	return v.raw
}

func panicNil() { panic(fault.New("Tensor", "the tensor is nil")) }

// Live returns the raw tensor, after checking on behalf of an operation that its storage is still there.
func (v *Value) Live(op string) *raw.Tensor {
	if v.Raw().Storage().Released() {
		panic(v.recycled(op))
	}
	return v.raw
}

func (v *Value) recycled(op string) *fault.Error {
	return fault.With(fault.New(op, "the tensor's pass has recycled its storage; call Detach inside the pass to keep it"), v.Shape())
}

// Shape returns the sizes of the axes. The caller must not change it.
func (v *Value) Shape() []int { return v.Raw().Shape() }

// Rank returns the number of axes.
func (v *Value) Rank() int { return v.Raw().Rank() }

// Size returns the number of elements.
func (v *Value) Size() int { return v.Raw().Size() }

// DType returns the element type.
func (v *Value) DType() raw.DType { return v.Raw().DType() }

// Place returns the backend and device.
func (v *Value) Place() *raw.Place { return v.Raw().Place() }

// Constant returns v as no tape sees it. Inside a pass it lives as long as v does.
func (v *Value) Constant() *Value {
	for v.Raw(); v.tape != nil; {
		v = v.inner
	}
	return v
}

// Detach returns a constant that keeps its storage for good.
func (v *Value) Detach() *Value {
	if !v.Raw().Storage().Keep() {
		panic(v.recycled("Detach"))
	}
	return Wrap(v.raw)
}

// Keep makes v's storage permanent, and leaves it tracked.
func (v *Value) Keep(op string) *Value {
	if !v.Raw().Storage().Keep() {
		panic(v.recycled(op))
	}
	return v.current()
}

// Tracked reports whether an open tape tracks any of the values. Nil values are skipped.
func Tracked(values ...*Value) bool {
	for _, v := range values {
		if v != nil && v.current().tape != nil {
			return true
		}
	}
	return false
}

// RecordedOnce reports whether just one tape tracks the values, a reverse one, and none is checked.
func RecordedOnce(values ...*Value) bool {
	var tape *Tape
	for _, v := range values {
		if v = v.current(); v.checked {
			return false
		}
		if v.tape == nil {
			continue
		}
		if v.tape.forward || tape != nil && v.tape != tape || v.inner.current().tape != nil {
			return false
		}
		tape = v.tape
	}
	return tape != nil
}

// current drops the layers of tapes that have closed.
func (v *Value) current() *Value {
	for v.tape != nil && v.tape.closed.Load() {
		v = v.inner
	}
	return v
}

// rebuilt returns a copy of v with a change made to every layer.
func (v *Value) rebuilt(change func(*Value)) *Value {
	layer := *v
	change(&layer)
	if layer.inner != nil {
		layer.inner = layer.inner.rebuilt(change)
	}
	return &layer
}

// layer returns the start of a new outer layer for v.
func (v *Value) layer(t *Tape) Value {
	return Value{raw: v.raw, arena: v.arena, tape: t, inner: v, checked: v.checked}
}

// Refuse returns the error with which an operation turns its operands down.
func Refuse(op string, operands []*Value, format string, args ...any) *fault.Error {
	e := fault.New(op, format, args...)
	for _, v := range operands {
		if v != nil && v.raw != nil {
			e = fault.With(e, v.Shape())
		}
	}
	return e
}
