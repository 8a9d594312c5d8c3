package raw

import (
	"runtime"
	"sync/atomic"

	"github.com/adjoint-go/adjoint/internal/core/pool"
)

// Storage is the memory behind a tensor and all its views. Its header is never reused, so a tensor
// can always tell that its memory has gone.
type Storage struct {
	Buffer
	place *Place
	// state is a kind of storage, plus oneReader for each read in progress. It is atomic once the
	// tensor is shared; a plain store before that is much cheaper.
	state uint32
	// Holds counts the cotangents that use the storage. Only its Owner touches it.
	Holds int32
	// Owner identifies the part of a pass that allocated the storage. It is set once.
	Owner uint64
	// Lender identifies the youngest pass whose parameters the elements were computed from, or is 0. It is set once.
	Lender uint64
}

// The kinds of storage.
const (
	permanent  uint32 = iota // left to the collector
	recyclable               // to be freed by Release
	borrowed                 // another storage's memory, valid until Release
	leaving                  // Keep is moving it out of the pool
	released

	oneReader = 8
	kindMask  = oneReader - 1
)

// Lifetime says who frees new storage.
type Lifetime uint8

// The lifetimes.
const (
	Collected       Lifetime = iota // the collector
	CollectedInPass                 // the collector, which may be asked to do so sooner
	Recycled                        // the caller, who must Release or Keep it
)

// Allocate gives a tensor that Describe returned its memory, with arbitrary contents.
func (t *Tensor) Allocate(lifetime Lifetime) (err error) {
	s, size := t.storage, t.size*t.dtype.Size()
	switch {
	case s.place.Pooled && lifetime == Recycled:
		s.Host, err = pool.TryGet(size)
	case s.place.Pooled && lifetime == CollectedInPass:
		s.Host, err = pool.ResultInPass(size)
	default:
		s.Buffer, err = s.place.Driver.Allocate(s.place.Device, size, lifetime == Recycled)
	}
	if err == nil && lifetime == Recycled {
		s.state = recyclable
	}
	return err
}

func (s *Storage) kind() uint32 { return atomic.LoadUint32(&s.state) & kindMask }

// Released reports whether the memory has gone.
func (s *Storage) Released() bool { return s.kind() == released }

// Forgo makes a storage that was never allocated count as released.
func (s *Storage) Forgo() { atomic.StoreUint32(&s.state, released) }

// Borrowed reports whether the memory is on loan from another storage.
func (s *Storage) Borrowed() bool { return s.kind() == borrowed }

// Permanent reports whether the memory lasts as long as the storage is reachable.
func (s *Storage) Permanent() bool { return s.kind() == permanent }

// BeginRead keeps the memory where it is until EndRead, whatever other goroutines do. It reports
// false if the memory has gone. A read that never ends, after a panic, only costs the recycling.
func (s *Storage) BeginRead() bool {
	for {
		switch state := atomic.LoadUint32(&s.state); state & kindMask {
		case permanent:
			return true
		case released:
			return false
		case leaving:
			runtime.Gosched()
		default:
			if atomic.CompareAndSwapUint32(&s.state, state, state+oneReader) {
				return true
			}
		}
	}
}

// EndRead ends what BeginRead began.
func (s *Storage) EndRead() {
	if !s.Permanent() {
		atomic.AddUint32(&s.state, ^uint32(oneReader-1))
	}
}

// Keep makes the storage permanent. It reports false if that comes too late.
func (s *Storage) Keep() bool {
	for {
		state := atomic.LoadUint32(&s.state)
		switch kind := state & kindMask; {
		case kind == permanent || kind == released:
			return kind == permanent
		case kind == leaving:
			runtime.Gosched()
		case state == recyclable && s.place.Pooled: // nobody is reading, so the memory can move
			if atomic.CompareAndSwapUint32(&s.state, state, leaving) {
				s.Host = pool.Keep(s.Host)
				atomic.StoreUint32(&s.state, permanent)
			}
		case atomic.CompareAndSwapUint32(&s.state, state, permanent) && kind == recyclable && s.place.Pooled:
			pool.Abandon(s.Host)
		}
	}
}

// Release ends a temporary storage and recycles its memory. One that a goroutine is still reading
// is kept instead, and any other is left alone.
func (s *Storage) Release() {
	state := atomic.LoadUint32(&s.state)
	if kind := state & kindMask; kind != recyclable && kind != borrowed {
		return
	}
	if state >= oneReader || !atomic.CompareAndSwapUint32(&s.state, state, released) {
		s.Keep()
		return
	}
	switch {
	case state == borrowed:
	case s.place.Pooled:
		pool.Put(s.Host)
	default:
		s.place.Driver.Free(s.Buffer)
	}
	s.Buffer = Buffer{}
}

// Size returns the bytes of memory.
func (s *Storage) Size() int {
	if s.Remote != nil {
		return s.Remote.Size()
	}
	return len(s.Host)
}
