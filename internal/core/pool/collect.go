package pool

import (
	"math"
	"runtime"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"
)

// Go collects when the heap has doubled. Where the heap is mostly weights, that lets as much garbage
// pile up as there are weights, although they hold no pointers and cost a collection nothing.
// So passes ask for a collection sooner, as long as one is cheap. In a program with a large heap of
// its own none is, and Go's own pace is left alone.

const (
	// toleratedGarbage is never worth a collection, and neither are toleratedResults of any size.
	toleratedGarbage = 36 << 20
	toleratedResults = 3
	// garbagePerScanned is how many bytes a collection must stand to free for each that it scans.
	garbagePerScanned = 16
	// restPerCollection bounds the share of time spent in these collections to one part in so many.
	restPerCollection = 5
	// bytesPerLook spaces the looks at the runtime's figures, which take microseconds.
	bytesPerLook = 2 << 20
	// recycledPerGarbage makes work on recycled memory look now and then too: its headers are garbage.
	recycledPerGarbage = 32
)

var collector struct {
	sinceLook atomic.Int64

	mu       sync.Mutex // held during a collection, so that other passes wait and add no garbage
	cost     time.Duration
	finished time.Time
}

func noteRecycled(size int) { noteGarbage(size / recycledPerGarbage) }

// noteGarbage is told of memory that a pass is about to take from the Go heap.
func noteGarbage(size int) {
	if size < smallest || collector.sinceLook.Add(int64(size)) < bytesPerLook {
		return
	}
	collector.sinceLook.Store(0)
	collector.mu.Lock()
	defer collector.mu.Unlock()
	if time.Since(collector.finished) < restPerCollection*collector.cost || !readHeap().worthCollecting(size) {
		return
	}
	start := time.Now()
	runtime.GC()
	collector.finished = time.Now()
	// One slow collection on a busy machine must not put the next far off.
	collector.cost = min(collector.finished.Sub(start), 2*collector.cost+100*time.Microsecond)
}

// heapFigures are the runtime's accounts, in bytes.
type heapFigures struct {
	live      uint64 // at the last collection
	objects   uint64 // live or not
	scannable uint64 // what a collection reads: pointers, stacks and globals
	unused    uint64 // mapped for the heap, but holding no object
	limit     uint64 // GOMEMLIMIT
	off       bool   // GOGC=off
}

func readHeap() heapFigures {
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"},
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/gc/scan/total:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
		{Name: "/gc/gomemlimit:bytes"},
		{Name: "/gc/gogc:percent"},
	}
	metrics.Read(samples)
	value := func(i int) uint64 { return samples[i].Value.Uint64() }
	return heapFigures{
		live: value(0), objects: value(1), scannable: value(2), unused: value(3) + value(4),
		limit: value(5), off: value(6) > math.MaxInt32,
	}
}

// worthCollecting reports whether to collect before an allocation of a size.
func (h heapFigures) worthCollecting(size int) bool {
	tolerated := max(toleratedGarbage, toleratedResults*uint64(size), garbagePerScanned*h.scannable)
	return !h.off && h.objects+uint64(size) > h.live+tolerated
}

// nearGoLimit reports whether size more bytes would bring the program's objects within a tenth of GOMEMLIMIT.
func nearGoLimit(size int) bool {
	h := readHeap()
	return h.objects+uint64(size) > h.limit-h.limit/10
}
