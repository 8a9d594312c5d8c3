package engine

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// Tape is one level of differentiation. A reverse tape records nodes; a forward tape only tags the
// values that carry its tangents. It is safe for concurrent use.
type Tape struct {
	level   uint64
	forward bool
	closed  atomic.Bool
	arena   *Arena                 // set on a pass's own tape, whose backward pass recycles as it goes
	ledger  atomic.Pointer[ledger] // likewise, until it closes

	mu    sync.Mutex
	nodes []*Node
	slots int32
}

// NewTape opens a reverse tape.
func NewTape() *Tape { return &Tape{level: clock.Add(1)} }

// NewForwardTape opens a forward tape.
func NewForwardTape() *Tape { return &Tape{level: clock.Add(1), forward: true} }

// NewTape opens the reverse tape of the arena's pass. It serves one Backward, which ends the life
// of every value in the arena but the gradients.
func (a *Arena) NewTape() *Tape {
	l := ledgers.Get().(*ledger)
	t := &Tape{level: clock.Add(1), arena: a, nodes: l.nodes}
	t.ledger.Store(l)
	return t
}

// Close ends the tape: the values that it tracked become constants to it.
func (t *Tape) Close() {
	t.closed.Store(true)
	t.mu.Lock()
	defer t.mu.Unlock()
	if l := t.ledger.Swap(nil); l != nil {
		l.close(t.nodes)
	}
	t.nodes = nil
}

// Watch returns x as an input of the reverse tape. A value that the tape tracks already stays as it is.
func (t *Tape) Watch(op string, x *Value) *Value {
	if x = t.admit(op, x); x.tape == t {
		return x
	}
	return t.watchIn(new(Value), x)
}

func (t *Tape) watchIn(layer, x *Value) *Value {
	*layer = x.layer(t)
	t.mu.Lock()
	layer.slot = t.slots
	t.slots++
	t.mu.Unlock()
	return layer
}

// Leaf is room for a constant and a tape's layer of it. A pass allocates those of all its parameters at once.
type Leaf struct {
	Room
	watched Value
}

// Borrow returns t, on loan, as a member of an arena and as an input of a tape, if that is not nil.
func (l *Leaf) Borrow(t *raw.Tensor, arena *Arena, tape *Tape) *Value {
	l.value.raw, l.value.arena = l.header.Borrow(t), arena
	if tape == nil {
		return &l.value
	}
	return tape.watchIn(&l.watched, &l.value)
}

// Seed returns x as an input of the forward tape.
func (t *Tape) Seed(op string, x, tangent *Value) *Value { return t.Push(t.admit(op, x), tangent) }

func (t *Tape) admit(op string, x *Value) *Value {
	if !x.DType().IsFloat() {
		panic(Refuse(op, []*Value{x}, "only floats have derivatives, and the tensor is %s; Cast it first", x.DType()))
	}
	if x = x.current(); x.tape != nil && x.tape.level > t.level {
		panic(Refuse(op, []*Value{x}, "a younger tape tracks the tensor; create the outer tape first, or Detach"))
	}
	return x
}

// Push returns v with a tangent on the forward tape. Without a tangent it is a constant there.
func (t *Tape) Push(v, tangent *Value) *Value {
	if tangent == nil || !v.DType().IsFloat() {
		return v
	}
	layer := v.layer(t)
	layer.tangent = tangent
	return &layer
}

// find returns the tape's layer of v, or nil if the tape does not track v.
func (t *Tape) find(v *Value) *Value {
	for v.Raw(); v.tape != nil && v.tape.level >= t.level; v = v.inner {
		if v.tape == t {
			return v
		}
	}
	return nil
}

// Tracks reports whether v depends on an input of the tape.
func (t *Tape) Tracks(v *Value) bool { return t.find(v) != nil }

// Peel returns v as only older tapes see it, and its tangent if this forward tape gave it one.
func (t *Tape) Peel(v *Value) (inner, tangent *Value) {
	if layer := t.find(v); layer != nil {
		return layer.inner, layer.tangent
	}
	for v.tape != nil && v.tape.level > t.level {
		v = v.inner
	}
	return v, nil
}

// RecordedForeign reports whether the tape holds an operation whose rules came from outside the library.
func (t *Tape) RecordedForeign() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.ContainsFunc(t.nodes, func(n *Node) bool {
		_, ok := n.multi.(ForeignOp)
		return ok
	})
}

// record appends a node and returns the slot of its first output.
func (t *Tape) record(n *Node) int32 {
	t.mu.Lock()
	if t.arena != nil {
		n.mark = int32(t.arena.mark())
	}
	n.first = t.slots
	t.slots += int32(len(n.Out))
	t.nodes = append(t.nodes, n)
	t.mu.Unlock()
	return n.first
}
