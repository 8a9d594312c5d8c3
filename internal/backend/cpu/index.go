package cpu

import (
	"github.com/adjoint-go/adjoint/internal/backend/cpu/vec"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/pool"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

func init() {
	kernel.Register(Backend, func(k kernel.Gather, a kernel.Args) bool {
		x := newIndexing(k.Dim, a.Out[0], a.In[1], a.In[0], gathers[a.Out[0].DType().Size()])
		// Every element is read on its own, so the tasks may divide the indexed axis too.
		x.piece = min(x.along.size, countPieces(vectorGrain, x.length))
		x.start()
		return true
	})
	kernel.Register(Backend, func(k kernel.Scatter, a kernel.Args) bool {
		move := scatters[a.Out[0].DType().Size()]
		if k.Add {
			move = scatterAdds[a.Out[0].DType()]
		}
		if move != nil && a.In[0].Size() > 0 {
			x := newIndexing(k.Dim, a.In[0], a.In[1], a.Out[0], move)
			x.start()
		}
		return move != nil
	})
}

// The operands of Gather and Scatter: the one with the shape of the positions, and the one they point into.
const plainOperand, positionOperand, indexedOperand = 0, 1, 2

// mover moves the elements of count steps along the indexed axis, in the given number of columns.
type mover func(x indexing, at offsets, count, columns int)

// indexing walks the positions by strips: some steps along the indexed axis, by some columns.
// The columns are those of an axis that lies inside the indexed one in memory, if there is any.
type indexing struct {
	move           mover
	data           [3][]byte
	outer          layout
	along, columns axis
	piece, length  int // the size of a strip
}

func newIndexing(dim int, plain, positions, indexed *raw.Tensor, move mover) indexing {
	x := indexing{move: move, data: [3][]byte{plain.Bytes(), positions.Bytes(), indexed.Bytes()}}
	x.along = axis{plain.Shape()[dim], offsets{plain.Strides()[dim], positions.Strides()[dim], indexed.Strides()[dim]}}
	l := newLayout(nil, dim, plain, positions, indexed).coalesced()
	inside := len(l) - 1
	if inside >= 0 && l[inside].stride[plainOperand] > x.along.stride[plainOperand] && x.along.size >= shortRun {
		inside = -1
	}
	x.outer, x.columns = l.take(inside)
	x.piece, x.length = x.along.size, min(x.columns.size, longRow)
	return x
}

func (x indexing) start() {
	strips := x.outer.count() * countPieces(x.along.size, x.piece) * countPieces(x.columns.size, x.length)
	spread(x, strips, vectorGrain/(x.piece*x.length))
}

func (x indexing) run(lo, hi int) {
	pieces, across := countPieces(x.along.size, x.piece), countPieces(x.columns.size, x.length)
	for strip := lo; strip < hi; strip++ {
		at := x.outer.locate(strip / across / pieces)
		step, column := strip/across%pieces*x.piece, strip%across*x.length
		for i := range x.data {
			at[i] += column * x.columns.stride[i]
		}
		at[plainOperand] += step * x.along.stride[plainOperand]
		at[positionOperand] += step * x.along.stride[positionOperand]
		x.move(x, at, min(x.piece, x.along.size-step), min(x.length, x.columns.size-column))
	}
}

// indexedLine is a run of n elements to move. In the indexed operand a position counts jump elements.
type indexedLine[E pool.Plain] struct {
	plain, indexed []E
	positions      []int64
	stride         offsets
	n, jump        int
}

// row returns the consecutive elements that one position picks, as in an embedding, if it does.
func (l *indexedLine[E]) row() (plain, indexed []E, ok bool) {
	if l.n < shortRun || l.stride != (offsets{plainOperand: 1, indexedOperand: 1}) {
		return nil, nil, false
	}
	return l.plain[:l.n], l.indexed[int(l.positions[0])*l.jump:][:l.n], true
}

// pair returns element i in both operands.
func (l *indexedLine[E]) pair(i int) (plain, indexed *E) {
	position := int(l.positions[i*l.stride[positionOperand]])
	return &l.plain[i*l.stride[plainOperand]], &l.indexed[position*l.jump+i*l.stride[indexedOperand]]
}

// newMover makes a mover that goes line by line: across the columns, or without any along the indexed axis.
func newMover[E pool.Plain](move func(indexedLine[E])) mover {
	return func(x indexing, at offsets, count, columns int) {
		plain, positions := view[E](x.data[plainOperand]), view[int64](x.data[positionOperand])
		l := indexedLine[E]{indexed: view[E](x.data[indexedOperand])[at[indexedOperand]:], stride: x.columns.stride, n: columns, jump: x.along.stride[indexedOperand]}
		if columns == 1 {
			l.stride, l.n, count = x.along.stride, count, 1
			l.stride[indexedOperand] = 0
		}
		for i := range count {
			l.plain = plain[at[plainOperand]+i*x.along.stride[plainOperand]:]
			l.positions = positions[at[positionOperand]+i*x.along.stride[positionOperand]:]
			move(l)
		}
	}
}

// These tables go by the width of an element, and the last by its dtype.
var (
	gathers     = [...]mover{1: newMover(gatherLine[uint8]), 2: newMover(gatherLine[uint16]), 4: newMover(gatherLine[uint32]), 8: newMover(gatherLine[uint64])}
	scatters    = [...]mover{1: newMover(scatterLine[uint8]), 2: newMover(scatterLine[uint16]), 4: newMover(scatterLine[uint32]), 8: newMover(scatterLine[uint64])}
	scatterAdds = [...]mover{
		raw.Bool: newMover(orLine), raw.Uint8: newMover(addLine[uint8]), raw.Int8: newMover(addLine[int8]),
		raw.Int16: newMover(addLine[int16]), raw.Int32: newMover(addLine[int32]), raw.Int64: newMover(addLine[int64]),
		raw.Float32: newMover(addFloatLine[float32]), raw.Float64: newMover(addFloatLine[float64]),
	}
)

func gatherLine[W vec.Word](l indexedLine[W]) {
	if plain, indexed, ok := l.row(); ok {
		copy(plain, indexed)
		return
	}
	if l.stride == (offsets{plainOperand: 1, positionOperand: 1}) { // along one row, as in a mirrored image
		plain, indexed, jump := l.plain[:l.n], l.indexed, l.jump
		for i, position := range l.positions[:len(plain)] {
			plain[i] = indexed[int(position)*jump]
		}
		return
	}
	for i := range l.n {
		plain, indexed := l.pair(i)
		*plain = *indexed
	}
}

func scatterLine[W vec.Word](l indexedLine[W]) {
	if plain, indexed, ok := l.row(); ok {
		copy(indexed, plain)
		return
	}
	for i := range l.n {
		plain, indexed := l.pair(i)
		*indexed = *plain
	}
}

func orLine(l indexedLine[uint8]) {
	for i := range l.n {
		plain, indexed := l.pair(i)
		*indexed |= *plain
	}
}

func addLine[E element](l indexedLine[E]) {
	for i := range l.n {
		plain, indexed := l.pair(i)
		*indexed += *plain
	}
}

func addFloatLine[F vec.Float](l indexedLine[F]) {
	if plain, indexed, ok := l.row(); ok {
		vec.Add(indexed, indexed, plain)
	} else {
		addLine(l)
	}
}
