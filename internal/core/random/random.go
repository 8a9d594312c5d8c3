// Package random makes counter-based random numbers: draw i of a key depends on nothing else, so
// results are the same on every backend and with any number of threads.
//
// The draws of a key are the SplitMix64 sequence (Steele, Lea and Flood, 2014) that starts at it.
package random

import (
	"math"
	"math/bits"
	"sync"
)

// Key names an endless sequence of random words.
type Key uint64

// Word returns draw i.
func (k Key) Word(i uint64) uint64 {
	z := scramble(uint64(k) + (i+1)*increment)
	return z ^ z>>31
}

const increment = 0x9e3779b97f4a7c15

func scramble(z uint64) uint64 {
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	return (z ^ z>>27) * 0x94d049bb133111eb
}

// UnfinishedPairs deals the draws from first on to even and odd in turn. It leaves Word's last step,
// z ^ z>>31, to vector code, which has no 64-bit product to do the rest with.
//
//go:noinline
func (k Key) UnfinishedPairs(even, odd []uint64, first uint64) {
	z, odd := uint64(k)+first*increment, odd[:len(even)]
	for i := range even {
		z += increment
		even[i] = scramble(z)
		z += increment
		odd[i] = scramble(z)
	}
}

// Child returns the i-th key derived from k. Its draws are unrelated to k's and to its siblings'.
func (k Key) Child(i uint64) Key { return Key(Key(Key(^uint64(k)).Word(0)).Word(i)) }

// Uniform returns draw i as a multiple of 2^-precision in [0, 1).
func (k Key) Uniform(i uint64, precision int) float64 {
	return float64(int64(k.Word(i)>>(64-precision))) / float64(int64(1)<<precision)
}

// NormalPair returns standard normal draws 2i and 2i+1, by the Box–Muller transform.
func (k Key) NormalPair(i uint64) (float64, float64) {
	radius := math.Sqrt(-2 * math.Log(1-k.Uniform(2*i, 53)))
	sin, cos := math.Sincos(2 * math.Pi * k.Uniform(2*i+1, 53))
	return radius * cos, radius * sin
}

// Below returns draw i as an integer in [0, n), without bias (Lemire, 2019).
func (k Key) Below(i, n uint64) uint64 {
	for {
		word := k.Word(i)
		if high, low := bits.Mul64(word, n); low >= n || low >= -n%n {
			return high
		}
		k = k.Child(word)
	}
}

// Stream hands out keys in an order that its seed fixes. It is safe for concurrent use.
type Stream struct {
	mu          sync.Mutex
	seed, drawn uint64
}

// Next returns a new key.
func (s *Stream) Next() Key {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drawn++
	return Key(s.seed).Child(s.drawn)
}

// Position returns the seed and the number of keys drawn from it.
func (s *Stream) Position() (seed, drawn uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.seed, s.drawn
}

// MoveTo moves to a position. A fresh seed is MoveTo(seed, 0).
func (s *Stream) MoveTo(seed, drawn uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seed, s.drawn = seed, drawn
}
