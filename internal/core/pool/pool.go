// Package pool provides the host memory of tensors and kernels, and recycles it.
//
// All of it is ordinary Go memory. Small buffers wait in a list for each size (small.go). Large ones
// are cut from slabs and merge again when they return, so any mix of sizes can share them (slab.go).
// What has not been used for a few seconds goes back to the system.
package pool

import (
	"math/bits"
	"sync"
	"time"
	"unsafe"

	"github.com/adjoint-go/adjoint/internal/core/fault"
)

const (
	alignment = 64 // a cache line, and an AVX-512 vector
	smallest  = 256
	// largestSmall divides the two kinds of buffer. Above it, cutting and merging cost little beside the work.
	largestSmall = 16 << 10
	// idleTime is how often unused memory is looked for. It goes after one to two such periods.
	idleTime = 2500 * time.Millisecond
)

// Poison makes Put fill buffers with NaN, so that tests notice any read of recycled memory.
var Poison bool

var (
	mu       sync.Mutex // guards small, slabs and trimming
	small    smallLists
	slabs    = newSlabSet()
	trimming bool
)

// startTimer schedules the next trim. Tests replace it.
var startTimer func()

func init() { startTimer = func() { time.AfterFunc(idleTime, trim) } }

// Sizes are rounded up to four classes for each doubling.
const (
	classesPerDoubling = 4
	classCount         = classesPerDoubling * bits.UintSize
)

// classOf returns the class that serves a size, and the capacity of its buffers.
func classOf(size int) (class, capacity int) {
	last := max(size, smallest) - 1
	shift := bits.Len(uint(last)) - 3
	quarters := last >> shift
	return classesPerDoubling*(shift-1) + quarters, (quarters + 1) << shift
}

// TryGet returns an aligned buffer with arbitrary contents, or says that memory has run out.
// The buffer must come back through Put, Keep or Abandon.
func TryGet(size int) ([]byte, error) {
	if size > largestSmall {
		return getLarge(size)
	}
	class, capacity := classOf(size)
	mu.Lock()
	buffer := small.take(class)
	mu.Unlock()
	if buffer != nil {
		return buffer[:size], nil
	}
	buffer, err := Result(capacity)
	if err != nil {
		return nil, err
	}
	return buffer[:size], nil
}

func getLarge(size int) ([]byte, error) {
	if size > largestBuffer {
		return nil, tooLarge(size, largestBuffer)
	}
	_, capacity := classOf(size)
	mu.Lock()
	buffer := slabs.take(capacity)
	mu.Unlock()
	if buffer != nil {
		noteRecycled(capacity)
		return buffer[:size], nil
	}
	// Every free slab is too small. The new one takes the place of some, or the pool would only grow.
	pressed := nearGoLimit(capacity)
	mu.Lock()
	dropped := slabs.makeRoom(capacity, pressed)
	mu.Unlock()
	giveBack(dropped)
	buffer, err := ResultInPass(capacity)
	if err != nil {
		return nil, err
	}
	mu.Lock()
	slabs.add(buffer)
	mu.Unlock()
	return buffer[:size], nil
}

// Get is TryGet for a kernel's scratch space. It panics with a *fault.Error if memory has run out.
func Get(size int) []byte {
	buffer, err := TryGet(size)
	if err != nil {
		panic(fault.New("Allocate", "%w", err))
	}
	return buffer
}

// Put takes back a buffer that Get returned.
func Put(buffer []byte) {
	if Poison {
		poison(buffer)
	}
	mu.Lock()
	if cap(buffer) > largestSmall {
		slabs.put(buffer)
	} else {
		small.put(buffer)
	}
	if !trimming {
		trimming = true
		startTimer()
	}
	mu.Unlock()
}

// Keep takes back a buffer that Get returned, and returns its contents in memory that the collector
// will free. Part of a slab is copied, since it would hold on to all the rest.
func Keep(buffer []byte) []byte {
	if cap(buffer) > largestSmall {
		mu.Lock()
		whole := slabs.isWhole(buffer)
		mu.Unlock()
		if whole {
			Abandon(buffer)
			return buffer
		}
	}
	kept, err := ResultInPass(len(buffer))
	if err != nil {
		Abandon(buffer)
		return buffer
	}
	copy(kept, buffer)
	Put(buffer)
	return kept
}

// Abandon leaves a buffer that Get returned to the collector. The caller may go on using it.
func Abandon(buffer []byte) {
	if cap(buffer) > largestSmall {
		mu.Lock()
		slabs.abandon(buffer)
		mu.Unlock()
	}
}

// trim gives back what sat idle for a whole period, or all that is free if GOMEMLIMIT is near.
func trim() {
	if nearGoLimit(0) {
		drain()
	}
	mu.Lock()
	smallLeft := small.dropIdle()
	dropped := slabs.dropIdle()
	trimming = smallLeft || slabs.hasFree()
	if trimming {
		startTimer()
	}
	mu.Unlock()
	giveBack(dropped)
}

// drain gives back all that is free.
func drain() {
	mu.Lock()
	small = smallLists{}
	dropped := slabs.makeRoom(0, true)
	mu.Unlock()
	giveBack(dropped)
}

// giveBack returns the pages of dropped slabs to the system now. An idle program may not collect for minutes.
func giveBack(dropped [][]byte) {
	for _, slab := range dropped {
		discardPages(slab)
	}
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

// Plain lists the element types of scratch slices.
type Plain interface {
	~bool | ~uint8 | ~int8 | ~uint16 | ~int16 | ~uint32 | ~int32 | ~uint64 | ~int64 | ~int | ~float32 | ~float64
}

// Slice returns scratch space for n elements, with arbitrary contents.
func Slice[E Plain](n int) []E { return sliceOf[E](Get(n * int(unsafe.Sizeof(*new(E))))) }

// LastingSlice is Slice for space that is never released, and so must not be part of a slab.
func LastingSlice[E Plain](n int) []E {
	_, capacity := classOf(n * int(unsafe.Sizeof(*new(E))))
	return sliceOf[E](uncleared(capacity))[:n]
}

func sliceOf[E Plain](buffer []byte) []E {
	width := int(unsafe.Sizeof(*new(E)))
	return unsafe.Slice((*E)(unsafe.Pointer(unsafe.SliceData(buffer))), cap(buffer)/width)[:len(buffer)/width]
}

// Release takes back what Slice returned.
func Release[E Plain](s []E) {
	width := int(unsafe.Sizeof(*new(E)))
	Put(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), cap(s)*width)[:len(s)*width])
}
