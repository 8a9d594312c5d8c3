package random

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
)

// CheckWeights returns an error unless Choose can draw so many positions.
func CheckWeights(weights []float64, count int, replacement bool) error {
	positive := 0
	for i, w := range weights {
		if !(w >= 0) || math.IsInf(w, 1) {
			return fmt.Errorf("weight %d is %v; each must be finite and not negative", i, w)
		}
		if w > 0 {
			positive++
		}
	}
	switch {
	case positive == 0:
		return errors.New("no weight is positive")
	case positive < count && !replacement:
		return fmt.Errorf("%d draws without replacement need as many positive weights, and there are %d", count, positive)
	}
	return nil
}

// Choose fills chosen with positions among the weights, each as likely as its weight is large.
func (k Key) Choose(chosen []int, weights []float64, replacement bool) {
	if !replacement && len(chosen) > 1 {
		k.chooseDistinct(chosen, weights)
		return
	}
	largest, total := slices.Max(weights), 0.0
	sums := make([]float64, len(weights))
	for i, w := range weights {
		total += w / largest // the sum of the weights themselves may overflow
		sums[i] = total
	}
	for i := range chosen {
		point := k.Uniform(uint64(i), 53) * total // below total, even when rounded
		chosen[i] = sort.Search(len(sums), func(j int) bool { return sums[j] > point })
	}
}

// chooseDistinct lets each position wait for an exponential time at the rate of its weight, and takes
// the first to arrive (Efraimidis and Spirakis, 2006).
func (k Key) chooseDistinct(chosen []int, weights []float64) {
	type arrival struct {
		logTime  float64
		position int
	}
	var arrivals []arrival
	for i, w := range weights {
		if w > 0 {
			arrivals = append(arrivals, arrival{math.Log(-math.Log1p(-k.Uniform(uint64(i), 53))) - math.Log2(w)*math.Ln2, i})
		}
	}
	slices.SortFunc(arrivals, func(a, b arrival) int { return cmp.Compare(a.logTime, b.logTime) })
	for i := range chosen {
		chosen[i] = arrivals[i].position
	}
}
