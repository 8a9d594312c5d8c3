package pool

import (
	"math"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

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
	first := Slice[float32](1000)
	assert.Zero(t, uintptr(unsafe.Pointer(&first[0]))%alignment)
	Release(first)
	second := Slice[float32](999)
	assert.Same(t, &first[0], &second[0])
	assert.True(t, math.IsNaN(float64(second[998])))
}

func TestIdleBuffersAreDropped(t *testing.T) {
	const size = 12345
	index, _ := classOf(size)
	busy, idle := Get(size), Get(size)
	Put(idle)
	Put(busy)
	trim()
	Put(Get(size))
	trim()
	assert.Equal(t, []*byte{&busy[0]}, classes[index].free)
}
