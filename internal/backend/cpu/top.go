package cpu

import "github.com/adjoint-go/adjoint/internal/core/pool"

// topPositions fills order with the first positions of a stable descending sort. Most elements cost
// one comparison, with the least of the leaders so far.
func topPositions[E element](order []int64, x []E) {
	switch k := len(order); {
	case k <= fewLeaders && 4*k <= len(x) || len(x) <= fewLeaders:
		insertLeaders(order, x)
	case k == len(x):
		sortPositions(order, x, true)
	default:
		collectLeaders(order, x)
	}
}

// fewLeaders is the most that are kept in order as they are found.
const fewLeaders = 32

// nextAbove returns the first position from i on whose element sorts above bound, or else len(x).
func nextAbove[E element](x []E, i int, bound E) int {
	if isNaN(bound) {
		return len(x)
	}
	rest := x[i:]
	for len(rest) >= 4 && rest[0] <= bound && rest[1] <= bound && rest[2] <= bound && rest[3] <= bound {
		rest = rest[4:]
	}
	for len(rest) > 0 && rest[0] <= bound {
		rest = rest[1:]
	}
	return len(x) - len(rest)
}

func insertLeaders[E element](order []int64, x []E) {
	var keys [fewLeaders]uint64
	last := len(order) - 1
	for i := 0; i < len(x); {
		key, at := sortKey(x[i]), min(i, last)
		for ; at > 0 && keys[at-1] < key; at-- {
			keys[at], order[at] = keys[at-1], order[at-1]
		}
		keys[at], order[at] = key, int64(i)
		if i++; i > last {
			i = nextAbove(x, i, x[order[last]])
		}
	}
}

// collectLeaders lists candidates in the order of their positions, and thins the list out whenever it is full.
func collectLeaders[E element](order []int64, x []E) {
	k := len(order)
	capacity := min(4*k, len(x))
	room := pool.Slice[uint64](3 * capacity)
	defer pool.Release(room)
	keys, positions, scratch := room[:capacity], room[capacity:][:capacity], room[2*capacity:]
	for i := range keys {
		keys[i], positions[i] = sortKey(x[i]), uint64(i)
	}
	for i, count := capacity, capacity; count > k; {
		bound := x[keepGreatest(keys[:count], positions, scratch, k)]
		for count = k; count < capacity; count++ {
			if i = nextAbove(x, i, bound); i == len(x) {
				break
			}
			keys[count], positions[count] = sortKey(x[i]), uint64(i)
			i++
		}
	}
	leaders := view[E](bytesOf(scratch))[:k]
	for i := range leaders {
		leaders[i] = x[positions[i]]
	}
	sortPositions(order, leaders, true)
	for i, leader := range order {
		order[i] = int64(positions[leader])
	}
}

// keepGreatest moves the k greatest keys and their positions to the front, in their order, and of
// equal keys the first. It returns the position of the least.
func keepGreatest(keys, positions, scratch []uint64, k int) (least uint64) {
	cut, ties := selectKey(scratch[:copy(scratch, keys)], k)
	kept := 0
	for i, key := range keys {
		keys[kept], positions[kept] = key, positions[i]
		if key == cut && ties > 0 {
			least, ties = positions[i], ties-1
			kept++
		}
		kept += indexOf(key > cut)
	}
	return least
}

// selectKey returns the k-th greatest key, and how many of the k greatest equal it. It overwrites the keys.
func selectKey(keys []uint64, k int) (cut uint64, ties int) {
	for round := uint64(1); ; round++ {
		// Scattered pivots keep sorted and periodic inputs from being slow.
		pivot := keys[(round*0x9e3779b97f4a7c15>>32)*uint64(len(keys))>>32]
		greater, equal := 0, 0
		for i, key := range keys {
			keys[i], keys[greater] = keys[greater], key
			greater += indexOf(key > pivot)
			equal += indexOf(key == pivot)
		}
		switch {
		case k <= greater:
			keys = keys[:greater]
		case k <= greater+equal:
			return pivot, k - greater
		default:
			less := 0
			for _, key := range keys[greater:] {
				keys[less] = key
				less += indexOf(key < pivot)
			}
			keys, k = keys[:less], k-greater-equal
		}
	}
}
