package gemm

import (
	"github.com/adjoint-go/adjoint/internal/backend/cpu/isa"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/vec"
)

// Halves is a Coded matrix of float16 or bfloat16. One of its strides must be 1.
type Halves struct {
	Data                 []uint16
	RowStride, ColStride int
	BFloat               bool
}

func (h *Halves) format() format {
	if h.BFloat {
		return bfloat16
	}
	return float16
}

// widenRunsArgs describes runs of whole cache lines of half floats. Distances are in bytes.
type widenRunsArgs struct {
	to                                       *float32
	from                                     *uint16
	toStride, fromStride, runs, lines, ahead int
}

var widenings parallel.Local[widenRunsArgs]

// Piece implements Coded. A piece is long where the elements are adjacent, and fits in L1.
func (h *Halves) Piece() (depth, width int) {
	if h.ColStride == 1 {
		return 8, 512
	}
	return 2 * maxDepth, 16
}

// Decode implements Coded.
func (h *Halves) Decode(room []float32, k, depth, j, n int) Matrix[float32] {
	runs, length, stride, piece := depth, n, h.RowStride, Matrix[float32]{room, n, 1}
	if h.ColStride != 1 {
		runs, length, stride, piece = n, depth, h.ColStride, Matrix[float32]{room, 1, max(depth, 2)}
	}
	from, step := h.Data[k*h.RowStride+j*h.ColStride:], max(piece.RowStride, piece.ColStride)
	done := 0
	if widen := fewRowsAt[isa.Active].widenRuns[h.format()]; widen != nil {
		const line = cacheLine / 2
		_, _ = room[(runs-1)*step+length-1], from[(runs-1)*stride+length-1]
		args := widenings.Borrow()
		args.Value = widenRunsArgs{&room[0], &from[0], 4 * step, 2 * stride, runs, length / line, 2 * runs * stride}
		widen(&args.Value)
		args.Value, done = widenRunsArgs{}, length&-line
		args.Return()
	}
	if done == length {
		return piece
	}
	done = max(done-cacheLine/2, 0) // so that the rest is long enough for vector code
	for i := range runs {
		if to := room[i*step:][done:length]; h.BFloat {
			vec.FromBFloat16(to, from[i*stride+done:])
		} else {
			vec.FromFloat16(to, from[i*stride+done:])
		}
	}
	return piece
}
