package distributed

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestRanksDivideTheCoresThatTheyShare(t *testing.T) {
	low, high := coreSet{0xff}, coreSet{1: 0xff}
	for name, c := range map[string]struct {
		seats       []seat
		quota, want int
	}{
		"unbound":            {[]seat{{1, firstCores(128)}, {1, firstCores(128)}, {1, firstCores(128)}}, 0, 42},
		"bound apart":        {[]seat{{1, low}, {1, high}}, 0, 8},
		"two to each socket": {[]seat{{1, low}, {1, high}, {1, low}, {1, high}}, 0, 4},
		"on other hosts":     {[]seat{{1, low}, {2, low}}, 0, 8},
		"oversubscribed":     {[]seat{{1, firstCores(1)}, {1, firstCores(1)}}, 0, 1},
		"in a container":     {[]seat{{1, low}, {1, high}}, 6, 3},
	} {
		assert.Equal(t, c.want, threadsFor(c.seats, 0, c.quota), name)
	}
}

func TestOverlapIsKeptOnlyIfItIsFaster(t *testing.T) {
	for overlapped, want := range map[time.Duration]bool{80: true, 100: false, 120: false} {
		var c overlapChoice
		for step := range 100 {
			took := time.Duration(100)
			if c.next() {
				took = overlapped
			}
			if step%7 == 0 {
				took *= 50 // a hiccup
			}
			c.record(c.next(), took)
		}
		assert.True(t, c.decided)
		assert.Equal(t, want, c.next(), overlapped)
	}
}
