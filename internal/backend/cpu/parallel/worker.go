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
	state    atomic.Pointer[job]
	lastLook atomic.Int64 // at its core
	_        [112]byte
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
				go serve(index)
			}
			return true
		}
		j.helpers.Add(-1)
	}
}

func serve(index int) {
	state := &workers[index].state
	var s spinner
	for {
		if s.spins == 0 {
			workers[index].avoidCallersCore()
		}
		switch j := state.Load(); {
		case j != idle:
			if state.CompareAndSwap(j, busy) {
				help(index, j)
				s = spinner{}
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
	// spinTime spans the gaps between the kernels of a training step. Waking a sleeping thread
	// takes about a tenth of it.
	spinTime = 500 * time.Microsecond
	// yieldTime keeps a spinner from starving other goroutines.
	yieldTime    = spinTime / 5
	spinsPerLook = 128 // at the clock
	// maxSpins ends the wait where the clock is coarse or stands still.
	maxSpins = 1 << 20
)

// A spinner is a bounded busy wait.
type spinner struct {
	spins   int
	start   time.Time
	yielded time.Duration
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
	return s.spins < maxSpins && waited < spinTime
}
