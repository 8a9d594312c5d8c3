package vec

import (
	"unsafe"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/isa"
)

// Word lists the types whose elements are only moved: one for each width.
type Word interface {
	uint8 | uint16 | uint32 | uint64
}

// Transpose sets dst[i·dstStride + j] to src[j·srcStride + i], for i < rows and j < columns.
func Transpose[W Word](dst []W, dstStride int, src []W, srcStride, rows, columns int) {
	if rows <= 0 || columns <= 0 {
		return
	}
	if dstStride < 0 || srcStride < 0 || len(dst) < (rows-1)*dstStride+columns || len(src) < (columns-1)*srcStride+rows {
		panic(shortSlice + "Transpose")
	}
	width := int(unsafe.Sizeof(dst[0]))
	var doneRows, doneColumns int
	if side, vectors := 16/width, columns*width/32; width >= 4 && vectors > 0 && isa.Active >= isa.AVX2 {
		doneRows, doneColumns = rows/side*side, 2*side*vectors
		for i := 0; i < doneRows; i += side {
			to, from := (*byte)(unsafe.Pointer(&dst[i*dstStride])), (*byte)(unsafe.Pointer(&src[i]))
			if width == 4 {
				transposeStrip32(to, from, dstStride*width, srcStride*width, vectors)
			} else {
				transposeStrip64(to, from, dstStride*width, srcStride*width, vectors)
			}
		}
	}
	for i := range rows {
		j, row := 0, dst[i*dstStride:][:columns]
		if i < doneRows {
			j = doneColumns
		}
		for ; j < len(row); j++ {
			row[j] = src[j*srcStride+i]
		}
	}
}
