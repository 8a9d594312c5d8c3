package tokenizer

import (
	"hash/maphash"
	"sync/atomic"
)

// cachedWord fills a line of the processor's cache, and never changes.
type cachedWord struct {
	length, count uint8
	text          [30]byte
	ids           [8]int32
}

// cached remembers the ids of recent words. Each word has one slot, so the memory is bounded and
// goroutines need no lock.
func cached(next step) step {
	seed, slots := maphash.MakeSeed(), new([1 << 15]atomic.Pointer[cachedWord])
	return func(j *job, p piece) {
		if len(p.text) > len(cachedWord{}.text) {
			next(j, p)
			return
		}
		slot := &slots[maphash.String(seed, p.text)%uint64(len(slots))]
		if w := slot.Load(); w != nil && string(w.text[:w.length]) == p.text {
			j.ids = append(j.ids, w.ids[:w.count]...)
			return
		}
		start := len(j.ids)
		next(j, p)
		if ids := j.ids[start:]; len(ids) <= len(cachedWord{}.ids) {
			w := new(cachedWord)
			w.length, w.count = uint8(copy(w.text[:], p.text)), uint8(copy(w.ids[:], ids))
			slot.Store(w)
		}
	}
}
