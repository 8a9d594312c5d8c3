package parallel

import (
	"sync/atomic"
	"time"
)

// Waking a worker, and its spinning after the last job, cost processor time that a small request
// to a server never wins back. So jobs are grouped into bursts, which a pause of more than
// longestSpin ends. Workers join a burst only if it has proved long or recent ones did, and they
// spin in proportion to that length.

const (
	// worthWaking is the shortest burst that workers join.
	worthWaking = 2 * time.Millisecond
	// longestSpin spans the gaps between the kernels of a training step. Waking a sleeping thread
	// takes about a tenth of it.
	longestSpin = 500 * time.Microsecond
	// workPerSpin is a burst's length over the time that all workers together may spin after it.
	workPerSpin = 16
	// longestRemembered is forgotten within a dozen small requests.
	longestRemembered = 16 * worthWaking
)

// A demand holds the lengths of bursts, as the time that one thread would take. Concurrent jobs
// may overwrite each other's notes, which only makes an estimate rougher.
type demand struct {
	current  atomic.Int64
	recent   atomic.Int64 // the longest earlier burst, halved for each burst since
	lastSeen atomic.Int64 // when a job last began or ended
}

var (
	epoch  = time.Now()
	bursts demand
)

// A program's first job may be its only one, so it gets workers at once.
func init() { bursts.current.Store(int64(worthWaking)) }

func clock() time.Duration { return time.Since(epoch) }

// begin notes the start of a job.
func (d *demand) begin(now time.Duration) {
	gap := now - time.Duration(d.lastSeen.Swap(int64(now)))
	if gap <= longestSpin {
		d.current.Add(int64(max(gap, 0)))
		return
	}
	ended := min(d.current.Load(), int64(longestRemembered))
	d.recent.Store(max(ended, d.recent.Load()/2))
	// Work that outlasts its pauses adds up, as that of a training loop with a slow loader should.
	d.current.Store(max(ended-int64(gap), 0))
}

// add notes work that has just been done.
func (d *demand) add(now, work time.Duration) {
	d.lastSeen.Store(int64(now))
	d.current.Add(int64(work))
}

// expected returns how long this burst is likely to be.
func (d *demand) expected() time.Duration {
	return time.Duration(max(d.current.Load(), d.recent.Load()))
}

func (d *demand) wantsWorkers() bool { return d.expected() >= worthWaking }

// patience returns how long each of so many workers may spin for the next job.
func (d *demand) patience(workers int) time.Duration {
	return min(d.expected()/time.Duration(workPerSpin*workers), longestSpin)
}

// timeAlone estimates one thread's time for a job, from the numbers of tasks that its caller and
// the workers did. The workers' count half: sharing slows a small job's tasks, and at their full
// weight a small request that once got workers would keep them.
func timeAlone(elapsed time.Duration, own, others int) time.Duration {
	return elapsed + elapsed*time.Duration(others)/time.Duration(2*max(own, 1))
}
