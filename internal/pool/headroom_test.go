package pool

import (
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
)

func churnUntilDue() {
	for range headroomSize / maxChurn {
		Result(maxChurn)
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

func TestNoHeadroomWhileThePoolIsInUse(t *testing.T) {
	runtime.GC()
	for range headroomSize / maxChurn {
		Put(Get(1))
		Result(maxChurn)
		assert.True(t, headroom.block.Value() == nil)
	}
}
