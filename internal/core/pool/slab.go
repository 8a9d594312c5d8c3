package pool

import "unsafe"

// A slab is one allocation from the Go heap, as large as the request that found no free memory.
// Later requests cut it into blocks.

// A block is a part of a slab that is either lent or free. No two free blocks are neighbours.
type block struct {
	memory        []byte // its capacity runs to the slab's end
	before, after *block // its neighbours in the slab
	free          bool
	idle          bool   // it was free at the last trim, and has been since
	newer, older  *block // its neighbours in the list of free blocks
}

func (b *block) whole() bool { return b.before == nil && b.after == nil }

// class returns the largest class that the block can serve.
func (b *block) class() int {
	class, capacity := classOf(len(b.memory))
	if capacity > len(b.memory) {
		return class - 1
	}
	return class
}

// slabSet keeps the accounts of all slabs.
type slabSet struct {
	newest [classCount]*block // the free blocks of each class
	lent   map[*byte]*block

	totalBytes, lentBytes int
	// The most that was lent at once since the last trim, and in the period before.
	peak, earlierPeak int
}

func newSlabSet() *slabSet { return &slabSet{lent: map[*byte]*block{}} }

// take cuts a buffer from the smallest free block that holds it, or returns nil.
func (s *slabSet) take(capacity int) []byte {
	class, _ := classOf(capacity)
	for _, b := range s.newest[class:] {
		if b == nil {
			continue
		}
		s.unlist(b)
		if len(b.memory) > capacity {
			rest := &block{memory: b.memory[capacity:], before: b, after: b.after}
			if b.after != nil {
				b.after.before = rest
			}
			b.memory, b.after = b.memory[:capacity], rest
			s.list(rest)
		}
		s.lend(b)
		return b.memory[:capacity:capacity]
	}
	return nil
}

// add enters a new slab, all of which is lent.
func (s *slabSet) add(slab []byte) {
	s.totalBytes += len(slab)
	s.lend(&block{memory: slab})
}

func (s *slabSet) lend(b *block) {
	s.lent[unsafe.SliceData(b.memory)] = b
	s.lentBytes += len(b.memory)
	s.peak = max(s.peak, s.lentBytes)
}

func (s *slabSet) endLoan(b *block) {
	delete(s.lent, unsafe.SliceData(b.memory))
	s.lentBytes -= len(b.memory)
}

// put frees a buffer's block, and merges it with its free neighbours.
func (s *slabSet) put(buffer []byte) {
	b := s.lent[unsafe.SliceData(buffer)]
	if b == nil { // its slab was abandoned
		return
	}
	s.endLoan(b)
	if b.after != nil && b.after.free {
		s.unlist(b.after)
		b.absorbNext()
	}
	if b.before != nil && b.before.free {
		b = b.before
		s.unlist(b)
		b.absorbNext()
	}
	s.list(b)
}

func (b *block) absorbNext() {
	next := b.after
	b.memory, b.after = b.memory[:len(b.memory)+len(next.memory)], next.after
	if b.after != nil {
		b.after.before = b
	}
}

func (s *slabSet) list(b *block) {
	newest := &s.newest[b.class()]
	b.free, b.idle, b.newer, b.older = true, false, nil, *newest
	if b.older != nil {
		b.older.newer = b
	}
	*newest = b
}

func (s *slabSet) unlist(b *block) {
	if b.newer == nil {
		s.newest[b.class()] = b.older
	} else {
		b.newer.older = b.older
	}
	if b.older != nil {
		b.older.newer = b.newer
	}
	b.free, b.newer, b.older = false, nil, nil
}

// isWhole reports whether a lent buffer is all of its slab.
func (s *slabSet) isWhole(buffer []byte) bool {
	b := s.lent[unsafe.SliceData(buffer)]
	return b != nil && b.whole()
}

// abandon forgets the slab of a lent buffer, with all its blocks.
func (s *slabSet) abandon(buffer []byte) {
	b := s.lent[unsafe.SliceData(buffer)]
	for b != nil && b.before != nil {
		b = b.before
	}
	for ; b != nil; b = b.after {
		if b.free {
			s.unlist(b)
		} else {
			s.endLoan(b)
		}
		s.totalBytes -= len(b.memory)
	}
}

// slackShare is how much the slabs may exceed the recent peak, as one part in so many. Without
// slack, a step that repeats would take long to settle on one set of slabs.
const slackShare = 16

// makeRoom drops free slabs until one more of a size keeps the total near the recent peak, or drops
// them all. It returns their memory.
func (s *slabSet) makeRoom(size int, all bool) [][]byte {
	needed := max(s.peak, s.earlierPeak, s.lentBytes+size)
	return s.drop(func(*block) bool { return all || s.totalBytes+size > needed+needed/slackShare })
}

// dropIdle drops the slabs that nobody used since its last call, and returns their memory.
func (s *slabSet) dropIdle() [][]byte {
	s.earlierPeak, s.peak = s.peak, s.lentBytes
	return s.drop(func(b *block) bool {
		wasIdle := b.idle
		b.idle = true
		return wasIdle
	})
}

// drop offers each slab that is wholly free to chosen, the smallest first.
func (s *slabSet) drop(chosen func(*block) bool) (dropped [][]byte) {
	for _, b := range s.newest {
		for b != nil {
			older := b.older
			if b.whole() && chosen(b) {
				s.unlist(b)
				s.totalBytes -= len(b.memory)
				dropped = append(dropped, b.memory)
			}
			b = older
		}
	}
	return dropped
}

func (s *slabSet) hasFree() bool { return s.totalBytes > s.lentBytes }
