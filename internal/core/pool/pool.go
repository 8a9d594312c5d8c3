// Package pool recycles host buffers, so that a warm training step takes no storage from the Go heap.
//
// Buffers are ordinary Go memory: one that is never put back is simply collected. Sizes are rounded
// up to four classes per doubling, and the last buffer put back is the first taken, while it is still
// in cache. sync.Pool would not do: it drops buffers at every other collection.
package pool

import (
	"math/bits"
	"sync"
	"time"
	"unsafe"
)

const (
	alignment = 64 // a cache line, and an AVX-512 vector
	smallest  = 256
	idleTime  = 5 * time.Second
)

// Poison makes Put fill buffers with NaN, so that tests notice any read of recycled memory.
var Poison bool

type class struct {
	free  []*byte
	spare int // how many of the oldest buffers nobody needed since the last trim
}

var (
	mu       sync.Mutex
	classes  [4 * bits.UintSize]class
	trimming bool
)

// classOf returns the class that serves a size, and the capacity of its buffers.
func classOf(size int) (index, capacity int) {
	last := max(size, smallest) - 1
	shift := bits.Len(uint(last)) - 3
	quarters := last >> shift
	return 4*shift + quarters - 4, (quarters + 1) << shift
}

// Get returns an aligned buffer of the given size, with arbitrary contents.
func Get(size int) []byte {
	index, capacity := classOf(size)
	c := &classes[index]
	mu.Lock()
	last := len(c.free) - 1
	if last < 0 {
		mu.Unlock()
		return Uncleared(capacity)[:size]
	}
	start := c.free[last]
	c.free[last] = nil
	c.free = c.free[:last]
	c.spare = min(c.spare, last)
	mu.Unlock()
	return unsafe.Slice(start, capacity)[:size]
}

// Put takes back a buffer that Get returned.
func Put(buffer []byte) {
	index, capacity := classOf(cap(buffer))
	if capacity != cap(buffer) {
		panic("pool: the buffer did not come from Get")
	}
	if Poison {
		poison(buffer)
	}
	c := &classes[index]
	mu.Lock()
	c.free = append(c.free, unsafe.SliceData(buffer))
	if !trimming {
		trimming = true
		time.AfterFunc(idleTime, trim)
	}
	mu.Unlock()
}

// poison sets every bit, which is a NaN in each float type.
func poison(buffer []byte) {
	if len(buffer) == 0 {
		return
	}
	buffer[0] = 0xff
	for done := 1; done < len(buffer); done *= 2 {
		copy(buffer[done:], buffer[:done])
	}
}

// trim hands the buffers that sat idle for a whole period to the collector.
func trim() {
	mu.Lock()
	defer mu.Unlock()
	trimming = false
	for i := range classes {
		c := &classes[i]
		kept := copy(c.free, c.free[c.spare:])
		clear(c.free[kept:])
		c.free, c.spare = c.free[:kept], kept
		trimming = trimming || kept > 0
	}
	if trimming {
		time.AfterFunc(idleTime, trim)
	}
}

// Fresh returns zeroed memory from the Go heap, aligned for vectors where it is large enough to matter.
func Fresh(size int) []byte {
	if size < smallest {
		words := make([]uint64, (size+7)/8)
		return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), size)
	}
	block := make([]byte, size+alignment-1)
	skip := int(-uintptr(unsafe.Pointer(&block[0])) % alignment)
	return block[skip : skip+size : skip+size]
}

// Plain lists the element types of scratch slices.
type Plain interface {
	~bool | ~uint8 | ~int8 | ~uint16 | ~int16 | ~uint32 | ~int32 | ~uint64 | ~int64 | ~int | ~float32 | ~float64
}

// Slice returns scratch space for n elements, with arbitrary contents.
func Slice[E Plain](n int) []E {
	width := int(unsafe.Sizeof(*new(E)))
	buffer := Get(n * width)
	return unsafe.Slice((*E)(unsafe.Pointer(unsafe.SliceData(buffer))), cap(buffer)/width)[:n]
}

// Release takes back what Slice returned.
func Release[E Plain](s []E) {
	width := int(unsafe.Sizeof(*new(E)))
	Put(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), cap(s)*width)[:len(s)*width])
}
