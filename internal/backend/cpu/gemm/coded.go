package gemm

// Coded is a B that is stored in fewer bits than float32. It is decoded a piece at a time, on its
// way into the panels, so no float32 copy of the whole is ever made.
type Coded interface {
	// Piece returns the size of the pieces, which tile B. Their width divides that of a panel or is a multiple of it.
	Piece() (depth, width int)
	// Decode returns depth rows from k on and n columns from j on, which lie within one piece.
	// The room holds a whole piece. One of the result's strides is 1.
	Decode(room []float32, k, depth, j, n int) Matrix[float32]
}

// packCoded is pack for the block of b whose corner is (k, j). The column starts a panel.
func packCoded(dst *panels[float32], b Coded, scratch *Buffer[float32], k, depth, j, n int) {
	pieceDepth, pieceWidth := b.Piece()
	room, panel := scratch.Take(pieceDepth*pieceWidth), dst.stride
	if n%panel != 0 {
		clear(dst.data[n/panel*dst.step:][:depth*panel])
	}
	for down, rows := 0, 0; down < depth; down += rows {
		rows = min(pieceDepth-(k+down)%pieceDepth, depth-down)
		for across, columns := 0, 0; across < n; across += columns {
			columns = min(pieceWidth-(j+across)%pieceWidth, n-across)
			piece, to := b.Decode(room, k+down, rows, j+across, columns), *dst
			to.data = to.data[across/panel*to.step+down*panel+across%panel:]
			if piece.ColStride == 1 {
				packRows(to, piece.Data, piece.RowStride, rows, columns)
				continue
			}
			for at := 0; at < columns; at += panel {
				transposeBlock(to.data[at/panel*to.step:], panel, piece.Data[at*piece.ColStride:], piece.ColStride, min(panel, columns-at), rows)
			}
		}
	}
}
