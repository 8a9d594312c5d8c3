package parallel

import (
	"sync"
	"sync/atomic"
)

// Local lends out scratch values, most often to the processor that had each last and in whose cache
// it still lies. Unlike a sync.Pool it drops none, so a warm program allocates none. The zero Local
// is ready for use.
type Local[T any] struct {
	nearby sync.Pool // only a hint: a loan in it may have been taken through all
	mu     sync.Mutex
	all    []*Loan[T]
}

// A Loan is one value of a Local.
type Loan[T any] struct {
	Value T
	taken atomic.Bool
	home  *sync.Pool
}

// Borrow returns a value as its last user left it, or a zero one.
func (l *Local[T]) Borrow() *Loan[T] {
	for hint := l.nearby.Get(); hint != nil; hint = l.nearby.Get() {
		if loan := hint.(*Loan[T]); loan.taken.CompareAndSwap(false, true) {
			return loan
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, loan := range l.all {
		if loan.taken.CompareAndSwap(false, true) {
			return loan
		}
	}
	loan := &Loan[T]{home: &l.nearby}
	loan.taken.Store(true)
	l.all = append(l.all, loan)
	return loan
}

// Return ends the loan.
func (l *Loan[T]) Return() {
	l.taken.Store(false)
	l.home.Put(l)
}
