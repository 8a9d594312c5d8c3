package raw

import (
	"sync/atomic"

	"github.com/adjoint-go/adjoint/internal/core/pool"
)

// Storage is the memory behind a tensor and all its views. Its header is never reused, so a tensor
// can always tell that its memory has gone.
type Storage struct {
	Buffer
	place *Place
	state uint32 // atomic once the tensor is shared; a plain store before that is much cheaper
	// Holds counts the cotangents that use the storage. Only its Owner touches it.
	Holds int32
	// Owner identifies the part of a pass that allocated the storage. It is set once.
	Owner uint64
}

const (
	permanent  uint32 = iota // left to the collector
	recyclable               // to be freed by Release
	borrowed                 // another storage's memory, valid until Release
	released
)

func (s *Storage) allocate(place *Place, size int, recycle bool) (err error) {
	if s.place = place; recycle {
		s.state = recyclable
	}
	if recycle && place.Pooled && size <= surelyFits {
		s.Host = pool.Get(size)
		return nil
	}
	s.Buffer, err = place.Driver.Allocate(place.Device, size, recycle)
	return err
}

// Released reports whether the memory has gone.
func (s *Storage) Released() bool { return atomic.LoadUint32(&s.state) == released }

// Borrowed reports whether the memory is on loan from another storage.
func (s *Storage) Borrowed() bool { return atomic.LoadUint32(&s.state) == borrowed }

// Keep makes the storage permanent. It reports false if that comes too late.
func (s *Storage) Keep() bool {
	return atomic.CompareAndSwapUint32(&s.state, recyclable, permanent) || atomic.CompareAndSwapUint32(&s.state, borrowed, permanent) || !s.Released()
}

// Release ends a temporary storage and recycles its memory. Any other storage is left alone.
func (s *Storage) Release() {
	switch state := atomic.LoadUint32(&s.state); {
	case state == recyclable && atomic.CompareAndSwapUint32(&s.state, recyclable, released):
		if s.place.Pooled {
			pool.Put(s.Host)
		} else {
			s.place.Driver.Free(s.Buffer)
		}
		s.Buffer = Buffer{}
	case state == borrowed && atomic.CompareAndSwapUint32(&s.state, borrowed, released):
		s.Buffer = Buffer{}
	}
}
