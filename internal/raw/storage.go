package raw

import "sync/atomic"

// Storage is the memory behind a tensor and all its views. Its header is never reused, so a tensor
// can always tell that its memory has gone.
type Storage struct {
	Buffer
	place *Place
	state atomic.Uint32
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

// Released reports whether the memory has gone.
func (s *Storage) Released() bool { return s.state.Load() == released }

// Borrowed reports whether the memory is on loan from another storage.
func (s *Storage) Borrowed() bool { return s.state.Load() == borrowed }

// Keep makes the storage permanent. It reports false if that comes too late.
func (s *Storage) Keep() bool {
	return s.state.CompareAndSwap(recyclable, permanent) || s.state.CompareAndSwap(borrowed, permanent) || !s.Released()
}

// Release ends a temporary storage and recycles its memory. Any other storage is left alone.
func (s *Storage) Release() {
	switch state := s.state.Load(); {
	case state == recyclable && s.state.CompareAndSwap(recyclable, released):
		s.place.Driver.Free(s.Buffer)
		s.Buffer = Buffer{}
	case state == borrowed && s.state.CompareAndSwap(borrowed, released):
		s.Buffer = Buffer{}
	}
}
