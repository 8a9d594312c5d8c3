package cpu

import "github.com/adjoint-go/adjoint/internal/backend/cpu/vec"

// tile is a matrix of elements, from the start of data on.
type tile struct {
	data                    []byte
	rowStride, columnStride int
}

// packed reports whether a tile of the given size is row-major without gaps.
func (t tile) packed(rows, columns int) bool {
	return (t.columnStride == 1 || columns == 1) && (t.rowStride == columns || rows == 1)
}

// copyTile copies a matrix whose elements have the given width in bytes.
func copyTile(dst, src tile, rows, columns, width int) {
	switch width {
	case 1:
		copyWords[uint8](dst, src, rows, columns)
	case 2:
		copyWords[uint16](dst, src, rows, columns)
	case 4:
		copyWords[uint32](dst, src, rows, columns)
	default:
		copyWords[uint64](dst, src, rows, columns)
	}
}

// shortRun is the length below which a plain loop beats a call.
const shortRun = 8

func copyWords[W vec.Word](dst, src tile, rows, columns int) {
	to, from := view[W](dst.data), view[W](src.data)
	if dst.packed(rows, columns) && src.rowStride == 0 && rows > 1 {
		copyWords[W](dst, src, 1, columns)
		repeat(to[:rows*columns], columns)
		return
	}
	if columns < shortRun && rows > columns || dst.columnStride != 1 && dst.rowStride == 1 {
		rows, columns = columns, rows
		dst.rowStride, dst.columnStride = dst.columnStride, dst.rowStride
		src.rowStride, src.columnStride = src.columnStride, src.rowStride
	}
	if dst.columnStride == 1 && src.rowStride == 1 && src.columnStride > 1 {
		vec.Transpose(to, dst.rowStride, from, src.columnStride, rows, columns)
		return
	}
	for i := range rows {
		to, from := to[i*dst.rowStride:], from[i*src.rowStride:]
		switch {
		case dst.columnStride == 1 && src.columnStride == 1:
			copy(to[:columns], from[:columns])
		case dst.columnStride == 1 && src.columnStride == 0:
			fillWords(to[:columns], from[0])
		default:
			for j := range columns {
				to[j*dst.columnStride] = from[j*src.columnStride]
			}
		}
	}
}

func fillWords[W vec.Word](dst []W, value W) {
	if len(dst) < shortRun {
		for i := range dst {
			dst[i] = value
		}
		return
	}
	start, pattern := dst[:min(len(dst), 32*shortRun)], [shortRun]W{value, value, value, value, value, value, value, value}
	for i := 0; i+shortRun < len(start); i += shortRun {
		*(*[shortRun]W)(start[i:]) = pattern
	}
	*(*[shortRun]W)(start[len(start)-shortRun:]) = pattern
	repeat(dst, len(start))
}

// repeat fills dst with copies of its first n elements.
func repeat[W vec.Word](dst []W, n int) {
	for ; n < len(dst); n *= 2 {
		copy(dst[n:], dst[:n])
	}
}
