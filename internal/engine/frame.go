package engine

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// Frame is what an operation needs to run a kernel: where its results go.
type Frame struct {
	Op    string
	Place *raw.Place

	arena   *Arena
	room    *raw.Header // for the first tensor, if not nil
	checked bool
	worst   severity // among the inputs, when checked
}

// Room holds a constant and its tensor's header, so that they take one allocation. It serves once.
type Room struct {
	value  Value
	header raw.Header
}

// Enter checks that the inputs are alive and in one place. Apply does this for every Op; call it
// directly for a result that has no derivative, or for a fused kernel on values that are not Tracked.
// Inputs after the first may be nil.
func Enter(op string, in ...*Value) Frame {
	f := Frame{Op: op, Place: in[0].Place()}
	for _, v := range in {
		if v == nil {
			continue
		}
		if v.raw == nil || v.raw.Storage().Released() {
			v.Live(op) // panics; it is too large to inline
		}
		if place := v.raw.Place(); place != f.Place {
			panic(Refuse(op, in, "one operand is in %s and another in %s; move one with To", f.Place, place))
		}
		f.arena = younger(f.arena, v.arena)
		f.checked = f.checked || v.checked
	}
	if f.checked {
		f.worst = worstOf(in)
	}
	return f
}

// New allocates a row-major tensor with arbitrary contents.
func (f Frame) New(dtype raw.DType, shape ...int) *raw.Tensor { return f.NewStrided(dtype, shape, nil) }

// NewStrided allocates a tensor with the given dense strides.
func (f Frame) NewStrided(dtype raw.DType, shape, strides []int) *raw.Tensor {
	room := f.room
	if room == nil || room.Used() {
		room = new(raw.Header)
	}
	t, err := room.New(f.Place, dtype, shape, strides, f.arena != nil)
	if err != nil {
		panic(fault.With(fault.New(f.Op, "%w", err), shape))
	}
	if f.arena != nil {
		f.arena.own(t.Storage())
	}
	return t
}

// NewLike allocates a tensor laid out like the first model that is dense and has the same shape,
// so that a channels-last image stays so.
func (f Frame) NewLike(dtype raw.DType, shape []int, models ...*Value) *raw.Tensor {
	for _, model := range models {
		if t := model.raw; slices.Equal(t.Shape(), shape) && t.Dense() {
			if t.Contiguous() {
				break
			}
			return f.NewStrided(dtype, shape, t.Strides())
		}
	}
	return f.NewStrided(dtype, shape, nil)
}

// NewIn is New for a tensor that ResultIn will make a constant in the same room.
func (f Frame) NewIn(r *Room, dtype raw.DType, shape ...int) *raw.Tensor {
	f.room = &r.header
	return f.NewStrided(dtype, shape, nil)
}

// ResultIn is Result without an allocation.
func (f Frame) ResultIn(r *Room, t *raw.Tensor) *Value { return f.resultIn(&r.value, t) }

// Result returns a tensor that the frame computed as a constant.
func (f Frame) Result(t *raw.Tensor) *Value { return f.resultIn(new(Value), t) }

func (f Frame) resultIn(v *Value, t *raw.Tensor) *Value {
	if f.checked {
		f.report(t)
	}
	v.raw, v.arena, v.checked = t, f.arena, f.checked
	return v
}

// Compute runs a kernel that has one output, and returns that. Nil inputs stay nil.
func Compute[S kernel.Spec](spec S, out *raw.Tensor, in ...*Value) *raw.Tensor {
	args := kernel.Args{Out: kernel.Out{out}}
	for i, v := range in {
		if v != nil {
			args.In[i] = v.raw
		}
	}
	kernel.Run(spec, args)
	return out
}
