package pool

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The tests trim by hand.
func init() { startTimer = func() {} }

func TestClassesWasteAQuarterAtMost(t *testing.T) {
	for size := smallest; size < 1<<16; size += 7 {
		index, capacity := classOf(size)
		require.GreaterOrEqual(t, capacity, size)
		require.LessOrEqual(t, capacity, size+size/4)
		again, same := classOf(capacity)
		require.Equal(t, [2]int{index, capacity}, [2]int{again, same})
	}
}

func TestBuffersComeBackAlignedAndPoisoned(t *testing.T) {
	Poison = true
	defer func() { Poison = false }()
	drain()
	first := Slice[float32](1000)
	assert.Zero(t, uintptr(unsafe.Pointer(&first[0]))%alignment)
	Release(first)
	second := Slice[float32](999)
	assert.Same(t, &first[0], &second[0])
	assert.True(t, math.IsNaN(float64(second[998])))
}

func TestIdleBuffersAreDropped(t *testing.T) {
	for _, size := range []int{12345, 1 << 20} {
		drain()
		busy, idle := Get(size), Get(size)
		Put(idle)
		Put(busy)
		trim()
		Put(Get(size))
		trim()
		first, second := Get(size), Get(size)
		assert.Same(t, &busy[0], &first[0])
		assert.NotSame(t, &idle[0], &second[0])
		Put(first)
		Put(second)
	}
}

func TestLargerBuffersServeSmallerRequests(t *testing.T) {
	for _, size := range []int{8 << 10, 8 << 20} {
		drain()
		large := Get(size)
		Put(large)
		smaller := Get(size * 2 / 3)
		assert.Same(t, &large[0], &smaller[0])
		Put(smaller)
	}
}

func TestWhatIsKeptHoldsNoSlab(t *testing.T) {
	drain()
	slab := Get(8 << 20)
	Put(slab)
	part := Get(100_000)
	part[99_999] = 7
	kept := Keep(part)
	assert.Equal(t, [2]int{7, 100_000}, [2]int{int(kept[99_999]), cap(kept)})

	whole := Get(8 << 20)
	assert.Same(t, &slab[0], &whole[0])
	assert.Same(t, &slab[0], &Keep(whole)[0])
	assert.Zero(t, slabs.totalBytes)
}

func TestAnAbandonedSlabIsNeverLentAgain(t *testing.T) {
	drain()
	Put(Get(1 << 20))
	first, second := Get(1<<18), Get(1<<18)
	Abandon(first)
	Put(second)
	assert.Equal(t, [3]int{}, [3]int{slabs.totalBytes, slabs.lentBytes, len(slabs.lent)})
	assert.Nil(t, slabs.take(1<<18))
}

// Each round borrows buffers in proportion to a random scale, as a step on a ragged batch does.
func TestRandomSizesShareMemoryAndNeverOverlap(t *testing.T) {
	drain()
	trim()
	trim()
	r := rand.New(rand.NewPCG(1, 2))
	mostLent, mostHeld := 0, 0
	for range 300 {
		unit := largestSmall + 1 + r.IntN(200_000)
		var lent [][]byte
		for i := range 40 {
			buffer := Get(unit * (1 + i%5*i%7))
			for _, other := range lent {
				a, b := uintptr(unsafe.Pointer(&buffer[0])), uintptr(unsafe.Pointer(&other[0]))
				require.True(t, a+uintptr(len(buffer)) <= b || b+uintptr(len(other)) <= a)
			}
			lent = append(lent, buffer)
			mostLent, mostHeld = max(mostLent, slabs.lentBytes), max(mostHeld, slabs.totalBytes)
			if i%4 == 3 {
				victim := r.IntN(len(lent))
				Put(lent[victim])
				lent = slices.Delete(lent, victim, victim+1)
			}
		}
		for _, buffer := range lent {
			Put(buffer)
		}
	}
	assert.Less(t, float64(mostHeld), 1.3*float64(mostLent))
	drain()
	assert.Zero(t, slabs.totalBytes, "every slab merges again")
}

func TestACollectionMustBeCheapForWhatItFrees(t *testing.T) {
	weights := heapFigures{live: 1 << 30, objects: 1<<30 + 40<<20, scannable: 1 << 20}
	assert.True(t, weights.worthCollecting(1<<20))
	assert.False(t, weights.worthCollecting(20<<20), "two results are too few")
	host, off := weights, weights
	host.scannable, off.off = 100<<20, true
	assert.False(t, host.worthCollecting(1<<20))
	assert.False(t, off.worthCollecting(1<<20))
}

func TestTooMuchIsAnError(t *testing.T) {
	for _, size := range []int{math.MaxInt, largestBuffer} {
		if strconv.IntSize == 32 && size == largestBuffer {
			continue // it may fit
		}
		_, err := TryGet(size)
		require.ErrorContains(t, err, "are at hand")
		_, err = Result(size)
		require.ErrorContains(t, err, "are at hand")
	}
}
