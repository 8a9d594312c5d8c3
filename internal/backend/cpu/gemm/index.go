package gemm

import (
	"math"
	"slices"
	"sync/atomic"
)

// Gather addresses a matrix whose element (i, k) lies at offset Rows[i] + Cols[k].
type Gather struct{ Rows, Cols Index }

// Axis is a run of Count offsets, Stride apart.
type Axis struct{ Count, Stride int }

// An Index lists the offsets of an array with three axes, in row-major order.
type Index struct {
	table
	axes [3]Axis
}

// Set changes the axes, whose strides may not be negative. It is free if they are the same as before.
func (x *Index) Set(axes [3]Axis) {
	if axes == x.axes {
		return
	}
	total, limit := 1, 0
	for _, axis := range axes {
		if !fits(math.MaxInt/2-limit, axis.Count, axis.Stride, 1, 0) {
			panic("gemm: an index has a negative or overflowing axis")
		}
		total *= axis.Count
		limit += max(axis.Count-1, 0) * axis.Stride
	}
	x.axes, x.table = axes, table{slices.Grow(x.offsets[:0], total)[:total], limit, axes[2].Stride == 1 && axes[2].Count%run == 0}
	if total == 0 {
		return
	}
	x.offsets[0] = 0
	filled := 1
	for _, axis := range slices.Backward(axes[:]) {
		earlier, later := x.offsets, x.offsets[filled:filled*axis.Count]
		for i := range later {
			later[i] = earlier[i] + axis.Stride
		}
		filled *= axis.Count
	}
}

// A table is a list of offsets. It knows a bound on them, so that checking it costs nothing.
type table struct {
	offsets  []int
	limit    int
	adjacent bool // each whole run of offsets is consecutive, so a kernel need read only the first
}

const run = 4

func (t *table) slice(from, n int) table {
	return table{t.offsets[from : from+n], t.limit, t.adjacent && from%run == 0}
}

// progressions caches the tables of short strides, which small products have no time to fill.
var progressions [2 * maxDepth]atomic.Pointer[[maxDepth]int]

// progression lists n multiples of stride, in the buffer if need be.
func progression(buffer *[maxDepth]int, n, stride int) table {
	if stride < len(progressions) {
		return sharedProgression(n, stride)
	}
	return table{fillProgression(buffer[:n], stride), (n - 1) * stride, false}
}

func sharedProgression(n, stride int) table {
	return table{multiplesOf(stride)[:n], (n - 1) * stride, stride == 1}
}

func multiplesOf(stride int) *[maxDepth]int {
	if offsets := progressions[stride].Load(); offsets != nil {
		return offsets
	}
	return cacheMultiples(stride)
}

func cacheMultiples(stride int) *[maxDepth]int {
	offsets := new([maxDepth]int)
	fillProgression(offsets[:], stride)
	progressions[stride].Store(offsets)
	return offsets
}

func fillProgression(offsets []int, stride int) []int {
	for i := range offsets {
		offsets[i] = i * stride
	}
	return offsets
}

// gathered is a block of A as the micro-kernel reads it.
type gathered[T Float] struct {
	data       []T
	rows, cols table
}

func (g *gathered[T]) height() int { return len(g.rows.offsets) }
func (g *gathered[T]) depth() int  { return len(g.cols.offsets) }
