package operators

import (
	"strconv"

	"github.com/adjoint-go/adjoint/tensor"
)

var ngrams = table{"TfIdfVectorizer": {"x@", countNGrams}}

// gramKey names n tokens that lie a step apart.
func gramKey(tokens []int, n, step int) string {
	var key []byte
	for i := range n {
		key = append(strconv.AppendInt(key, int64(tokens[i*step]), 10), ' ')
	}
	return string(key)
}

func countNGrams(n *Node) Func {
	mode, shortest, longest, skips := n.choice("mode", "TF", "IDF", "TFIDF"), n.count("min_gram_length", 0), n.count("max_gram_length", 0), n.NeededInt("max_skip_count")
	pool, starts, columns, weights := n.Ints("pool_int64s"), n.counts("ngram_counts", 0), n.counts("ngram_indexes", 0), n.floats("weights")
	columnOf, width, grams := map[string]int{}, 0, 0
	for i, start := range starts {
		end := len(pool)
		if i+1 < len(starts) {
			end = min(end, starts[i+1])
		}
		for ; start >= 0 && start+i < end && grams < len(columns); start, grams = start+i+1, grams+1 {
			columnOf[gramKey(pool[start:], i+1, 1)], width = columns[grams], max(width, columns[grams]+1)
		}
	}
	n.Require(grams == len(columns) && (weights == nil || len(weights) == width), "its pool, indexes and weights do not fit together")
	return one(func(in []T) T {
		x := in[0]
		Require(x.Rank() == 1 || x.Rank() == 2, "its input must have rank 1 or 2")
		shape, length := append(x.Shape()[:x.Rank()-1], width), x.Dim(-1)
		tokens, counts := Ints(x), make([]float32, reserve(shape...))
		for at := range tokens {
			for size := shortest; size <= min(longest, len(starts)); size++ {
				for step := 1; step-1 <= pick(size == 1, 0, skips) && at%length+(size-1)*step < length; step++ {
					if column, ok := columnOf[gramKey(tokens[at:], size, step)]; ok {
						counts[at/length*width+column]++
					}
				}
			}
		}
		y := load(x, counts, shape...)
		if mode == "IDF" {
			y = y.MinimumScalar(1)
		}
		if mode != "TF" && weights != nil {
			y = y.Mul(tensor.FromSlice(weights).To(y.Spec()))
		}
		return y
	})
}
