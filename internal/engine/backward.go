package engine

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
)

// Backward returns the cotangent of each of xs, given those of ys. The result is nil for an x that
// no y depends on. The tape tracks every x; a nil seed is zero.
func (t *Tape) Backward(ys, seeds, xs []*Value) []*Value {
	t.mu.Lock()
	nodes := t.nodes
	b := backward{arena: t.arena, slots: t.ledger.Load().newSlots(int(t.slots))}
	t.mu.Unlock()

	for _, x := range xs {
		b.slots[t.find(x).slot] = slotState{wanted: true, needed: true}
	}
	for _, n := range nodes {
		if slices.ContainsFunc(n.slots, b.needs) {
			for i := range n.Out {
				b.slots[int(n.first)+i].needed = true
			}
		}
	}
	b.beginRecycling()
	for i, y := range ys {
		if layer := t.find(y); layer != nil && seeds[i] != nil {
			b.add(layer.slot, seeds[i].following(layer))
		}
	}
	var seen int // how much the arena held before this visit
	if b.arena != nil {
		seen = b.arena.mark()
	}
	for k, n := range slices.Backward(nodes) {
		if b.visit(n); b.arena != nil {
			// What was allocated after the previous node was recorded is out of reach of all that are left.
			seen = b.arena.releaseUnheld(int(nodes[max(k-1, 0)].mark), int(n.mark), seen)
		}
	}
	gradients := make([]*Value, len(xs))
	for i, x := range xs {
		gradients[i] = b.slots[t.find(x).slot].cotangent
	}
	return gradients
}

// following returns a seed that allocates where y does, and is checked if y is.
func (v *Value) following(y *Value) *Value {
	if y.checked {
		v = v.Checked()
	}
	return y.Beside(v)
}

type slotState struct {
	cotangent *Value
	wanted    bool // the caller asked for this cotangent
	needed    bool // it leads to one that is wanted
	private   bool // nothing else sees the cotangent's storage
}

type backward struct {
	slots []slotState
	arena *Arena // nil unless storage is recycled on the way
	owner uint64 // the stamp of storage allocated during this backward pass
}

func (b *backward) needs(slot int32) bool { return slot != untracked && b.slots[slot].needed }

// visit moves the cotangents of a node's outputs on to its inputs.
func (b *backward) visit(n *Node) {
	outputs := b.slots[n.first:][:len(n.Out)]
	reached := slices.ContainsFunc(outputs, func(s slotState) bool { return s.cotangent != nil })
	if !reached || !slices.ContainsFunc(n.slots, b.needs) {
		return
	}
	if n.site != nil {
		defer n.blameBackward()
	}
	switch {
	case n.op == nil:
		b.visitMulti(n, outputs)
	case !b.visitJoint(n, outputs[0].cotangent):
		for i, slot := range n.slots {
			if b.needs(slot) && !b.addInPlace(n, &b.slots[slot], outputs[0].cotangent) {
				b.add(slot, n.op.VJP(n, i, outputs[0].cotangent))
			}
		}
	}
	for i := range outputs {
		if !outputs[i].wanted {
			b.set(&outputs[i], nil)
		}
	}
}

// visitJoint reports whether the node's operation gave all its cotangents at once.
func (b *backward) visitJoint(n *Node, g *Value) bool {
	op, ok := n.op.(JointOp)
	if !ok || g.checked || Tracked(g) || Tracked(n.In...) {
		return false
	}
	var needed [3]bool
	for i, slot := range n.slots {
		needed[i] = b.needs(slot)
	}
	cotangents, ok := op.JointVJP(n, g, needed)
	for i, slot := range n.slots {
		b.add(slot, cotangents[i])
	}
	return ok
}

func (b *backward) visitMulti(n *Node, outputs []slotState) {
	cotangents, needed := make([]*Value, len(outputs)), make([]bool, len(n.In))
	for i, output := range outputs {
		cotangents[i] = output.cotangent
	}
	for i, slot := range n.slots {
		needed[i] = b.needs(slot)
	}
	results := n.multi.VJP(n, cotangents, needed)
	for _, g := range results { // they may share storage, which must outlast the first to be added up
		b.hold(g, 1)
	}
	for i, g := range results {
		if needed[i] {
			b.add(n.slots[i], g)
		}
		b.hold(g, -1)
	}
}

func (b *backward) add(slot int32, g *Value) {
	if g != nil {
		s := &b.slots[slot]
		b.set(s, Accumulate(s.cotangent, g))
	}
}

// addInPlace adds the share of a PartialOp to its input's cotangent, unless a tape or a check must see the sum.
func (b *backward) addInPlace(n *Node, s *slotState, g *Value) bool {
	if s.cotangent == nil {
		return false
	}
	op, ok := n.op.(PartialOp)
	if !ok || g.checked || s.cotangent.checked || Tracked(g, s.cotangent) {
		return false
	}
	if f, sum := Enter(op.Name(), s.cotangent, g), s.cotangent; !s.private {
		b.set(s, f.Result(Compute(kernel.Copy{}, f.New(sum.DType(), sum.Shape()...), sum)))
		s.private = true
	}
	op.AddVJP(n, g, s.cotangent.raw)
	return true
}

func (b *backward) beginRecycling() {
	if b.arena != nil {
		b.owner = clock.Add(1)
		b.arena.mu.Lock()
		b.arena.owner = b.owner
		b.arena.mu.Unlock()
	}
}

// set replaces a slot's cotangent. Cotangents often share storage, so uses are counted.
func (b *backward) set(s *slotState, g *Value) {
	b.hold(g, 1)
	b.hold(s.cotangent, -1)
	s.cotangent, s.private = g, false
}

func (b *backward) hold(g *Value, change int32) {
	if g == nil || b.arena == nil {
		return
	}
	s := g.raw.Storage()
	if s.Owner != b.owner && s.Owner != b.arena.level {
		return
	}
	if s.Holds += change; s.Holds == 0 && s.Owner == b.owner && !b.arena.pinned.Load() {
		s.Release()
	}
}
