package parallel

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// A timeline plays jobs to a demand, on a clock of its own.
type timeline struct {
	demand
	now time.Duration
}

// play notes jobs of one length, each after a pause, and reports whether the last began with workers.
func (l *timeline) play(jobs int, pause, work time.Duration) (helped bool) {
	for range jobs {
		l.now += pause
		l.begin(l.now)
		helped = l.wantsWorkers()
		l.now += work
		l.add(l.now, work)
	}
	return helped
}

func TestWhichWorkGetsWorkers(t *testing.T) {
	const µs, ms = time.Microsecond, time.Millisecond
	for _, c := range []struct {
		name        string
		pause, work time.Duration
		helped      bool
	}{
		{"small requests", 5 * ms, 400 * µs, false},
		{"frequent small requests", ms, 400 * µs, false},
		{"large requests", time.Second, 5 * ms, true},
		{"a loop of small kernels", 100 * µs, 20 * µs, true},
		{"a loop with a slow loader", ms, 1500 * µs, true},
	} {
		var fresh, afterTraining timeline
		afterTraining.play(1, 0, time.Hour)
		assert.Equal(t, c.helped, fresh.play(100, c.pause, c.work), c.name)
		assert.Equal(t, c.helped, afterTraining.play(100, c.pause, c.work), "%s, after training", c.name)
	}
}

func TestSpinningIsASmallPartOfTheWork(t *testing.T) {
	var l timeline
	l.play(10, time.Second, 4*time.Millisecond)
	for _, workers := range []int{1, 7, 63} {
		assert.Less(t, time.Duration(workers)*l.patience(workers), 400*time.Microsecond)
	}
	l.play(1, 0, time.Second)
	assert.Equal(t, longestSpin, l.patience(63))
}

func TestWorkersJoinAJobThatProvesLong(t *testing.T) {
	useThreads(t, 2)
	waitForRest()
	bursts.current.Store(0)
	bursts.recent.Store(0)
	bursts.lastSeen.Store(int64(-time.Hour))
	done, lastBegun := make([]int, 3), make(chan struct{})
	Tasks(3, func(i int) {
		switch done[i]++; i {
		case 0:
			assert.Nil(t, workers[0].state.Load(), "the first task runs alone")
			time.Sleep(2 * worthWaking)
		case 1:
			<-lastBegun // which only another thread can do
		case 2:
			close(lastBegun)
		}
	})
	assert.Equal(t, slices.Repeat([]int{1}, 3), done)
}
