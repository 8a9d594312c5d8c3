package cpu

import (
	"github.com/adjoint-go/adjoint/internal/kernel"
	"github.com/adjoint-go/adjoint/internal/pool"
	"github.com/adjoint-go/adjoint/internal/raw"
	"github.com/adjoint-go/adjoint/internal/vec"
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

// wholeRows reports whether each position picks a run of consecutive elements, as in an embedding.
func (x *indexing) wholeRows(columns int) bool {
	return columns >= shortRun && x.columns.stride == offsets{plainOperand: 1, indexedOperand: 1}
}

// newMover makes a mover from its action on a pair of runs, and on a pair of elements.
func newMover[E pool.Plain](runs func(plain, indexed []E), one func(plain, indexed *E)) mover {
	return func(x indexing, at offsets, count, columns int) {
		plain, indexed := view[E](x.data[plainOperand])[at[plainOperand]:], view[E](x.data[indexedOperand])[at[indexedOperand]:]
		positions := view[int64](x.data[positionOperand])[at[positionOperand]:]
		along, across, wholeRows := &x.along.stride, &x.columns.stride, x.wholeRows(columns)
		for i := range count {
			plain, positions := plain[i*along[plainOperand]:], positions[i*along[positionOperand]:]
			if wholeRows {
				runs(plain[:columns], indexed[int(positions[0])*along[indexedOperand]:][:columns])
				continue
			}
			for j := range columns {
				position := int(positions[j*across[positionOperand]])
				one(&plain[j*across[plainOperand]], &indexed[position*along[indexedOperand]+j*across[indexedOperand]])
			}
		}
	}
}

// These tables go by the width of an element, and the last by its dtype.
var (
	gathers     = [...]mover{1: gatherWords[uint8](), 2: gatherWords[uint16](), 4: gatherWords[uint32](), 8: gatherWords[uint64]()}
	scatters    = [...]mover{1: scatterWords[uint8](), 2: scatterWords[uint16](), 4: scatterWords[uint32](), 8: scatterWords[uint64]()}
	scatterAdds = [...]mover{
		raw.Bool:  scatterEach(func(plain, indexed *uint8) { *indexed |= *plain }),
		raw.Uint8: scatterEach(addTo[uint8]), raw.Int8: scatterEach(addTo[int8]), raw.Int16: scatterEach(addTo[int16]),
		raw.Int32: scatterEach(addTo[int32]), raw.Int64: scatterEach(addTo[int64]),
		raw.Float32: scatterFloats[float32](), raw.Float64: scatterFloats[float64](),
	}
)

func gatherWords[W vec.Word]() mover {
	return newMover(func(plain, indexed []W) { copy(plain, indexed) }, func(plain, indexed *W) { *plain = *indexed })
}

func scatterWords[W vec.Word]() mover {
	return newMover(func(plain, indexed []W) { copy(indexed, plain) }, func(plain, indexed *W) { *indexed = *plain })
}

func addTo[E element](plain, indexed *E) { *indexed += *plain }

func scatterFloats[F vec.Float]() mover {
	return newMover(func(plain, indexed []F) { vec.Add(indexed, indexed, plain) }, addTo[F])
}

func scatterEach[E element](one func(plain, indexed *E)) mover {
	return newMover(func(plain, indexed []E) {
		for i := range plain {
			one(&plain[i], &indexed[i])
		}
	}, one)
}
