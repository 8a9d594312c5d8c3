package engine

import (
	"sync"

	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// NewTape opens the reverse tape of the arena's pass. It serves one Backward, which ends the life
// of every value in the arena but the gradients.
func (a *Arena) NewTape() *Tape {
	t := NewTape()
	t.arena = a
	return t
}

// mark returns how many tensors the arena has stored so far. The arena may be nil.
func (a *Arena) mark() int32 {
	if a == nil {
		return 0
	}
	a.mu.Lock()
	count := len(a.stored)
	a.mu.Unlock()
	return int32(count)
}

// recycler frees a pass's storage during its backward pass. Once a node has been visited, no earlier
// node can need what was allocated after the one before it. Cotangents often share storage, so
// their uses are counted instead. Without an arena it does nothing.
type recycler struct {
	arena *Arena
	owner uint64 // the stamp of storage allocated during this backward pass
	seen  int    // the arena's mark before the present visit
}

func newRecycler(a *Arena) recycler {
	if a == nil {
		return recycler{}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.owner = clock.Add(1)
	return recycler{arena: a, owner: a.owner, seen: len(a.stored)}
}

// passed recycles the results of the node that was just visited, and what its rules left behind.
func (r *recycler) passed(records []record, visited int) {
	a := r.arena
	if a == nil {
		return
	}
	from, to := records[max(visited-1, 0)].mark, records[visited].mark
	a.mu.Lock()
	if !a.pinned.Load() {
		releaseUnheld(a.stored[r.seen:])
		releaseUnheld(a.stored[from:to])
	}
	r.seen = len(a.stored)
	a.mu.Unlock()
}

func releaseUnheld(stored []*raw.Storage) {
	for _, s := range stored {
		if s.Holds == 0 {
			s.Release()
		}
	}
}

// counted returns a cotangent's storage if that belongs to the pass, and otherwise nil.
func (r *recycler) counted(g *Value) *raw.Storage {
	if g == nil || r.arena == nil {
		return nil
	}
	if s := g.raw.Storage(); s.Owner == r.owner || s.Owner == r.arena.age {
		return s
	}
	return nil
}

// hold notes a use of each cotangent. Nil ones are skipped.
func (r *recycler) hold(cotangents ...*Value) {
	for _, g := range cotangents {
		if s := r.counted(g); s != nil {
			s.Holds++
		}
	}
}

// drop undoes hold, and recycles what the backward pass made and no longer uses.
func (r *recycler) drop(cotangents ...*Value) {
	for _, g := range cotangents {
		s := r.counted(g)
		if s == nil {
			continue
		}
		s.Holds--
		if s.Holds == 0 && s.Owner == r.owner && !r.arena.pinned.Load() {
			s.Release()
		}
	}
}

// No value refers to the lists of a tape or of a backward pass, so the next one can reuse them.
var (
	spareTapeLists = sync.Pool{New: func() any { return new(tapeLists) }}
	spareBackwards = sync.Pool{New: func() any { return new(backward) }}
)

// tapeLists holds a tape's records, and the elements of their slices.
type tapeLists struct {
	records []record
	values  []*Value
	slots   []int32
}

func takeTapeLists() *tapeLists { return spareTapeLists.Get().(*tapeLists) }

func (l *tapeLists) recycle() {
	if l == nil {
		return
	}
	clear(l.records)
	clear(l.values)
	l.records, l.values, l.slots = l.records[:0], l.values[:0], l.slots[:0]
	spareTapeLists.Put(l)
}

// stored appends elements to a list, and returns them there.
func stored[E any](list *[]E, elements []E) []E {
	start := len(*list)
	for _, e := range elements { //nolint:staticcheck // one append of them all calls the runtime
		*list = append(*list, e)
	}
	return (*list)[start:len(*list):len(*list)]
}

func beginBackward(slots int, arena *Arena) *backward {
	b := spareBackwards.Get().(*backward)
	b.slots, b.recycler = append(b.slots[:0], make([]slotState, slots)...), newRecycler(arena)
	return b
}

func (b *backward) end() {
	clear(b.slots)
	b.reach, b.lookups = nil, nil
	b.recycler, b.cotangents = recycler{}, emptied(b.cotangents[:cap(b.cotangents)])
	spareBackwards.Put(b)
}
