package engine

import "slices"

// Backward returns the cotangent of each of xs, given those of ys. The result is nil for an x that
// no y depends on. The tape tracks every x; a nil seed is zero.
func (t *Tape) Backward(ys, seeds, xs []*Value) []*Value {
	for _, y := range ys {
		t.RequireUncut(y, xs...)
	}
	t.mu.Lock()
	records, slots := t.lists.records, t.slots
	t.mu.Unlock()
	b := beginBackward(int(slots), t.arena)

	for _, x := range xs {
		b.slots[t.find(x).slot] = slotState{wanted: true, needed: true}
	}
	for i := range records {
		b.markNeeded(&records[i])
	}
	for i, y := range ys {
		if layer := t.find(y); layer != nil && seeds[i] != nil {
			b.add(layer.slot, seedFor(layer, seeds[i]))
		}
	}
	for i := len(records) - 1; i >= 0; i-- {
		b.visit(&records[i])
		b.recycler.passed(records, i)
	}

	gradients := make([]*Value, len(xs))
	for i, x := range xs {
		gradients[i] = b.slots[t.find(x).slot].cotangent
	}
	b.end()
	return gradients
}

// seedFor returns a seed that allocates where y does, and is checked if y is.
func seedFor(y, seed *Value) *Value {
	if y.checked {
		seed = seed.Checked()
	}
	return seed.InArenaOf(y)
}

// backward is the state of one backward pass.
type backward struct {
	slots    []slotState
	recycler recycler
	reach    map[int32]*Value // by slot, for checked values

	// The lists that JointRules are given.
	cotangents []*Value
	needed     []bool
}

// slotState is what the backward pass knows of one value.
type slotState struct {
	cotangent *Value
	wanted    bool // the caller asked for this cotangent
	needed    bool // it leads to one that is wanted
	private   bool // nothing else sees the cotangent's storage
}

func (b *backward) needs(slot int32) bool { return slot != untracked && b.slots[slot].needed }

func (b *backward) resultsOf(r *record) []slotState { return b.slots[r.first:][:len(r.Out)] }

func (b *backward) markNeeded(r *record) {
	if slices.ContainsFunc(r.inputs, b.needs) {
		results := b.resultsOf(r)
		for i := range results {
			results[i].needed = true
		}
	}
}

// visit moves the cotangents of a node's results on to its inputs.
func (b *backward) visit(r *record) {
	results := b.resultsOf(r)
	reached := slices.ContainsFunc(results, func(s slotState) bool { return s.cotangent != nil })
	if !reached || !slices.ContainsFunc(r.inputs, b.needs) {
		return
	}
	if r.site != nil {
		defer r.blameBackward()
	}
	if op, ok := any(r.op).(Op); ok {
		if r.site != nil {
			b.followReach(op, r, results[0].cotangent)
		}
		b.pullBackEach(op, r, results[0].cotangent)
	} else {
		b.pullBackJointly(any(r.op).(JointRules), r, results)
	}
	for i := range results {
		if !results[i].wanted {
			b.set(&results[i], nil)
		}
	}
}

func (b *backward) pullBackEach(op Op, r *record, g *Value) {
	for i, slot := range r.inputs {
		switch {
		case !b.needs(slot):
		case b.canAddInPlace(r, slot, g):
			b.addInPlace(r, slot, g)
		default:
			b.add(slot, op.VJP(&r.Node, i, g))
		}
	}
}

func (b *backward) pullBackJointly(op JointRules, r *record, results []slotState) {
	b.cotangents, b.needed = slices.Grow(b.cotangents[:0], len(r.In)), b.needed[:0]
	for _, result := range results {
		b.cotangents = append(b.cotangents, result.cotangent)
	}
	for _, slot := range r.inputs {
		b.needed = append(b.needed, b.needs(slot))
	}
	gradients := op.VJP(&r.Node, b.cotangents, b.needed)
	b.recycler.hold(gradients...) // they may share storage, which must outlast the first to be added up
	for i, g := range gradients {
		if b.needed[i] {
			b.add(r.inputs[i], g)
		}
	}
	b.recycler.drop(gradients...)
}

// add adds g, which may be nil, to a slot's cotangent.
func (b *backward) add(slot int32, g *Value) {
	if g != nil {
		s := &b.slots[slot]
		b.set(s, Accumulate(s.cotangent, g))
	}
}

func (b *backward) set(s *slotState, g *Value) {
	b.recycler.hold(g)
	b.recycler.drop(s.cotangent)
	s.cotangent, s.private = g, false
}
