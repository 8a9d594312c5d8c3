package gemm

import "slices"

// Gather addresses a matrix whose element (i, k) lies at offset Rows[i] + Cols[k].
type Gather struct{ Rows, Cols Index }

// An Index is a list of offsets. It knows a bound on them, so that checking it costs nothing.
type Index struct {
	offsets []int
	limit   int // no offset is greater
}

// Axis is a run of Count offsets, Stride apart.
type Axis struct{ Count, Stride int }

// Set makes x list the offsets of a strided array in row-major order, reusing its memory.
// Strides may not be negative.
func (x *Index) Set(axes ...Axis) {
	total := 1
	x.limit = 0
	for _, axis := range axes {
		if !fits(int(^uint(0)>>2)-x.limit, axis.Count, axis.Stride, 1, 0) {
			panic("gemm: an index has a negative or overflowing axis")
		}
		total *= axis.Count
		x.limit += max(axis.Count-1, 0) * axis.Stride
	}
	x.offsets = slices.Grow(x.offsets[:0], total)[:total]
	if total == 0 {
		return
	}
	x.offsets[0] = 0
	filled := 1
	for _, axis := range slices.Backward(axes) {
		earlier, later := x.offsets, x.offsets[filled:filled*axis.Count]
		for i := range later {
			later[i] = earlier[i] + axis.Stride
		}
		filled *= axis.Count
	}
}

// Len returns the number of offsets.
func (x *Index) Len() int { return len(x.offsets) }

func (x *Index) slice(from, n int) Index { return Index{x.offsets[from : from+n], x.limit} }

var counting = func() (offsets [maxDepth]int) {
	for i := range offsets {
		offsets[i] = i
	}
	return offsets
}()

// progression lists n multiples of stride, in the buffer if need be.
func progression(buffer *[maxDepth]int, n, stride int) Index {
	if stride == 1 {
		return Index{counting[:n], n - 1}
	}
	offsets, next := buffer[:n], 0
	for i := range offsets {
		offsets[i] = next
		next += stride
	}
	return Index{offsets, next - stride}
}

// gathered is a block of A as the micro-kernel reads it.
type gathered[T Float] struct {
	data       []T
	rows, cols Index
}

func (g *gathered[T]) height() int { return len(g.rows.offsets) }
func (g *gathered[T]) depth() int  { return len(g.cols.offsets) }
func (g *gathered[T]) check()      { _ = g.data[g.rows.limit+g.cols.limit] }
