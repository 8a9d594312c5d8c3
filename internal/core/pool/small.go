package pool

import "unsafe"

// smallClasses is the number of classes up to largestSmall, and one doubling more for take to look at.
const smallClasses = 13 * classesPerDoubling

// smallLists holds the free small buffers of each class. The last one put back is the first taken,
// while it is still in cache. A sync.Pool would not do: it drops buffers at every other collection.
type smallLists [smallClasses]smallList

type smallList struct {
	free     []*byte
	capacity int
	idle     int // how many of the oldest buffers nobody needed since the last trim
}

// take returns a buffer of the class or one up to twice as large, or nil.
func (s *smallLists) take(class int) []byte {
	for i := class; i <= class+classesPerDoubling; i++ {
		list := &s[i]
		if last := len(list.free) - 1; last >= 0 {
			start := list.free[last]
			list.free[last] = nil
			list.free, list.idle = list.free[:last], min(list.idle, last)
			return unsafe.Slice(start, list.capacity)
		}
	}
	return nil
}

func (s *smallLists) put(buffer []byte) {
	class, capacity := classOf(cap(buffer))
	if capacity != cap(buffer) {
		panic("pool: the buffer did not come from Get")
	}
	list := &s[class]
	list.free, list.capacity = append(list.free, unsafe.SliceData(buffer)), capacity
}

// dropIdle forgets the buffers that nobody took since its last call, and reports whether any are left.
func (s *smallLists) dropIdle() (left bool) {
	for i := range s {
		list := &s[i]
		kept := copy(list.free, list.free[list.idle:])
		clear(list.free[kept:])
		list.free, list.idle = list.free[:kept], kept
		left = left || kept > 0
	}
	return left
}
