package engine

import (
	"sync"
	"sync/atomic"
)

// A ledger is the bookkeeping of a pass's tape. No value refers to it afterwards, so the next pass can reuse it.
type ledger struct {
	room  []Node // for the nodes of Ops; the rules of a MultiOp may be a user's, and keep its operands
	taken atomic.Int64
	nodes []*Node
	slots []slotState
}

// maxLedger bounds the room that is made for the next pass.
const maxLedger = 4096

var ledgers = sync.Pool{New: func() any { return new(ledger) }}

// newNode returns an empty node. The ledger may be nil.
func (l *ledger) newNode() *Node {
	if l != nil {
		if i := l.taken.Add(1) - 1; i < int64(len(l.room)) {
			return &l.room[i]
		}
	}
	return new(Node)
}

// newSlots returns n empty slots. The ledger may be nil.
func (l *ledger) newSlots(n int) []slotState {
	if l == nil {
		return make([]slotState, n)
	}
	l.slots = append(l.slots[:0], make([]slotState, n)...)
	return l.slots
}

// close forgets the pass, whose list of nodes it takes over, and offers the ledger to the next.
func (l *ledger) close(nodes []*Node) {
	if taken := int(min(l.taken.Swap(0), maxLedger)); taken > len(l.room) {
		l.room = make([]Node, taken)
	} else {
		clear(l.room[:taken])
	}
	clear(nodes)
	clear(l.slots)
	l.nodes = nodes[:0]
	ledgers.Put(l)
}
