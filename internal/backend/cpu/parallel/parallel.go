// Package parallel spreads a kernel's work over the machine's cores.
//
// The caller always works too, and never waits for a worker to become free, so calls may nest
// and may come from any number of goroutines. Each thread starts on its own contiguous share of
// the tasks, which keeps its data in its cache from one kernel to the next, and then helps with
// the others'. How work is cut into tasks never depends on the number of threads, so a result
// cannot either. Short bursts of work are left to the caller alone: see demand.go.
package parallel

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync/atomic"
)

// maxRanges bounds the number of ranges that For cuts, and so its overhead.
const maxRanges = 256

var (
	limit     atomic.Int64 // the user's choice
	allotment atomic.Int64 // this process's part of a machine that it shares
)

func init() {
	setting := os.Getenv("ADJOINT_THREADS")
	if setting == "" {
		return
	}
	n, err := strconv.Atoi(setting)
	if err != nil || n < 1 {
		fmt.Fprintf(os.Stderr, "adjoint: ADJOINT_THREADS=%q is not a positive whole number; ignoring it\n", setting)
		return
	}
	SetLimit(n)
}

// SetLimit caps the number of threads at n, or lifts the cap if n is below 1.
// It returns the previous cap, which starts as ADJOINT_THREADS or 0.
func SetLimit(n int) int { return int(limit.Swap(int64(max(n, 0)))) }

// Allot sets the cap that holds while SetLimit has set none. 0 lifts it.
func Allot(n int) { allotment.Store(int64(n)) }

// Threads returns how many threads a call may use now: GOMAXPROCS, or the cap if that is lower.
func Threads() int {
	threads := min(runtime.GOMAXPROCS(0), len(workers)+1)
	if n := int(cmp.Or(limit.Load(), allotment.Load())); n > 0 {
		return min(n, threads)
	}
	return threads
}

// For calls body on disjoint ranges that cover [0, n), and returns when all are done.
// Ranges start at multiples of grain, which should be worth a few microseconds, and depend on n
// and grain alone. Where n <= grain there is one, and it runs on the caller.
//
// A closure passed here lives on the heap; a path that must not allocate tests n <= grain before
// making it, or uses Run.
func For(n, grain int, body func(lo, hi int)) {
	grain = max(grain, 1)
	if n <= grain {
		if n > 0 {
			body(0, n)
		}
		return
	}
	size := grain * ceilDiv(ceilDiv(n, grain), maxRanges)
	j := jobs.Get().(*job)
	j.ranges = ranges{n, size, body}
	j.run(ceilDiv(n, size), &j.ranges)
}

// Tasks calls body once for each i in [0, n), and returns when all are done.
func Tasks(n int, body func(i int)) { Run(n, taskFunc(body)) }

// Work is a set of independent, numbered tasks.
type Work interface{ Do(task int) }

// Run is Tasks without a closure: it allocates nothing.
// A task's panic stops the tasks not yet begun, and reaches the caller once the others have ended.
func Run(n int, work Work) {
	switch {
	case n == 1:
		work.Do(0)
	case n > 1:
		jobs.Get().(*job).run(n, work)
	}
}

type taskFunc func(int)

func (f taskFunc) Do(task int) { f(task) }

type ranges struct {
	n, size int
	body    func(lo, hi int)
}

func (r *ranges) Do(task int) {
	lo := task * r.size
	r.body(lo, lo+min(r.size, r.n-lo))
}

func ceilDiv(a, b int) int { return (a-1)/b + 1 }
