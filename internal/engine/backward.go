package engine

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/core/timing"
)

// Backward returns the cotangent of each of xs, given those of ys. The result is nil for an x that
// no y depends on. The tape tracks every x; a nil seed is zero.
func (t *Tape) Backward(ys, seeds, xs []*Value) []*Value {
	gradients, _ := t.backward(ys, seeds, xs, false)
	for i, g := range gradients {
		if g != nil {
			gradients[i] = Cast(g, xs[i].DType())
		}
	}
	return gradients
}

// BackwardWithLookups is Backward for xs that are inputs of the tape. An x that was only used to look
// up a few rows gets a list of those lookups in place of a cotangent. A half x may get a float32 one.
func (t *Tape) BackwardWithLookups(ys, seeds, xs []*Value) (gradients []*Value, lookups map[int][]Lookup) {
	return t.backward(ys, seeds, xs, true)
}

func (t *Tape) backward(ys, seeds, xs []*Value, lists bool) (gradients []*Value, lookups map[int][]Lookup) {
	for _, y := range ys {
		t.RequireUncut(y, xs...)
	}
	t.mu.Lock()
	records, slots := t.lists.records, t.slots
	t.mu.Unlock()
	b := beginBackward(int(slots), t.arena)
	b.lists = lists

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

	gradients = make([]*Value, len(xs))
	if len(b.lookups) > 0 {
		lookups = map[int][]Lookup{}
	}
	for i, x := range xs {
		slot := t.find(x).slot
		gradients[i] = b.slots[slot].cotangent
		if lookups != nil && b.lookups[slot] != nil {
			lookups[i] = b.lookups[slot]
		}
	}
	b.end()
	return gradients, lookups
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
	reach    map[int32]*Value   // by slot, for checked values
	lists    bool               // the caller takes lookups
	lookups  map[int32][]Lookup // by slot, for those with no cotangent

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
	if recorder := timing.Active(); recorder != nil {
		defer recorder.Begin(r.op.Name(), timing.Backward).End()
	}
	if r.site != nil {
		defer r.blameBackward()
	}
	b.convertCotangents(r, results)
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
		case b.canList(r, slot, g):
			b.list(r, slot, g)
		default:
			b.pullBack(op, r, i, g)
		}
	}
}

func (b *backward) pullBack(op Op, r *record, i int, g *Value) {
	if slot := r.inputs[i]; b.canAddInPlace(r, slot, g) {
		b.addInPlace(r, slot, g)
	} else {
		b.add(slot, op.VJP(&r.Node, i, g))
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
	if g == nil {
		return
	}
	if len(b.lookups) > 0 {
		b.unlist(slot)
	}
	s := &b.slots[slot]
	if s.cotangent != nil {
		g = Accumulate(widened(s.cotangent), widened(g))
	}
	b.set(s, g)
}

func (b *backward) set(s *slotState, g *Value) {
	b.recycler.hold(g)
	b.recycler.drop(s.cotangent)
	s.cotangent, s.private = g, false
}
