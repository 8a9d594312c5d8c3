package engine

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// clock orders tapes and arenas by age.
var clock atomic.Uint64

// Arena owns the storage of one pass. There is no current arena: an operation allocates from the
// youngest open arena among its inputs, and its result belongs to that arena in turn.
type Arena struct {
	level  uint64
	closed atomic.Bool
	pinned atomic.Bool // an older tape has saved values from here, so nothing may be recycled

	mu     sync.Mutex
	owner  uint64         // stamped on new storage: level, then another during the backward pass
	limit  int            // if not zero, the bytes beyond which new storage is left to the collector
	held   int            // counted against the limit
	stored []*raw.Storage // in order of allocation
	inline [48]*raw.Storage
}

// NewArena opens an arena.
func NewArena() *Arena {
	a := &Arena{level: clock.Add(1)}
	a.owner, a.stored = a.level, a.inline[:0]
	return a
}

// NewBoundedArena opens an arena that holds about limit bytes at most. An arena cannot tell which of
// its values are dead, so the rest go to the collector, which can, and a long loop does not pile them up.
func NewBoundedArena(limit int) *Arena {
	a := NewArena()
	a.limit = limit
	return a
}

// Bind returns v as a member of the arena, unless that is closed or v is in a younger one already.
// Its storage is not affected.
func (a *Arena) Bind(v *Value) *Value {
	if v.Raw(); a.closed.Load() || younger(a, v.arena) == v.arena {
		return v
	}
	return v.rebuilt(func(layer *Value) { layer.arena = a })
}

// Wrap returns a constant that is a member of the arena.
func (a *Arena) Wrap(t *raw.Tensor) *Value { return &Value{raw: t, arena: a} }

// younger returns b if it is open and no older than a, and otherwise a.
func younger(a, b *Arena) *Arena {
	if b == nil || a == b || b.closed.Load() || a != nil && a.level > b.level {
		return a
	}
	return b
}

func (a *Arena) own(s *raw.Storage) {
	a.mu.Lock()
	s.Owner = a.owner
	if a.limit == 0 || a.takes(s) {
		a.stored = append(a.stored, s)
	} else {
		s.Keep()
	}
	a.mu.Unlock()
}

// takes counts s against the limit, if it fits.
func (a *Arena) takes(s *raw.Storage) bool {
	const header = 512 // roughly what a value costs besides its elements
	size := header + len(s.Host)
	if s.Remote != nil {
		size += s.Remote.Size()
	}
	if size > a.limit-a.held {
		return false
	}
	a.held += size
	return true
}

func (a *Arena) mark() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.stored)
}

// releaseUnheld recycles the storage that no cotangent uses, among that allocated between two marks
// or since a third. It returns the present mark.
func (a *Arena) releaseUnheld(from, to, since int) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.pinned.Load() {
		releaseUnheld(a.stored[since:])
		releaseUnheld(a.stored[from:min(to, len(a.stored))])
	}
	return len(a.stored)
}

func releaseUnheld(stored []*raw.Storage) {
	for _, s := range stored {
		if s.Holds == 0 {
			s.Release()
		}
	}
}

// Sweep recycles everything but v's storage. The caller vouches that nothing else is reachable.
func (a *Arena) Sweep(v *Value) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.stored = slices.DeleteFunc(a.stored, func(s *raw.Storage) bool {
		if s == v.raw.Storage() || a.pinned.Load() {
			return false
		}
		s.Release()
		return true
	})
}

// Leave closes the arena and hands its one result, v, over to another.
func (a *Arena) Leave(v *Value, to *Arena) *Value {
	v.Raw()
	a.Sweep(v)
	a.closed.Store(true)
	if a.pinned.Load() {
		to.pinned.Store(true)
	}
	for _, s := range a.stored {
		to.own(s)
	}
	return to.Bind(v)
}

// pin keeps the arena's storage for an older tape that saves its member v. That may have come from
// a pass between the two in age, so its own storage is kept as well.
func (a *Arena) pin(v *Value, tape *Tape) {
	a.pinned.Store(true)
	if s := v.raw.Storage(); s.Owner > tape.level || s.Borrowed() {
		s.Keep()
	}
}

// Pinned reports whether an older tape needs the arena's values to outlive it.
func (a *Arena) Pinned() bool { return a.pinned.Load() }

// Close recycles all storage that was not kept.
func (a *Arena) Close() {
	a.closed.Store(true)
	a.mu.Lock()
	defer a.mu.Unlock()
	pinned := a.pinned.Load()
	for _, s := range a.stored {
		if pinned {
			s.Keep()
		} else {
			s.Release()
		}
	}
	a.stored = nil
	clear(a.inline[:])
}

// Arena returns the open arena that v is a member of, or nil.
func (v *Value) Arena() *Arena { return younger(nil, v.arena) }

// Beside returns other as a member of v's arena, so that work on it alone also takes recycled storage.
func (v *Value) Beside(other *Value) *Value {
	if arena := v.Arena(); arena != nil {
		return arena.Bind(other)
	}
	return other
}

// Scoped runs f on its own arena if the inputs are in a pass, so that all but its result is recycled at once.
func Scoped(in []*Value, f func(in []*Value) *Value) *Value {
	var outer *Arena
	for _, v := range in {
		outer = younger(outer, v.arena)
	}
	if outer == nil {
		return f(in)
	}
	scope, bound := NewArena(), make([]*Value, len(in))
	for i, v := range in {
		bound[i] = scope.Bind(v)
	}
	return scope.Leave(f(bound), outer)
}
