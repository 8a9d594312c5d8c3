package parallel

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

var errGoexit = errors.New("parallel: a task ended its goroutine")

// A job is one call in progress.
type job struct {
	work     Work
	ranges   ranges // For's Work, kept here to save an allocation
	shares   []share
	failure  atomic.Pointer[failure]
	patience time.Duration // how long a thread that has run out of tasks may spin

	helpers  atomic.Int32 // workers that hold this job or an offer of it
	mu       sync.Mutex
	finished sync.Cond
}

// A share is the tasks that one thread starts on. It fills a cache line of its own.
type share struct {
	next atomic.Int64
	end  int64
	_    [112]byte
}

type failure struct{ value any }

var jobs = sync.Pool{New: func() any {
	j := new(job)
	j.finished.L = &j.mu
	return j
}}

// run does the n tasks and recycles j.
func (j *job) run(n int, work Work) {
	if threads := Threads(); threads > 1 {
		j.runOnDemand(n, work, threads)
	} else {
		for task := range n {
			work.Do(task)
		}
	}
	if f := j.failure.Load(); f != nil {
		panic(f.value)
	}
	j.work, j.ranges = nil, ranges{}
	jobs.Put(j)
}

// runOnDemand does the tasks alone until the burst is worth waking workers for.
func (j *job) runOnDemand(n int, work Work, threads int) {
	start := clock()
	bursts.begin(start)
	for task := range n {
		if task < n-1 && bursts.wantsWorkers() {
			own := j.spread(task, n, work, threads)
			now := clock()
			bursts.add(now, timeAlone(now-start, own, n-task-own))
			return
		}
		work.Do(task)
		now := clock()
		bursts.add(now, now-start)
		start = now
	}
}

// spread shares the tasks from first up to end with the workers, and returns how many the caller did.
func (j *job) spread(first, end int, work Work, threads int) (own int) {
	n := end - first
	shares := min(threads, n)
	if cap(j.shares) < shares {
		j.shares = make([]share, shares)
	}
	j.work, j.shares = work, j.shares[:shares]
	for i := range j.shares {
		j.shares[i].next.Store(int64(first) + int64(n)*int64(i)/int64(shares))
		j.shares[i].end = int64(first) + int64(n)*int64(i+1)/int64(shares)
	}
	j.patience = bursts.patience(threads - 1)
	asked := 0
	for wanted := shares - 1; wanted > 0 && asked < threads-1; asked++ {
		if offer(asked, j) {
			wanted--
		}
	}
	// Deferred, so that no worker still writes to the caller's buffers when its own task panics.
	defer j.dismiss(asked)
	return j.drain(0)
}

// drain does tasks until none is left, beginning with the given share. It returns how many it did.
func (j *job) drain(first int) (done int) {
	for i := range j.shares {
		s := &j.shares[(first+i)%len(j.shares)]
		for s.next.Load() < s.end {
			if task := s.next.Add(1) - 1; task < s.end {
				j.work.Do(int(task))
				done++
			}
		}
	}
	return done
}

// cancel gives up the tasks not yet begun.
func (j *job) cancel() {
	for i := range j.shares {
		if s := &j.shares[i]; s.next.Load() < s.end {
			s.next.Store(s.end)
		}
	}
}

// dismiss withdraws the offers that were not taken up, and waits for the workers that came.
func (j *job) dismiss(asked int) {
	j.cancel()
	for i := range asked {
		if state := &workers[i].state; state.Load() == j && state.CompareAndSwap(j, idle) {
			j.helpers.Add(-1)
		}
	}
	s := spinner{patience: j.patience}
	for j.helpers.Load() > 0 && s.spin() {
	}
	if j.helpers.Load() == 0 {
		return
	}
	j.mu.Lock()
	for j.helpers.Load() > 0 {
		j.finished.Wait()
	}
	j.mu.Unlock()
}

// leave is a worker's last use of j.
func (j *job) leave() {
	if j.helpers.Add(-1) == 0 {
		j.mu.Lock()
		j.finished.Signal()
		j.mu.Unlock()
	}
}
