package cpu

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/vec"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/pool"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/core/resample"
)

// In memory, a tensor to resample is a stack of planes, a plane is a column of rows, and a row is
// some lines of cells. One table mixes the rows of a plane, and the other the cells of a line.
// A band of rows goes through both while it is in the cache.

func init() { registerFloatKernel(resampleAxes[float32], resampleAxes[float64]) }

const (
	// wideCell is the least number of elements that repays a call of a vector kernel.
	wideCell = 16
	// joinedCell is about how many elements a cell has once narrow ones from several lines are joined.
	joinedCell = 128
	// leastBand is the fewest rows in a band. Neighbouring bands share sources, and each prepares its own.
	leastBand = 16
	// smallPlane is the most elements for which one list of sources beats working line by line.
	smallPlane = 512
)

func resampleAxes[F vec.Float](k kernel.Resample, a kernel.Args) {
	if a.In[0].Size() == 0 {
		kernel.Compute(kernel.Fill{}, a.Out[0])
		return
	}
	var copies layoutCopies
	defer copies.finish()
	order := a.In[0].AxisOrder()
	x := raw.Data[F](copies.input(a.In[0], raw.StridesInOrder(a.In[0].Shape(), order)))
	strides := raw.StridesInOrder(a.Out[0].Shape(), order)
	y := raw.Data[F](copies.output(a.Out[0], strides))

	inner, outer := &k.Along[0], &k.Along[len(k.Along)-1]
	if slices.Index(order, inner.Axis) > slices.Index(order, outer.Axis) {
		inner, outer = outer, inner
	}
	cells := newCellMixer[F](&inner.Table, strides[inner.Axis])
	if inner == outer {
		cells.mixAll(y, x)
	} else {
		cells.mixPlanes(y, x, &outer.Table, strides[outer.Axis]/cells.lineOut)
	}
}

// cellMixer applies a table to the cells of lines.
type cellMixer[F vec.Float] struct {
	table                 *resample.Table
	cell, lineIn, lineOut int // in elements
	run                   resample.Run
	picks                 []int
	// If the run leaves few elements, as in padding, each of those is a first term plus any others.
	firstTerms, otherTerms []term[F]
}

// term is what one element of a line adds to one of the result.
type term[F vec.Float] struct {
	to, from int
	weight   F
}

func newCellMixer[F vec.Float](table *resample.Table, cell int) *cellMixer[F] {
	m := &cellMixer[F]{
		table: table, cell: cell, lineIn: table.Inputs() * cell, lineOut: table.Outputs() * cell,
		run: table.LongestRun(), picks: table.Picks(),
	}
	if others := table.Outputs() - m.run.Count; cell < wideCell && others <= m.run.Count && others*cell <= joinedCell {
		m.listTerms()
	}
	return m
}

// listTerms lists what the run leaves out, unless an output there has no source.
func (m *cellMixer[F]) listTerms() {
	var lists [2][]term[F]
	for output := range m.table.Outputs() {
		sources, weights := m.table.Taps(output)
		if len(sources) == 0 {
			return
		}
		if output >= m.run.Output && output < m.run.Output+m.run.Count {
			continue
		}
		for tap, source := range sources {
			for i := range m.cell {
				lists[min(tap, 1)] = append(lists[min(tap, 1)], term[F]{output*m.cell + i, source*m.cell + i, F(weights[tap])})
			}
		}
	}
	m.firstTerms, m.otherTerms = lists[0], lists[1]
}

// mixByTerms is mix for a table whose terms are listed.
func (m *cellMixer[F]) mixByTerms(y, x []F) {
	to, from, count := m.run.Output*m.cell, m.run.Source*m.cell, m.run.Count*m.cell
	for i, j := 0, 0; i < len(y); i, j = i+m.lineOut, j+m.lineIn {
		dst, src := y[i:], x[j:]
		copy(dst[to:], src[from:][:count])
		for _, t := range m.firstTerms {
			dst[t.to] = t.weight * src[t.from]
		}
		for _, t := range m.otherTerms {
			dst[t.to] += t.weight * src[t.from]
		}
	}
}

