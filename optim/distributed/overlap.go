package distributed

import (
	"slices"
	"time"
)

// overlapChoice finds out whether sending during the backward pass is faster. It helps where a
// network is waited for and a core is free to do the waiting, and otherwise takes time from the kernels.
type overlapChoice struct {
	decided, on bool
	steps       int
	times       [2][]time.Duration // without overlap, and with
}

const (
	warmSteps  = 4
	trialSteps = 32
)

func (c *overlapChoice) next() bool {
	if c.decided {
		return c.on
	}
	return c.steps%2 == 1
}

func (c *overlapChoice) record(overlapped bool, took time.Duration) {
	if c.steps++; c.decided || c.steps <= warmSteps {
		return
	}
	if overlapped {
		c.times[1] = append(c.times[1], took)
	} else {
		c.times[0] = append(c.times[0], took)
	}
	if c.steps == warmSteps+trialSteps {
		const margin = 0.98 // a tie goes to the way that leaves the cores alone
		c.decided, c.on = true, c.times[0] != nil && c.times[1] != nil && median(c.times[1]) < margin*median(c.times[0])
	}
}

func median(times []time.Duration) float64 {
	slices.Sort(times)
	return times[len(times)/2].Seconds()
}
