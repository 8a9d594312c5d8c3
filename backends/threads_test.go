package backends_test

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/adjoint-go/adjoint/backends"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	"github.com/adjoint-go/adjoint/tensor"
)

func TestSetThreads(t *testing.T) {
	defer parallel.SetLimit(parallel.SetLimit(0))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	for n, want := range map[int]int{1: 1, 3: 3, 9: 4, 0: 4} {
		backends.SetThreads(n)
		assert.Equal(t, want, parallel.Threads())
	}
	err := tensor.Try(func() { backends.SetThreads(-1) })
	assert.ErrorContains(t, err, "SetThreads: the number of threads is -1")
}