// pickPlanes is mixPlanes for small planes of single lines whose elements are all copies.
func (m *cellMixer[F]) pickPlanes(y, x []F, rows []int, planeIn int) {
	sources := make([]int, 0, len(rows)*m.lineOut)
	for _, row := range rows {
		for _, column := range m.picks {
			sources = append(sources, row*m.lineIn+column)
		}
	}
	parallel.For(len(y)/len(sources), memoryGrain/len(sources), func(lo, hi int) {
		for plane := lo; plane < hi; plane++ {
			dst, src := y[plane*len(sources):][:len(sources)], x[plane*planeIn:]
			for i, source := range sources {
				dst[i] = src[source]
			}
		}
	})
}

// mixAll spreads lines over the threads, and also the cells of each if they are very wide.
func (m *cellMixer[F]) mixAll(y, x []F) {
	if outputs := m.table.Outputs(); m.cell >= joinedCell && m.lineOut > memoryGrain {
		parallel.For(len(y)/m.cell, memoryGrain/m.cell, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				blend(y[i*m.cell:][:m.cell], x[i/outputs*m.lineIn:], m.table, i%outputs, 0)
			}
		})
		return
	}
	parallel.For(len(y)/m.lineOut, max(memoryGrain/m.lineOut, wideCell/m.cell), func(lo, hi int) {
		m.mix(y[lo*m.lineOut:hi*m.lineOut], x[lo*m.lineIn:])
	})
}

// mixPlanes also mixes rows, each of the given number of lines. Cells are dearer to mix than rows,
// so they are mixed on the side that has fewer rows.
func (m *cellMixer[F]) mixPlanes(y, x []F, rows *resample.Table, lines int) {
	rowIn, rowOut := lines*m.lineIn, lines*m.lineOut
	if picks := rows.Picks(); picks != nil && m.picks != nil && lines*m.cell == 1 && len(picks)*rowOut <= smallPlane {
		m.pickPlanes(y, x, picks, rows.Inputs()*rowIn)
		return
	}
	height := max(memoryGrain/rowOut, leastBand)
	if m.cell < wideCell {
		height = max(height, 2*joinedCell/m.cell/lines)
	}
	bands := countPieces(rows.Outputs(), height)
	height = countPieces(rows.Outputs(), bands)
	bands = countPieces(rows.Outputs(), height)
	run, padding := rows.LongestRun(), rows.Picks()
	if 2*run.Count < rows.Outputs() {
		padding = nil
	}
	parallel.For(len(y)/rowOut/rows.Outputs()*bands, memoryGrain/(height*rowOut), func(from, to int) {
		for task := from; task < to; task++ {
			plane, lo := task/bands, task%bands*height
			hi := min(lo+height, rows.Outputs())
			source, band := x[plane*rows.Inputs()*rowIn:], y[(plane*rows.Outputs()+lo)*rowOut:][:(hi-lo)*rowOut]
			if padding != nil { // each row comes straight from its source, and those of the run together
				for row, count := lo, 0; row < hi; row += count {
					if count = 1; row >= run.Output {
						count = max(min(hi, run.Output+run.Count)-row, 1)
					}
					m.mix(band[(row-lo)*rowOut:][:count*rowOut], source[padding[row]*rowIn:])
				}
				continue
			}
			var between []F
			if first, end := rows.Span(lo, hi); 4*(end-first) < 3*(hi-lo) {
				between = pool.Slice[F]((end - first) * rowOut)
				m.mix(between, source[first*rowIn:])
				blendEach(band, between, rowOut, rows, lo, first)
			} else {
				between = pool.Slice[F]((hi - lo) * rowIn)
				blendEach(between, source, rowIn, rows, lo, 0)
				m.mix(band, between)
			}
			pool.Release(between)
		}
	})
}

// mix fills y with whole lines.
func (m *cellMixer[F]) mix(y, x []F) {
	if m.firstTerms != nil {
		m.mixByTerms(y, x)
		return
	}
	lines, outputs := len(y)/m.lineOut, m.table.Outputs()
	mostlyCopied, onlyPicked := 4*m.run.Count >= 3*outputs, m.picks != nil && m.cell == 1
	if m.cell < wideCell && lines*m.cell >= wideCell/2 && !mostlyCopied && !onlyPicked {
		m.mixJoined(y, x, lines)
		return
	}
	for line := range lines {
		dst, src, r := y[line*m.lineOut:][:m.lineOut], x[line*m.lineIn:][:m.lineIn], m.run
		m.mixCells(dst, src, 0, r.Output)
		copy(dst[r.Output*m.cell:], src[r.Source*m.cell:][:r.Count*m.cell])
		m.mixCells(dst, src, r.Output+r.Count, outputs)
	}
}

