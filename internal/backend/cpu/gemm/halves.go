package gemm

import "github.com/adjoint-go/adjoint/internal/backend/cpu/vec"

// Halves is a Coded matrix of float16 or bfloat16. One of its strides must be 1.
type Halves struct {
	Data                 []uint16
	RowStride, ColStride int
	BFloat               bool
}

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
	for i := range runs {
		if h.BFloat {
			vec.FromBFloat16(room[i*step:][:length], from[i*stride:])
		} else {
			vec.FromFloat16(room[i*step:][:length], from[i*stride:])
		}
	}
	return piece
}
