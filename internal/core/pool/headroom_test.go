package pool

import (
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
)

func churnUntilDue() {
	for range resultsPerHeadroom {
		Result(minHeadroom / resultsPerHeadroom)
	}
}

func TestHeadroomGoesWithTheFirstCollectionAfterALoop(t *testing.T) {
	if runtime.GOARCH == "wasm" {
		t.Skip("untouched memory is not free there")
	}
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	churnUntilDue()
	assert.True(t, headroom.block.Value() != nil)
	runtime.GC()
	assert.True(t, headroom.block.Value() == nil)
}

func TestNoHeadroomUnderATightMemoryLimit(t *testing.T) {
	runtime.GC()
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(256 << 20))
	churnUntilDue()
	assert.True(t, headroom.block.Value() == nil)
}

func TestNoHeadroomBetweenPasses(t *testing.T) {
	runtime.GC()
	for range resultsPerHeadroom {
		NotePass()
		Result(minHeadroom / resultsPerHeadroom)
		assert.True(t, headroom.block.Value() == nil)
	}
}

func TestHeadroomFollowsTheResultsWhateverScratchTheyUse(t *testing.T) {
	if runtime.GOARCH == "wasm" {
		t.Skip("untouched memory is not free there")
	}
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	runtime.GC()
	for _, c := range []struct{ result, block int }{{1 << 20, 32 << 20}, {3 << 20, 64 << 20}, {1 << 20, 64 << 20}, {20 << 20, 128 << 20}} {
		for range c.block / c.result {
			Put(Get(1))
			Result(c.result)
		}
		assert.True(t, headroom.block.Value() != nil)
		assert.Equal(t, c.block, headroom.size, "after results of %d bytes", c.result)
	}
}
