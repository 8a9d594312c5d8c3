package raw

import "sync/atomic"

// Storage is the memory behind a tensor and all its views. Its header is never reused, so a tensor
// can always tell that its memory has gone.
type Storage struct {
	Buffer
	place *Place
	state atomic.Uint32
	// Holds counts the cotangents that use the storage, for the one backward pass that made it.
	Holds int32
}

const (
	permanent  uint32 = iota // left to the collector
	recyclable               // to be freed by Release
	borrowed                 // another storage's memory, valid until Release
	released
)

// Released reports whether the memory has gone.
func (s *Storage) Released() bool { return s.state.Load() == released }

// Temporary reports whether Release would end the storage.
func (s *Storage) Temporary() bool {
	state := s.state.Load()
	return state == recyclable || state == borrowed
}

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
