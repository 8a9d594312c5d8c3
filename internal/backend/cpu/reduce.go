package cpu

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/pool"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// A reduction is a series of passes over dense arrays of shape [outer, n, inner]. Each folds n in
// pieces of a fixed size, into float64 or int64 where it adds, until one is left.
// That tree of sums keeps rounding small, and its shape does not depend on the number of threads.

const (
	// runPiece is how many consecutive elements make one partial result.
	runPiece = 8192
	// rowPiece is how many rows make one row of partial results.
	rowPiece = 128
	// columnPiece is how many columns are folded together, with their results in the first cache.
	columnPiece = 1024
	// narrowRow is the length up to which rows are laid side by side, to fill the vectors.
	narrowRow = 128
)

func init() { kernel.Register(Backend, reduce) }

func reduce(k kernel.Reduce, a kernel.Args) bool {
	in, out := a.In[0], a.Out[0]
	run := reductions[in.DType()][k.Fold]
	switch {
	case run == nil:
		return false
	case in.Size() == 0:
		kernel.Run(kernel.Fill{Value: [...]float64{kernel.Mean: math.NaN(), kernel.Prod: 1}[k.Fold]}, kernel.Args{Out: kernel.Out{out}})
	case in.Size() == out.Size():
		copyTensor(out, in)
	case in.Dense():
		run(out, in)
	default:
		dense := kernel.Scratch(in.Place(), in.DType(), in.Shape()...)
		copyTensor(dense, in)
		run(out, dense)
		dense.Storage().Release()
	}
	return true
}

// folder folds elements of type E into totals of type T.
type folder[E pool.Plain, T element] struct {
	identity T
	run      func(x []E) T
	// rows folds into totals each row of x. The rows start stride apart, and the last may be cut short.
	rows func(totals []T, x []E, stride int)
	// shortRuns, if set, folds each run of n elements into one total, faster than run could.
	shortRuns func(totals []T, x []E, n int)
}

// reduction is one fold of one dtype.
type reduction[E pool.Plain, T element] struct {
	first *folder[E, T]
	later *folder[T, T]
	// finish converts totals over count elements each.
	finish func(dst []E, totals []T, count int)
}

func (r *reduction[E, T]) reduce(out, in *raw.Tensor) {
	// The output, broadcast to the input, has stride 0 along the axes to fold.
	var room [usualRank]axis
	l := newLayout(room[:0], -1, in, out).coalesced()
	totals := foldLongest(r.first, view[E](in.Bytes()), l)
	for len(totals) > out.Size() {
		previous := totals
		totals = foldLongest(r.later, previous, l)
		pool.Release(previous)
	}

	dst, count := view[E](out.Bytes()), in.Size()/out.Size()
	run := 1 // so many totals in a row are adjacent in the output too
	for i := len(l) - 1; i >= 0 && (l[i].size == 1 || l[i].stride[1] == run); i-- {
		run *= l[i].size
	}
	if run == len(totals) {
		r.finish(dst, totals, count)
	} else {
		for i := 0; i < len(totals); i += run {
			r.finish(dst[l.locate(i)[1]:][:run], totals[i:i+run], count)
		}
	}
	pool.Release(totals)
}

// foldLongest makes one pass over the longest axis still to fold, and shortens it in l.
// It returns the partial results in memory from the pool.
func foldLongest[E pool.Plain, T element](f *folder[E, T], x []E, l layout) []T {
	longest := -1
	for i := range l {
		if l[i].stride[1] == 0 && (longest < 0 || l[i].size > l[longest].size) {
			longest = i
		}
	}
	n, inner, outer := l[longest].size, l[longest+1:].count(), l[:longest].count()
	p := foldPass[E, T]{folder: f, x: x, slab: n * inner, width: inner, piece: runPiece, across: 1}
	abreast := 1
	if inner > 1 {
		if inner < narrowRow && n >= 4*shortRun {
			abreast = min(narrowRow/inner, n/(2*shortRun))
		}
		p.width = abreast * inner
		p.piece, p.across = rowPiece*p.width, countPieces(p.width, columnPiece)
	}
	p.pieces = countPieces(p.slab, p.piece)
	l[longest].size = p.pieces * abreast
	p.totals = pool.Slice[T](outer * p.pieces * p.width)
	parts := outer * p.pieces * p.across
	if len(x) <= memoryGrain {
		p.run(0, parts)
	} else {
		spread(p, parts, memoryGrain/(len(x)/parts))
	}
	return p.totals
}

// foldPass cuts each slab of x into pieces, and folds each piece into width totals.
type foldPass[E pool.Plain, T element] struct {
	folder             *folder[E, T]
	x                  []E
	totals             []T
	slab, piece, width int // in elements
	pieces, across     int // the pieces in a slab, and the groups of columns in a piece
}

func (p foldPass[E, T]) run(lo, hi int) {
	if p.width == 1 && p.slab <= 2*shortRun && p.folder.shortRuns != nil {
		p.folder.shortRuns(p.totals[lo:hi], p.x[lo*p.slab:], p.slab)
		return
	}
	slab, piece, group := 0, 0, 0
	if lo > 0 {
		slab, piece, group = lo/p.across/p.pieces, lo/p.across%p.pieces, lo%p.across
	}
	for range hi - lo {
		x := p.x[slab*p.slab:][piece*p.piece : min((piece+1)*p.piece, p.slab)]
		totals := p.totals[(slab*p.pieces+piece)*p.width:][:p.width]
		if p.width == 1 {
			totals[0] = p.folder.run(x)
		} else {
			column := group * columnPiece
			totals = totals[column:min(column+columnPiece, p.width)]
			if clear(totals); p.folder.identity != 0 {
				for i := range totals {
					totals[i] = p.folder.identity
				}
			}
			p.folder.rows(totals, x[column:], p.width)
		}
		if group++; group == p.across {
			if group, piece = 0, piece+1; piece == p.pieces {
				piece, slab = 0, slab+1
			}
		}
	}
}
