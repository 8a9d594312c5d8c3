package pool

import (
	"runtime"
	"runtime/debug"
	"sync"
	"weak"
)

const (
	headroomSize = 32 << 20
	// Smaller results seldom start a collection, and larger ones start one whatever is done.
	minChurn, maxChurn = 8 << 10, headroomSize / 4
)

var headroom struct {
	sync.Mutex
	block   weak.Pointer[byte]
	churned int    // bytes of results in a row, since the block was lost
	gets    uint64 // the pool's count when the last of them was made
}

// Result is Uncleared for a tensor that the collector will free.
//
// In a program with little live memory, a loop that makes such results starts a collection every
// few calls, and then faults in the pages that the runtime gave back: a third of its time or more.
// So Result keeps a block that is never touched, which makes the heap look larger and collections
// rarer. The block is held only during a call, so it survives the collections that these calls
// start and goes with any other. A loop that also draws on the pool, as training does, gets none.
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
	headroom.Lock()
	defer headroom.Unlock()
	if block := headroom.block.Value(); block != nil {
		return block
	}
	if now := gets(); now != headroom.gets {
		headroom.gets, headroom.churned = now, 0
	}
	if headroom.churned += size; headroom.churned < headroomSize/2 {
		return nil
	}
	headroom.churned = 0
	if debug.SetMemoryLimit(-1) < 32*headroomSize { // under a tight limit the block would do harm
		return nil
	}
	block := &Uncleared(headroomSize)[0]
	headroom.block = weak.Make(block)
	return block
}

func gets() uint64 {
	mu.Lock()
	defer mu.Unlock()
	return getCount
}
