package cpu

import (
	"slices"
	"sync"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	"github.com/adjoint-go/adjoint/internal/core/pool"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

const (
	// tileSize is the most elements in a tile that is staged. The tiles of all operands fit the first cache.
	tileSize = 2048
	// widenedTile is the same for half floats, which are in the cache twice.
	widenedTile = 1024
	// transposedColumns is the width of a tile that some operand crosses by columns.
	transposedColumns = 64
	// longRow is the length from which a row is worth a call of its own.
	longRow = 512
	// tinyTile is the size below which a tile costs more to set up than to compute.
	tinyTile = 64
	// tasksPerThread is enough to even out the threads' speeds.
	tasksPerThread = 16
)

// formula is an elementwise computation on runs of consecutive elements.
type formula struct {
	// apply computes the output's run from the inputs'. If it is nil, the one input is copied.
	apply func(f formula, b block)

	// These are the settings of the formulas that have some.
	function  *scalar.Function
	kernel    scalar.Kernel
	tuned     *tuned
	word      uint64
	wordWidth int

	widens bool // apply takes float32 in place of half floats
}

// sweep applies a formula to operands of any strides. It cuts their two innermost axes into tiles.
// An operand whose tile is packed is used where it lies; any other passes through a buffer, in
// which a broadcast operand stays from one tile to the next. So a formula sees only plain runs.
type sweep struct {
	formula
	data          block
	width         offsets
	widened       dtypes // zero unless the formula widens
	operands      int
	outer         layout
	rows, columns axis
	// The size of a whole tile, and the numbers of tiles.
	height, length               int
	down, across, tiles, perTask int

	axes [usualRank]axis
	room [1024]uint64 // the buffers of a small sweep
}

var sweeps = sync.Pool{New: func() any { return new(sweep) }}

// runSweep applies f to the operands, the output first, in tasks of about grain elements.
func runSweep(f formula, grain int, operands ...*raw.Tensor) {
	if size := operands[0].Size(); size <= grain && !f.widens && alike(operands) {
		var b block
		for i, t := range operands {
			b[i] = t.Bytes()
		}
		if f.apply == nil {
			copy(b[0], b[1])
		} else {
			f.apply(f, b)
		}
		return
	}
	s := sweeps.Get().(*sweep)
	s.formula, s.operands, s.widened = f, len(operands), dtypes{}
	if f.widens {
		s.widened = dtypesOf(operands...)
	}
	for i, t := range operands {
		s.data[i], s.width[i] = t.Bytes(), t.DType().Size()
	}
	s.cut(newLayout(s.axes[:0], -1, operands...).coalesced(), grain)
	parallel.Run(countPieces(s.tiles, s.perTask), s)
	s.data, s.formula = block{}, formula{}
	sweeps.Put(s)
}

// alike reports whether the operands are row-major and none is broadcast.
func alike(operands []*raw.Tensor) bool {
	for _, t := range operands {
		if !t.Contiguous() || t.Size() != operands[0].Size() {
			return false
		}
	}
	return true
}

// cut chooses the two axes of a tile, and its size.
func (s *sweep) cut(l layout, grain int) {
	l, s.columns = l.take(len(l) - 1)
	second, transposed := len(l)-1, false
	for i := range l {
		if l[second].size*s.columns.size < tinyTile && l[i].size > l[second].size {
			second = i
		}
	}
	for i := range l {
		for operand, stride := range &l[i].stride {
			if stride == 1 && s.columns.stride[operand] > 1 {
				second, transposed = i, true
			}
		}
	}
	s.outer, s.rows = l.take(second)

	size := grain
	if s.widens {
		size = min(size, widenedTile)
	}
	if s.columns.size < longRow || slices.ContainsFunc(s.columns.stride[:s.operands], func(stride int) bool { return stride != 1 }) {
		size = min(size, tileSize) // something may be staged
	}
	s.height, s.length = 1, min(s.columns.size, size)
	if transposed {
		s.length = min(s.length, max(transposedColumns, size/s.rows.size))
	}
	if transposed || s.length < longRow {
		s.height = min(s.rows.size, size/s.length)
	}
	s.down, s.across = countPieces(s.rows.size, s.height), countPieces(s.columns.size, s.length)
	s.tiles, s.perTask = s.outer.count()*s.down*s.across, countPieces(grain, s.height*s.length)
	if s.tiles > tasksPerThread*s.perTask {
		// Elements are independent, so here the cut may follow the number of threads.
		s.perTask = max(s.perTask, s.tiles/(tasksPerThread*parallel.Threads()))
	}
}

// staging is the buffer of one operand, and which tile it holds.
type staging struct {
	buffer               []byte
	start, rows, columns int
}

// Do implements parallel.Work.
func (s *sweep) Do(task int) {
	var staged [maxOperands]staging
	var borrowed []byte
	halves := widener{dtypes: s.widened}
	defer halves.release()
	first := task * s.perTask
	number, down, across := 0, 0, 0
	if first > 0 {
		number, down, across = first/s.across/s.down, first/s.across%s.down, first%s.across
	}
	for range min(s.perTask, s.tiles-first) {
		row, column := down*s.height, across*s.length
		rows, columns := min(s.height, s.rows.size-row), min(s.length, s.columns.size-column)
		at := s.outer.locate(number)
		var b block
		var out tile
		for i := range s.operands {
			width, start := s.width[i], at[i]+row*s.rows.stride[i]+column*s.columns.stride[i]
			t := tile{s.data[i][start*width:], s.rows.stride[i], s.columns.stride[i]}
			switch st := &staged[i]; {
			case s.apply == nil && i == 0:
				out = t
			case s.apply == nil:
				copyTile(out, t, rows, columns, width)
			case t.packed(rows, columns):
				b[i] = t.data[:rows*columns*width]
			default:
				if st.buffer == nil {
					st.buffer = s.buffer(i, &borrowed)
				}
				b[i] = st.buffer[:rows*columns*width]
				if i == 0 {
					out = t
				} else if st.start != start || st.rows != rows || st.columns != columns {
					st.start, st.rows, st.columns = start, rows, columns
					copyTile(tile{b[i], columns, 1}, t, rows, columns, width)
				}
			}
		}
		if s.widens {
			s.apply(s.formula, halves.widen(b))
			halves.narrow(b[0])
		} else if s.apply != nil {
			s.apply(s.formula, b)
		}
		if s.apply != nil && out.data != nil {
			copyTile(out, tile{b[0], columns, 1}, rows, columns, s.width[0])
		}
		if across++; across == s.across {
			if across, down = 0, down+1; down == s.down {
				down, number = 0, number+1
			}
		}
	}
	if borrowed != nil {
		pool.Put(borrowed)
	}
}

// buffer returns room for one tile of an operand. If that is in the pool's memory, borrowed holds it.
func (s *sweep) buffer(operand int, borrowed *[]byte) []byte {
	const line = 64
	size := countPieces(s.height*s.length*8, line) * line
	if s.tiles <= s.perTask && size*s.operands <= 8*len(s.room) {
		return bytesOf(s.room[:])[operand*size:]
	}
	if *borrowed == nil {
		*borrowed = pool.Get(size * s.operands)
	}
	return (*borrowed)[operand*size:]
}
