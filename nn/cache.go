package nn

import (
	"slices"
	"sync/atomic"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

// KeyValueCache keeps one attention layer's keys and values from one pass to the next, so that each
// step of generation computes only its own. The zero value is empty.
//
// A cache belongs to one text, not to the model. A copy of it is a fork: the two grow apart.
type KeyValueCache struct {
	keys, values history
	reserved     int
}

// Len returns the number of positions held. Before Append, it is the Offset for the Mask.
func (c *KeyValueCache) Len() int {
	if c.keys.held == nil {
		return 0
	}
	return wrap(c.keys.held).Dim(-2)
}

// Append adds keys and values [..., positions, features], and returns all that the cache then holds.
// It takes time in proportion to what is added.
//
// Tensors that are being differentiated, batched or compiled stay so. The cache then lasts only as long as they do.
func (c *KeyValueCache) Append(key, value *tensor.Tensor) (keys, values *tensor.Tensor) {
	if key.Rank() < 2 || value.Rank() < 2 || key.Dim(-2) != value.Dim(-2) {
		panic(refuse(cacheOp, []*tensor.Tensor{key, value}, "the keys and values must be [..., positions, features], with the same positions"))
	}
	c.keys, c.values = c.keys.extended(unwrap(key), c.reserved), c.values.extended(unwrap(value), c.reserved)
	return wrap(c.keys.held), wrap(c.values.held)
}

// Reserve says how many positions the cache is likely to hold in the end, so that it need not grow by steps.
func (c *KeyValueCache) Reserve(positions int) { c.reserved = positions }

// Truncate forgets all but the first positions, for a text that goes on differently from there.
func (c *KeyValueCache) Truncate(positions int) {
	switch {
	case positions < 0 || positions > c.Len():
		panic(refuse(cacheOp, nil, "it holds %d positions, and cannot be cut to %d", c.Len(), positions))
	case positions == 0:
		c.keys, c.values = history{}, history{}
	default:
		c.keys.held, c.values.held = unwrap(wrap(c.keys.held).Narrow(-2, 0, positions)), unwrap(wrap(c.values.held).Narrow(-2, 0, positions))
	}
}

const cacheOp = "KeyValueCache"

// history is a tensor that grows along its positions.
type history struct {
	held *engine.Value
	room *historyRoom // nil unless held is a view of its first positions
}

// historyRoom is storage with positions to spare. Each is written once, so no view ever changes.
type historyRoom struct {
	tensor *raw.Tensor
	taken  atomic.Int64
}

func (h history) extended(x *engine.Value, reserved int) history {
	axis, old := x.Rank()-2, 0
	added := x.Shape()[axis]
	if h.held != nil {
		shape := h.held.Shape()
		if len(shape) != x.Rank() || !slices.Equal(shape[:axis], x.Shape()[:axis]) || shape[axis+1] != x.Shape()[axis+1] || h.held.DType() != x.DType() {
			panic(engine.Refuse(cacheOp, []*engine.Value{h.held, x}, "what is added may differ from what is held only in its positions; the dtypes are %s and %s", h.held.DType(), x.DType()))
		}
		engine.CheckOperands(cacheOp, h.held, x)
		old = shape[axis]
	}
	switch {
	case h.held == nil && !engine.Bare(x):
		return history{held: x}
	case h.held != nil && !engine.Bare(h.held, x):
		return history{held: ops.Concat(axis, h.held, x)}
	}
	length := old + added
	if h.room == nil || h.room.tensor.Shape()[axis] < length || !h.room.taken.CompareAndSwap(int64(old), int64(length)) {
		if reserved < length {
			reserved = length + length/2 + 64
		}
		h.room = &historyRoom{tensor: engine.Allocate(cacheOp, x.Place(), x.DType(), ops.WithSize(x.Shape(), axis, reserved)...)}
		h.room.taken.Store(int64(length))
		if old > 0 {
			h.room.write(h.held, 0)
		}
	}
	h.room.write(x, old)
	return history{engine.Wrap(h.room.tensor.Slice(axis, 0, length, 1)), h.room}
}

func (r *historyRoom) write(x *engine.Value, first int) {
	axis := x.Rank() - 2
	x.Borrow(cacheOp, func(t *raw.Tensor) { kernel.Compute(kernel.Copy{}, r.tensor.Slice(axis, first, t.Shape()[axis], 1), t) })
}
