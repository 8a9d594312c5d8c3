package parallel

import (
	"runtime"
	"sync/atomic"
	"time"
)

// A worker's state is nil while it has no goroutine, idle, busy, or the job that it is offered.
// An idle worker spins for a moment and then ends: starting a goroutine costs no more than waking
// one, and a program at rest is left with none of ours.
type worker struct {
	state atomic.Pointer[job]
	_     [120]byte
}

var (
	workers    [255]worker
	idle, busy = new(job), new(job)
)

// offer hands j to a worker, unless that one has other work.
func offer(index int, j *job) bool {
	state := &workers[index].state
	for {
		was := state.Load()
		if was != nil && was != idle {
			return false
		}
		j.helpers.Add(1)
		if state.CompareAndSwap(was, j) {
			if was == nil {
				go serve(index, j.patience)
			}
			return true
		}
		j.helpers.Add(-1)
	}
}

func serve(index int, patience time.Duration) {
	state := &workers[index].state
	s := spinner{patience: patience}
	for {
		switch j := state.Load(); {
		case j != idle:
			if state.CompareAndSwap(j, busy) {
				s = spinner{patience: j.patience}
				help(index, j)
			}
		case !s.spin() && state.CompareAndSwap(idle, nil):
			return
		}
	}
}

func help(index int, j *job) {
	returned := false
	defer func() {
		next := idle
		if !returned {
			value := recover()
			if value == nil {
				value, next = errGoexit, nil
			}
			j.failure.CompareAndSwap(nil, &failure{value})
			j.cancel()
		}
		workers[index].state.Store(next) // first, so that the caller's next job finds this worker free
		j.leave()
	}()
	j.drain(index + 1)
	returned = true
}

const (
	// yieldTime keeps a spinner from starving other goroutines.
	yieldTime    = longestSpin / 5
	spinsPerLook = 128 // at the clock
	// maxSpins ends the wait where the clock is coarse or stands still.
	maxSpins = 1 << 20
)

// A spinner is a bounded busy wait.
type spinner struct {
	patience time.Duration
	spins    int
	start    time.Time
	yielded  time.Duration
}

// spin waits for an instant, and reports whether waiting on is still cheaper than sleeping.
func (s *spinner) spin() bool {
	pause()
	if s.spins++; s.spins%spinsPerLook != 0 {
		return true
	}
	if s.spins == spinsPerLook {
		s.start = time.Now()
	}
	waited := time.Since(s.start)
	if waited > yieldTime/4 {
		yieldCore()
	}
	if waited-s.yielded > yieldTime {
		s.yielded = waited
		runtime.Gosched()
	}
	return s.spins < maxSpins && waited < s.patience
}
