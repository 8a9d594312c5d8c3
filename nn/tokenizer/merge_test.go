package tokenizer

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBothFormsOfTheQueueGiveTheLeastMergeFirst(t *testing.T) {
	for _, symbols := range []int{2, longWord} {
		random := rand.New(rand.NewPCG(1, 2))
		var queue mergeQueue
		var held [][]int32
		queue.reset(symbols)
		for step := 0; step < 1000 || len(held) > 0; step++ {
			if step < 1000 && (len(held) == 0 || random.IntN(5) < 3) {
				merge := []int32{random.Int32N(30), random.Int32N(100)}
				queue.push(merge[0], merge[1])
				place, _ := slices.BinarySearchFunc(held, merge, slices.Compare)
				held = slices.Insert(held, place, merge)
				continue
			}
			rank, place := queue.pop()
			require.Equal(t, held[0], []int32{rank, place})
			held = held[1:]
		}
		rank, _ := queue.pop()
		require.EqualValues(t, none, rank)
	}
}
