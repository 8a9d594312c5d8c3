package data

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/adjoint-go/adjoint/internal/core/random"
)

// Weighted makes each epoch count draws with replacement, in which a sample's chance is in proportion
// to its weight. To balance classes, weigh each sample by 1 over the size of its class.
// The seed is Shuffle's, or 0 without that option.
func Weighted(weights []float64, count int) LoaderOption {
	weights = append([]float64{}, weights...)
	return func(o *loaderOptions) { o.shuffle, o.weights, o.draws = true, weights, count }
}

// SimilarLengths puts samples of about the same length in a batch, so that little of it is padding.
// It takes each sample's length. With Shuffle or Weighted, the samples for 50 batches at a time are
// sorted, and the batches then come in random order. Otherwise all come from shortest to longest.
func SimilarLengths(lengths []int) LoaderOption {
	lengths = append([]int{}, lengths...)
	return func(o *loaderOptions) { o.lengths = lengths }
}

// batchesSortedTogether trades padding against variety: with more, a sample has the same company in more epochs.
const batchesSortedTogether = 50

// epochSize checks the options that choose the order for n samples, and returns how many an epoch has.
func (o *loaderOptions) epochSize(n int) (int, error) {
	switch {
	case o.lengths != nil && len(o.lengths) != n:
		return 0, fmt.Errorf("SimilarLengths has %d lengths for %d samples", len(o.lengths), n)
	case o.weights == nil:
		return n, nil
	case len(o.weights) != n:
		return 0, fmt.Errorf("Weighted has %d weights for %d samples", len(o.weights), n)
	case o.draws <= 0 || o.draws > math.MaxInt32:
		return 0, fmt.Errorf("the count of Weighted must be in [1, %d], not %d", math.MaxInt32, o.draws)
	}
	return o.draws, random.CheckWeights(o.weights, o.draws, true)
}

// order returns the samples of an epoch in turn, or nil for the dataset's own order.
func (l *Loader) order(at position) (order []int) {
	key := random.Key(^at.seed).Child(uint64(at.epoch)) // apart from those of Generator
	switch {
	case l.weights != nil:
		order = make([]int, l.samples)
		key.Choose(order, l.weights, true)
	case l.shuffle:
		order = permutation(l.samples, at.seed, uint64(at.epoch))
	case l.lengths != nil:
		order = ascending(l.samples)
	}
	if l.lengths != nil {
		l.groupByLength(order, key.Child(0))
	}
	return order
}

func (l *Loader) groupByLength(order []int, key random.Key) {
	byLength := func(a, b int) int { return cmp.Compare(l.lengths[a], l.lengths[b]) }
	batches := len(order) / l.batchSize
	if l.shuffle || l.dropLast { // or the small last batch, which may be dropped, would always hold the longest
		order = order[:batches*l.batchSize]
	}
	if !l.shuffle {
		slices.SortStableFunc(order, byLength)
		return
	}
	sorted := slices.Clone(order)
	for pool := range slices.Chunk(sorted, min(batchesSortedTogether, batches)*l.batchSize) {
		slices.SortStableFunc(pool, byLength)
	}
	for to, from := range permutation(batches, uint64(key), 0) {
		copy(order[to*l.batchSize:], sorted[from*l.batchSize:][:l.batchSize])
	}
}

// orderDigest sums up what the order depends on, beside the position, or is 0 for a plain order.
func (l *Loader) orderDigest() (digest random.Key) {
	for _, w := range l.weights {
		digest = digest.Child(math.Float64bits(w))
	}
	for _, n := range l.lengths {
		digest = digest.Child(uint64(n))
	}
	switch {
	case l.lengths == nil:
	case l.shuffle:
		digest = digest.Child(uint64(l.batchSize))
	case l.dropLast:
		digest = digest.Child(uint64(l.samples % l.batchSize))
	}
	return digest
}
