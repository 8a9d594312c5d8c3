package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func useThreads(t *testing.T, n int) {
	t.Helper()
	procs, capped := runtime.GOMAXPROCS(n), SetLimit(0)
	expectLongBursts()
	t.Cleanup(func() { runtime.GOMAXPROCS(procs); SetLimit(capped) })
	if Threads() != n {
		t.Skip("this platform has one thread")
	}
}

func expectLongBursts() { bursts.current.Store(int64(time.Hour)) }

func TestRangesCoverEverythingOnceWhateverTheThreads(t *testing.T) {
	for _, size := range [][2]int{{0, 1}, {1, 0}, {7, 7}, {8, 7}, {1000, 3}, {100003, 16}} {
		n, grain := size[0], size[1]
		var want []int
		for _, threads := range []int{1, 2, 8} {
			useThreads(t, threads)
			starts := make([]int, n)
			For(n, grain, func(lo, hi int) {
				assert.Zero(t, lo%max(grain, 1))
				for i := lo; i < hi; i++ {
					starts[i] += lo + 1
				}
			})
			if threads == 1 {
				want = starts
			}
			require.NotContains(t, starts, 0)
			require.Equal(t, want, starts)
		}
	}
}

func TestNestedAndConcurrentCalls(t *testing.T) {
	useThreads(t, 4)
	var total atomic.Int64
	var callers sync.WaitGroup
	for range 64 {
		callers.Go(func() {
			for range 20 {
				Tasks(5, func(int) { For(100, 10, func(lo, hi int) { total.Add(int64(hi - lo)) }) })
			}
		})
	}
	callers.Wait()
	assert.EqualValues(t, 64*20*5*100, total.Load())
}

// onWorker runs f on a worker while the caller's own task waits for it.
func onWorker(f func()) {
	waitForRest()
	begun := make(chan struct{})
	Tasks(2, func(i int) {
		if i == 0 {
			<-begun
			return
		}
		close(begun)
		f()
	})
}

func waitForRest() {
	for i := range workers {
		for workers[i].state.Load() != nil {
			time.Sleep(time.Millisecond)
		}
	}
	expectLongBursts()
}

func TestWorkersPanicReachesTheCaller(t *testing.T) {
	useThreads(t, 2)
	assert.PanicsWithValue(t, "boom", func() { onWorker(func() { panic("boom") }) })
	assert.PanicsWithValue(t, errGoexit, func() { onWorker(runtime.Goexit) })
	ran := false
	onWorker(func() { time.Sleep(5 * time.Millisecond); ran = true })
	assert.True(t, ran, "the pool works afterwards, and waits for a slow task")
}

func TestCallersPanicWaitsForTheWorkers(t *testing.T) {
	useThreads(t, 2)
	waitForRest()
	begun, ended := make(chan struct{}), false
	assert.PanicsWithValue(t, "boom", func() {
		Tasks(2, func(i int) {
			if i == 0 {
				<-begun
				panic("boom")
			}
			close(begun)
			time.Sleep(5 * time.Millisecond)
			ended = true
		})
	})
	assert.True(t, ended)
}

func TestIdleWorkersEnd(t *testing.T) {
	useThreads(t, 4)
	Tasks(100, func(int) {})
	assert.Eventually(t, func() bool {
		return workers[0].state.Load() == nil && workers[1].state.Load() == nil && workers[2].state.Load() == nil
	}, time.Minute, time.Millisecond)
}

func TestThreadsFollowGOMAXPROCSAndTheLimit(t *testing.T) {
	useThreads(t, 6)
	SetLimit(3)
	assert.Equal(t, 3, Threads())
	runtime.GOMAXPROCS(2)
	assert.Equal(t, 2, Threads())
}

func TestTheLimitOverridesTheAllotment(t *testing.T) {
	useThreads(t, 6)
	defer Allot(0)
	Allot(2)
	assert.Equal(t, 2, Threads())
	SetLimit(4)
	assert.Equal(t, 4, Threads())
	SetLimit(0)
	assert.Equal(t, 2, Threads())
}
