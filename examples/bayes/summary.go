package main

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/adjoint-go/adjoint/special"
	"github.com/adjoint-go/adjoint/tensor"
)

// summary describes the draws of one number. low and high hold 90% of them.
type summary struct{ mean, std, low, median, high, rHat, effective float64 }

// summarize gives the R-hat and the bulk effective size of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021).
func summarize(chains [][]float64) (s summary) {
	all := slices.Sorted(slices.Values(slices.Concat(chains...)))
	s.mean, s.std = stat.MeanStdDev(all, nil)
	quantile := func(p float64) float64 { return stat.Quantile(p, stat.Empirical, all, nil) }
	s.low, s.median, s.high = quantile(0.05), quantile(0.5), quantile(0.95)

	// Halves disagree if a chain drifts, and distances from the median if the chains differ in width.
	var halves, distances [][]float64
	for _, draws := range chains {
		n := len(draws) / 2
		for _, half := range [][]float64{draws[:n], draws[len(draws)-n:]} {
			halves = append(halves, half)
			distances = append(distances, tensor.Values[float64](tensor.FromSlice(half).SubScalar(s.median).Abs()))
		}
	}
	scores := normalScores(halves)
	s.rHat, s.effective = max(rHat(scores), rHat(normalScores(distances))), effectiveSize(scores)
	return s
}

// normalScores replaces each draw by the normal quantile of its rank, so that heavy tails do no harm.
func normalScores(chains [][]float64) (scores [][]float64) {
	all := slices.Sorted(slices.Values(slices.Concat(chains...)))
	for _, draws := range chains {
		levels := make([]float64, len(draws))
		for i, draw := range draws {
			below, upTo := sort.SearchFloat64s(all, draw), sort.SearchFloat64s(all, math.Nextafter(draw, math.Inf(1)))
			levels[i] = (float64(below+1+upTo)/2 - 0.375) / (float64(len(all)) + 0.25)
		}
		scores = append(scores, tensor.Values[float64](special.Ndtri(tensor.FromSlice(levels))))
	}
	return scores
}

// variances returns the mean variance within a chain, and an estimate that also counts how far apart they lie.
func variances(chains [][]float64) (within, pooled float64) {
	means, n := make([]float64, len(chains)), float64(len(chains[0]))
	for i, draws := range chains {
		mean, variance := stat.MeanVariance(draws, nil)
		means[i], within = mean, within+variance/float64(len(chains))
	}
	return within, within*(n-1)/n + stat.Variance(means, nil)
}

func rHat(chains [][]float64) float64 {
	within, pooled := variances(chains)
	return math.Sqrt(pooled / within)
}

// effectiveSize is the number of independent draws that would tell as much. It adds up autocorrelations
// in pairs for as long as those are positive (Geyer, 1992).
func effectiveSize(chains [][]float64) float64 {
	within, pooled := variances(chains)
	n := len(chains[0])
	total, centred := float64(n*len(chains)), make([][]float64, len(chains))
	for i, draws := range chains {
		centred[i] = slices.Clone(draws)
		floats.AddConst(-stat.Mean(draws, nil), centred[i])
	}
	correlation := func(lag int) float64 {
		var sum float64
		for _, draws := range centred {
			sum += floats.Dot(draws[lag:], draws[:n-lag])
		}
		return 1 - (within-sum/total)/pooled
	}
	time := -1.0
	for lag, pair := 2, 1+correlation(1); pair > 0 && lag+1 < n; lag += 2 {
		time += 2 * pair
		pair = min(pair, correlation(lag)+correlation(lag+1))
	}
	return total / max(time, 1/math.Log10(total))
}
