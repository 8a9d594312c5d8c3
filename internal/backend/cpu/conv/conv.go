// Package conv computes two-dimensional convolutions and their gradients as matrix products.
//
// The patches of an image form a matrix whose element (pixel, tap) lies at the sum of two offsets.
// Package gemm multiplies such a matrix where it lies, so no patch is ever copied. Only zero
// padding needs a copy, and that is made one small piece of the batch at a time.
// Float32 filters of 3×3 with many channels use Winograd's method instead, on amd64.
//
// The gradient in the input is the same correlation with the filters turned round, once for each
// phase of the stride. The gradient in the weights swaps the two tables of offsets. Pieces are cut
// by shape alone, so no result depends on the number of threads.
package conv

import (
	"github.com/adjoint-go/adjoint/internal/backend/cpu/gemm"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/pool"
)

const (
	// piecePixels is the fewest in a piece: enough that reading the weights costs little.
	piecePixels = 192
	// pieceCost is the fewest multiply-adds in a piece.
	pieceCost = 1 << 18
	// manyPieces are enough to keep threads busy, and to repay packing the weights in advance.
	manyPieces = 8
)

// Weights are filters, dense in the order [out, in/groups, height, width].
type Weights[T gemm.Float] struct {
	Data []T
	Size [2]int // height and width
}

// Forward computes kernel.Conv. The image y has its channels last. The bias may be nil.
func Forward[T gemm.Float](k kernel.Conv, y, x Image[T], w Weights[T], bias []T) {
	c := correlation[T]{patches: patchesOf(k.Geometry, x, w.Size), out: y, bias: bias, relu: k.ReLU}
	c.filters = gemm.Matrix[T]{Data: w.Data, RowStride: 1, ColStride: c.depth()}
	c.run()
}

// A correlation multiplies patches by filters.
type correlation[T gemm.Float] struct {
	patches[T]
	out Image[T] // channels are contiguous
	// filters is the first group's matrix, with a row for each channel and tap. The others follow it.
	filters gemm.Matrix[T]
	packed  bool
	bias    []T
	relu    bool
}

func (c *correlation[T]) width() int { return c.out.Channels / c.groups }

func (c *correlation[T]) run() {
	if single, ok := any(c).(*correlation[float32]); ok && runWinograd(single) {
		return
	}
	pieces := cut(c.out, max(piecePixels, pieceCost/(c.depth()*c.out.Channels)))
	if pieces.count < manyPieces {
		c.compute(piece{0, c.out.Batch, 0, c.out.Height}, true)
		return
	}
	size := gemm.PackedLen[T](c.depth(), c.width())
	packed := pool.Slice[T](c.groups * size)
	defer pool.Release(packed)
	for g := range c.groups {
		gemm.Pack(packed[g*size:], c.filtersOf(g), c.depth(), c.width())
	}
	c.filters, c.packed = gemm.Matrix[T]{Data: packed}, true
	parallel.Tasks(pieces.count, func(i int) { c.compute(pieces.at(i), false) })
}

func (c *correlation[T]) filtersOf(group int) gemm.Matrix[T] {
	m := c.filters
	m.Data = m.Data[group*(len(m.Data)/c.groups):]
	return m
}

func (c *correlation[T]) compute(at piece, threaded bool) {
	s := getScratch[T]()
	defer s.release()
	out := c.out.part(at)
	x := c.read(at, out.Width, c.x.planar(), s, threaded)
	s.gather.Rows.Set(c.pixelAxes(x, out))
	s.gather.Cols.Set(c.tapAxes(x))
	dense := out
	if !out.dense() {
		dense = Dense(s.output.Take(out.pixels()*out.Channels), out.Batch, out.Height, out.Width, out.Channels)
	}
	p := gemm.Product[T]{
		M: out.pixels(), N: c.width(), K: c.depth(), Gather: &s.gather, Packed: c.packed, CStride: out.Channels, ReLU: c.relu,
	}
	for g := range c.groups {
		p.A.Data, p.B, p.C = c.channelsOf(x, g), c.filtersOf(g), dense.Data[g*p.N:]
		if c.bias != nil {
			p.Bias = c.bias[g*p.N:]
		}
		multiply(&p, threaded)
	}
	if !out.dense() {
		copyWindow(out, dense, 0, 0, threaded)
	}
}

func multiply[T gemm.Float](p *gemm.Product[T], threaded bool) {
	if threaded {
		p.Run()
	} else {
		p.RunSerial()
	}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
