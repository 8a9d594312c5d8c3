package nn

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/adjoint-go/adjoint/internal/core/timing"
)

// Timing is the time that one operation took during Profile.
type Timing struct {
	Operation         string
	Calls             int
	Forward, Backward time.Duration // an optimizer's update counts as forward

	_ struct{} // room to grow
}

// Timings lists operations, the slowest first. It prints as a table.
type Timings []Timing

// Profile runs f, which is typically a few warm steps, and says where the time went. It returns f's error.
//
// The rows add up to f's wall time. "(optimizer)" is the updates, and "(other)" the time between
// operations: Go code, and waiting for data. A compiled function shows the kernels that it replays, all
// as forward. Operations on other goroutines are counted too, and of two that overlap, the later gets the time.
// Only one Profile can run at once. Outside one, nothing is measured.
func Profile(f func() error) (timings Timings, err error) {
	if f == nil {
		return nil, refuse("Profile", nil, "the function is nil")
	}
	recorder := timing.Start()
	if recorder == nil {
		return nil, refuse("Profile", nil, "another Profile is running")
	}
	defer func() { timings = timingsOf(recorder.Stop()) }()
	return nil, f()
}

func timingsOf(totals map[string]timing.Total) (timings Timings) {
	for name, t := range totals {
		timings = append(timings, Timing{
			Operation: cmp.Or(name, "(other)"), Calls: int(cmp.Or(t.Calls[:]...)),
			Forward: time.Duration(t.Time[timing.Forward] + t.Time[timing.Update]), Backward: time.Duration(t.Time[timing.Backward]),
		})
	}
	slices.SortFunc(timings, func(a, b Timing) int {
		return cmp.Or(cmp.Compare(b.Forward+b.Backward, a.Forward+a.Backward), cmp.Compare(a.Operation, b.Operation))
	})
	return timings
}

// String returns a table in milliseconds, with each row's share of the total.
func (ts Timings) String() string {
	total, width := Timing{Operation: "total"}, len("operation")
	for _, t := range ts {
		total.Calls, total.Forward, total.Backward = total.Calls+t.Calls, total.Forward+t.Forward, total.Backward+t.Backward
		width = max(width, len(t.Operation))
	}
	lines := []string{fmt.Sprintf("%-*s %9s %12s %12s %7s", width, "operation", "calls", "forward ms", "backward ms", "share")}
	for _, t := range append(slices.Clip(ts), total) {
		share := float64(t.Forward+t.Backward) / float64(max(total.Forward+total.Backward, 1))
		lines = append(lines, fmt.Sprintf("%-*s %9s %12.3f %12.3f %6.1f%%",
			width, t.Operation, withCommas(t.Calls), 1e3*t.Forward.Seconds(), 1e3*t.Backward.Seconds(), 100*share))
	}
	return strings.Join(lines, "\n")
}
