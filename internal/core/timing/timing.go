// Package timing divides a stretch of wall time among the operations that run in it.
//
// Each moment goes to the youngest span that is open, so nested spans count once and the parts add up
// to the whole. While nothing is measured, a caller pays for one load.
package timing

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Phase says what part of a step a span belongs to.
type Phase uint8

// The phases. An operation that starts within a span of a later phase is part of that span.
const (
	Forward Phase = iota
	Backward
	Update
)

// Total is what the spans of one name add up to.
type Total struct {
	Calls, Time [Update + 1]int64 // by phase; the time in nanoseconds
}

// Recorder is a measurement in progress.
type Recorder struct {
	mu     sync.Mutex
	last   time.Time // up to which time has been given out
	open   []*Span
	totals map[string]*Total
}

// Span is one operation in progress. A nil span measures nothing.
type Span struct {
	recorder *Recorder
	total    *Total
	phase    Phase
}

var active atomic.Pointer[Recorder]

// Active returns the measurement in progress, or nil.
func Active() *Recorder { return active.Load() }

// Start begins a measurement. It returns nil if one is in progress.
func Start() *Recorder {
	r := &Recorder{last: time.Now(), totals: map[string]*Total{"": {}}}
	if !active.CompareAndSwap(nil, r) {
		return nil
	}
	return r
}

// Stop ends the measurement. The time outside all spans has the empty name.
func (r *Recorder) Stop() map[string]Total {
	active.CompareAndSwap(r, nil)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.charge()
	totals := make(map[string]Total, len(r.totals))
	for name, total := range r.totals {
		totals[name] = *total
	}
	return totals
}

// charge gives the time since the last event to the youngest span.
func (r *Recorder) charge() {
	now, total, phase := time.Now(), r.totals[""], Forward
	if n := len(r.open); n > 0 {
		total, phase = r.open[n-1].total, r.open[n-1].phase
	}
	total.Time[phase] += int64(now.Sub(r.last))
	r.last = now
}

// Begin opens a span.
func (r *Recorder) Begin(name string, phase Phase) *Span {
	r.mu.Lock()
	defer r.mu.Unlock()
	if n := len(r.open); n > 0 && r.open[n-1].phase > phase {
		return nil
	}
	r.charge()
	if r.totals[name] == nil {
		r.totals[name] = new(Total)
	}
	s := &Span{r, r.totals[name], phase}
	s.total.Calls[phase]++
	r.open = append(r.open, s)
	return s
}

// End closes the span.
func (s *Span) End() {
	if s == nil {
		return
	}
	r := s.recorder
	r.mu.Lock()
	defer r.mu.Unlock()
	r.charge()
	r.open = slices.DeleteFunc(r.open, func(open *Span) bool { return open == s })
}
