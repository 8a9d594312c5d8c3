package pool

import (
	"fmt"
	"math"
	"runtime/debug"
	"sync/atomic"
)

// Go cannot recover from a failed allocation, and the system kills a process that touches more than
// it has. So memory is compared with what is at hand before it is taken.

const (
	// largestBuffer keeps the rounding of sizes from overflowing.
	largestBuffer = min(math.MaxInt/8*7, 1<<46)
	// margin is left for the rest of the program, and for the runtime's own needs.
	margin = 32 << 20
	// mostCredit is the most that is allocated between two looks at the system, which take 100 µs or so.
	mostCredit = 256 << 20
	// leastCounted spares the smallest allocations a shared counter.
	leastCounted = 1 << 10
)

// room is how many more bytes the process can have.
type room struct{ memory, addresses uint64 }

// credit is how much may be allocated before the next look. A small program never looks.
var credit atomic.Int64

func init() { credit.Store(margin / 2) }

// Reserve returns an error if size more bytes do not fit. Call it just before allocating them.
func Reserve(size int) error {
	if size < leastCounted {
		return nil
	}
	if size > largestBuffer {
		return tooLarge(size, available())
	}
	if credit.Add(-int64(size)) >= 0 {
		return nil
	}
	free := available()
	if free < uint64(size) && free+readHeap().mapped() >= uint64(size) {
		drain()
		debug.FreeOSMemory()
		free = available()
	}
	if free < uint64(size) {
		credit.Store(0)
		return tooLarge(size, free)
	}
	credit.Store(int64(min((free-uint64(size))/4, mostCredit)))
	return nil
}

func available() uint64 {
	r := systemRoom()
	// The runtime keeps the addresses of what it has freed. They may lie scattered, so half of them count.
	free := min(r.memory, min(r.addresses, largestBuffer)+readHeap().unused/2)
	return free - min(free, margin)
}

// mapped is the most that a collection could free.
func (h heapFigures) mapped() uint64 { return h.objects + h.unused }

func tooLarge(size int, free uint64) error {
	return fmt.Errorf("%d bytes are more than this machine's memory can give; %d are at hand", size, free)
}
