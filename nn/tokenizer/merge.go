package tokenizer

import (
	"math"
	"slices"
)

// symbol is a token in the linked list of a word that is being merged.
type symbol struct {
	previous, next int32
	rank           int32 // of the merge with the next symbol, or none
}

// merge applies the merges to ids, the lowest rank first and the leftmost among equals. It moves
// what is left to the front, and returns how much that is.
func (m *bpe) merge(j *job, ids []int32) int {
	if len(ids) < 2 {
		return len(ids)
	}
	j.symbols = slices.Grow(j.symbols[:0], len(ids))[:len(ids)]
	symbols, queue, end := j.symbols, &j.queue, int32(len(ids))
	queue.reset(len(ids))
	offer := func(i int32) {
		symbols[i].rank = none
		if next := symbols[i].next; next < end {
			if rank, ok := m.ranks[[2]int32{ids[i], ids[next]}]; ok {
				symbols[i].rank = rank
				queue.push(rank, i)
			}
		}
	}
	for i := range end {
		symbols[i] = symbol{previous: i - 1, next: i + 1}
		offer(i)
	}
	for rank, i := queue.pop(); rank != none; rank, i = queue.pop() {
		left := &symbols[i]
		if left.rank != rank {
			continue // one of the two has been merged since
		}
		right := &symbols[left.next]
		ids[i], left.next, right.rank = m.merged[rank], right.next, none
		if left.next < end {
			symbols[left.next].previous = i
		}
		if left.previous != none {
			offer(left.previous)
		}
		offer(i)
	}
	count := 0
	for i := int32(0); i < end; i = symbols[i].next {
		ids[count] = ids[i]
		count++
	}
	return count
}

// mergeQueue gives out merges by rank and then by place. A heap of all the merges of a long word
// would grow slower with its length. So those of ranks that are not yet due wait in lists, and only
// the ranks are in a heap.
type mergeQueue struct {
	soon    heap               // rank<<32 | place, of the merges up to the rank that is due
	due     int32              // the rank of places
	places  []int32            // sorted
	waiting map[int32]*[]int32 // the places of each higher rank
	ranks   heap               // the keys of waiting
}

// longWord is the number of symbols from which the lists pay.
const longWord = 1 << 12

// reset prepares an empty queue for a word of this many symbols.
func (q *mergeQueue) reset(symbols int) {
	q.due = math.MaxInt32
	if symbols >= longWord {
		q.due, q.waiting = none, map[int32]*[]int32{}
	}
}

func (q *mergeQueue) push(rank, place int32) {
	if rank <= q.due {
		q.soon.push(int64(rank)<<32 | int64(place))
		return
	}
	places := q.waiting[rank]
	if places == nil {
		places = new([]int32)
		q.waiting[rank] = places
		q.ranks.push(int64(rank))
	}
	*places = append(*places, place)
}

// pop returns a rank of none when the queue is empty.
func (q *mergeQueue) pop() (rank, place int32) {
	if len(q.soon) == 0 && len(q.places) == 0 {
		if len(q.ranks) == 0 {
			q.places, q.waiting = nil, nil
			return none, none
		}
		q.due = int32(q.ranks.pop())
		q.places = *q.waiting[q.due]
		delete(q.waiting, q.due)
		slices.Sort(q.places)
	}
	if len(q.places) == 0 || len(q.soon) > 0 && q.soon[0] < int64(q.due)<<32|int64(q.places[0]) {
		key := q.soon.pop()
		return int32(key >> 32), int32(key)
	}
	place, q.places = q.places[0], q.places[1:]
	return q.due, place
}

// heap keeps its least element first. Package container/heap would allocate for each.
type heap []int64

func (h *heap) push(key int64) {
	keys := append(*h, key)
	i := len(keys) - 1
	for ; i > 0 && key < keys[(i-1)/2]; i = (i - 1) / 2 {
		keys[i] = keys[(i-1)/2]
	}
	keys[i], *h = key, keys
}

func (h *heap) pop() int64 {
	keys, last := *h, len(*h)-1
	least, i := keys[0], 0
	for child := 1; child < last; child = 2*i + 1 {
		if keys[child+1] < keys[child] {
			child++
		}
		if keys[last] <= keys[child] {
			break
		}
		keys[i], i = keys[child], child
	}
	keys[i], *h = keys[last], keys[:last]
	return least
}
