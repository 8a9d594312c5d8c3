package engine

import (
	"slices"
	"sync"

	"github.com/adjoint-go/adjoint/internal/core/fault"
)

// Tape is the level of reverse mode. It records each operation, so that Backward can walk them in
// reverse. It is safe for concurrent use.
type Tape struct {
	Tag
	arena *Arena // set on a pass's own tape, whose backward pass recycles as it goes

	mu    sync.Mutex
	lists *tapeLists // nil once closed
	slots int32      // how many values have been given a number
}

// record is a node on a tape.
type record struct {
	Node
	inputs []int32     // the slots of In; untracked where there is none
	first  int32       // the slot of Out[0]; the others follow it
	mark   int32       // for the recycler
	site   *fault.Site // where the user applied it, for checked values
}

const untracked = -1

// NewTape opens a reverse tape.
func NewTape() *Tape {
	t := &Tape{lists: takeTapeLists()}
	t.Open(t)
	return t
}

// Close ends the tape: the values that it tracked become constants to it.
func (t *Tape) Close() {
	t.Tag.Close()
	t.mu.Lock()
	lists := t.lists
	t.lists = nil
	t.mu.Unlock()
	lists.recycle()
}

// Differentiates implements Level.
func (*Tape) Differentiates() bool { return true }

// Hides implements Level.
func (*Tape) Hides() *Hidden { return nil }

// Watch returns x as an input of the tape. A value that the tape tracks already stays as it is.
func (t *Tape) Watch(op string, x *Value) *Value {
	x = t.admit(op, x)
	if x.tag == &t.Tag {
		return x
	}
	layer := t.wrap(x)
	layer.slot = t.takeSlots(1)
	return layer
}

// takeSlots returns the first of n new slots.
func (t *Tape) takeSlots(n int) int32 {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.slots += int32(n)
	return t.slots - int32(n)
}

// Apply implements Level.
func (t *Tape) Apply(c *Call) {
	op := c.Op
	in, slots := make([]*Value, 0, 8), make([]int32, 0, 8)
	for i, v := range c.In {
		slot := int32(untracked)
		if v.tag == &t.Tag {
			v, slot = v.inner, v.slot
		}
		c.In[i] = v
		in, slots = append(in, v), append(slots, slot)
	}
	c.PassOn()
	if !hasDerivative(op, c.Out) {
		return
	}
	keepFor(&t.Tag, in)
	first := t.record(op, in, slots, c.Out)
	layers := make([]Value, len(c.Out))
	for i, y := range c.Out {
		if isFloat(y) {
			c.Out[i] = t.wrapIn(&layers[i], y)
			layers[i].slot = first + int32(i)
		}
	}
}

func isFloat(v *Value) bool { return v != nil && v.raw.DType().IsFloat() }

func hasDerivative(op Operation, out []*Value) bool {
	switch any(op).(type) {
	case Op, JointRules:
		return slices.ContainsFunc(out, isFloat)
	}
	return false
}

// record appends a node and returns the slot of its first result.
func (t *Tape) record(op Operation, in []*Value, slots []int32, out []*Value) (first int32) {
	site := siteIfChecked(in)
	t.mu.Lock()
	first = t.slots
	t.slots += int32(len(out))
	if l := t.lists; l != nil { // another goroutine may have closed the tape
		l.records = append(l.records, record{})
		r := &l.records[len(l.records)-1]
		r.op, r.In, r.Out = op, stored(&l.values, in), stored(&l.values, out)
		r.inputs, r.first, r.mark, r.site = stored(&l.slots, slots), first, t.arena.mark(), site
	}
	t.mu.Unlock()
	return first
}

// RecordedForeign reports whether the tape holds an operation whose rules came from outside the library.
func (t *Tape) RecordedForeign() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.ContainsFunc(t.lists.records, func(r record) bool {
		_, foreign := r.op.(ForeignOp)
		return foreign
	})
}

// Widest returns the most elements that the operands and results of one recorded operation have together.
func (t *Tape) Widest() (widest int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, r := range t.lists.records {
		widest = max(widest, elementsOf(r.In)+elementsOf(r.Out))
	}
	return widest
}

func elementsOf(values []*Value) (count int) {
	for _, v := range values {
		if v != nil {
			count += v.Size()
		}
	}
	return count
}
