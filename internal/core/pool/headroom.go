package pool

import (
	"math/bits"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"weak"
)

const (
	minHeadroom, maxHeadroom = 32 << 20, 128 << 20
	// resultsPerHeadroom spreads the cost of a collection over enough results, within those bounds.
	resultsPerHeadroom = 16
	// Smaller results seldom start a collection, and larger ones start one whatever is done.
	minChurn, maxChurn = 8 << 10, maxHeadroom / 4
	// limitPerHeadroom is how far above the block a memory limit must be, for the block to do no harm.
	limitPerHeadroom = 32
)

var headroom struct {
	sync.Mutex
	block   weak.Pointer[byte]
	size    int         // of the block
	churned int         // bytes of results in a row for which it was missing or too small
	passed  atomic.Bool // a pass has begun since the last of them
}

// NotePass tells Result that a pass begins.
func NotePass() {
	if !headroom.passed.Load() { // concurrent passes then only read
		headroom.passed.Store(true)
	}
}

// Result is Uncleared for a tensor that the collector will free.
//
// In a program with little live memory, a loop that makes such results starts a collection every
// few calls, and then faults in the pages that the runtime gave back: a third of its time or more.
// So Result keeps a block that is never touched, which makes the heap look larger and collections
// rarer. The block is held only during a call, so it survives the collections that these calls
// start and goes with any other. A loop with passes in it gets none: those recycle their storage.
func Result(size int) []byte {
	if size < minChurn || size > maxChurn || runtime.GOARCH == "wasm" {
		return Uncleared(size)
	}
	block := headroomFor(size)
	buffer := Uncleared(size)
	if block != nil {
		headroomFor(0) // reading a weak pointer marks its target, if a collection has just begun
	}
	runtime.KeepAlive(block)
	return buffer
}

func headroomFor(size int) *byte {
	wanted := min(1<<bits.Len(uint(max(resultsPerHeadroom*size, minHeadroom)-1)), maxHeadroom)
	headroom.Lock()
	defer headroom.Unlock()
	block := headroom.block.Value()
	if block != nil && headroom.size >= wanted {
		return block
	}
	if headroom.passed.Swap(false) {
		headroom.churned = 0
	}
	if headroom.churned += size; headroom.churned < wanted/2 {
		return block
	}
	headroom.churned = 0
	if debug.SetMemoryLimit(-1) < limitPerHeadroom*int64(wanted) {
		return block
	}
	block = &Uncleared(wanted)[0]
	headroom.block, headroom.size = weak.Make(block), wanted
	return block
}
