package engine

import (
	"slices"
	"sync"
)

// Deferrer is the level that puts operations off, so that they can run together. Their results have
// shapes but no memory yet. At any other operation, or when Go code reads a value, it catches up and closes.
type Deferrer struct {
	Tag
	arena *Arena
	waits func(Operation) bool

	mu      sync.Mutex
	pending []Node
}

// NewDeferrer opens a level for values of an arena. The primitives that wait have one new result each.
func NewDeferrer(arena *Arena, waits func(Operation) bool) *Deferrer {
	d := &Deferrer{arena: arena, waits: waits}
	d.Open(d)
	return d
}

// Operation returns what was applied.
func (n *Node) Operation() Operation { return n.op }

// Follow returns v, a Bare member of the arena, as a value whose operations may wait.
func (d *Deferrer) Follow(v *Value) *Value { return d.wrap(v) }

// Differentiates implements Level.
func (*Deferrer) Differentiates() bool { return false }

// Hides implements Level. The caller is about to read.
func (d *Deferrer) Hides() *Hidden {
	d.Finish(nil)
	return nil
}

// Apply implements Level.
func (d *Deferrer) Apply(c *Call) {
	for i, v := range c.In {
		c.In[i] = d.Unwrap(v)
	}
	if !d.putOff(c) {
		d.Finish(nil)
		c.PassOn()
	}
}

func (d *Deferrer) putOff(c *Call) bool {
	shortLived := func(v *Value) bool { return younger(d.arena, v.arena) != d.arena }
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed.Load() || !d.waits(c.Op) || !Bare(c.In...) || slices.ContainsFunc(c.In, shortLived) {
		return false
	}
	declared := Results{op: c.Op, arena: d.arena, Place: sharedPlace(c.Op, c.In)}
	c.Op.(Primitive).Shape(&declared, c.In)
	d.pending = append(d.pending, Node{In: slices.Clone(c.In), Out: declared.values, op: c.Op})
	c.Out = append(c.Out, d.wrap(declared.values[0]))
	return true
}

// Finish closes the level, and offers what is pending to takeOver, which may be nil. If that reports
// true, the pending results count as recycled. Otherwise they are computed one by one.
func (d *Deferrer) Finish(takeOver func(pending []Node) bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	defer d.Close()
	pending := d.pending
	d.pending = nil
	taken := len(pending) > 0 && takeOver != nil && takeOver(pending)
	for _, n := range pending {
		if result := n.Out[0].raw; taken {
			result.Storage().Forgo()
		} else {
			c := newCall(n.op, n.In)
			c.results.arena, c.results.out = d.arena, append(c.results.out, result)
			c.run(n.op.(Primitive))
			c.results.arena = nil
			c.end()
		}
	}
}