// mixCells computes the cells [lo, hi) of one line.
func (m *cellMixer[F]) mixCells(dst, src []F, lo, hi int) {
	switch cell := m.cell; {
	case cell >= wideCell/2:
		blendEach(dst[lo*cell:hi*cell], src, cell, m.table, lo, 0)
	case m.picks != nil && cell == 1:
		dst = dst[lo:hi]
		for i, source := range m.picks[lo:hi] {
			dst[i] = src[source]
		}
	default:
		for output := lo; output < hi; output++ {
			sources, weights := m.table.Taps(output)
			for element := range cell {
				dst[output*cell+element] = weightedSum(src[element:], cell, sources, weights)
			}
		}
	}
}

func weightedSum[F vec.Float](x []F, stride int, sources []int, weights []float64) (sum F) {
	for tap, source := range sources {
		if term := F(weights[tap]) * x[source*stride]; tap == 0 {
			sum = term // a copy keeps the sign of a zero
		} else {
			sum += term
		}
	}
	return sum
}

// mixJoined transposes groups of lines, which joins their narrow cells into wide ones.
func (m *cellMixer[F]) mixJoined(y, x []F, lines int) {
	group := countPieces(countPieces(lines, countPieces(lines*m.cell, joinedCell)), 8) * 8
	group = min(group, lines)
	room := pool.Slice[F](group * (m.lineIn + m.lineOut))
	for line := 0; line < lines; line += group {
		n := min(group, lines-line)
		in, out := room[:n*m.lineIn], room[n*m.lineIn:][:n*m.lineOut]
		transposeFloats(in, x[line*m.lineIn:], m.lineIn, n)
		blendEach(out, in, n*m.cell, m.table, 0, 0)
		transposeFloats(y[line*m.lineOut:], out, n, m.lineOut)
	}
	pool.Release(room)
}

// transposeFloats sets the matrix dst, of the given shape, to the transpose of src.
func transposeFloats[F vec.Float](dst, src []F, rows, columns int) {
	if _, single := any(F(0)).(float32); single {
		vec.Transpose(view[uint32](bytesOf(dst)), columns, view[uint32](bytesOf(src)), rows, rows, columns)
	} else {
		vec.Transpose(view[uint64](bytesOf(dst)), columns, view[uint64](bytesOf(src)), rows, rows, columns)
	}
}

// blendEach fills dst with consecutive outputs, each of the given width.
func blendEach[F vec.Float](dst, src []F, width int, table *resample.Table, firstOutput, firstSource int) {
	for output := firstOutput; len(dst) > 0; output++ {
		blend(dst[:width], src, table, output, firstSource)
		dst = dst[width:]
	}
}

// blend sets dst to one output. src holds slices as long as dst, from the one numbered firstSource on.
func blend[F vec.Float](dst, src []F, table *resample.Table, output, firstSource int) {
	sources, weights := table.Taps(output)
	if len(sources) == 0 {
		clear(dst)
		return
	}
	slice := func(tap int) []F { return src[(sources[tap]-firstSource)*len(dst):] }
	sum, weight := slice(0), weights[0]
	switch {
	case len(sources) == 1 && weight == 1:
		copy(dst, sum)
	case len(sources) == 1:
		vec.Scale(dst, sum, weight)
	}
	for tap := 1; tap < len(sources); tap += 3 {
		switch w := weights[tap:]; len(w) {
		case 1:
			vec.Blend2(dst, sum, slice(tap), weight, w[0])
		case 2:
			vec.Blend3(dst, sum, slice(tap), slice(tap+1), weight, w[0], w[1])
		default:
			vec.Blend4(dst, sum, slice(tap), slice(tap+1), slice(tap+2), weight, w[0], w[1], w[2])
		}
		sum, weight = dst, 1
	}
}
