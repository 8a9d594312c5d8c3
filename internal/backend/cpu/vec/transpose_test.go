package vec

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/isa"
	"github.com/adjoint-go/adjoint/internal/check/guard"
)

func checkTranspose[W Word](t *testing.T, rows, columns int, side guard.Side) {
	dstStride, srcStride := columns+2, rows+1
	src := guard.Make[W](t, side, (columns-1)*srcStride+rows)
	want := make([]W, (rows-1)*dstStride+columns)
	for i := range rows {
		for j := range columns {
			src[j*srcStride+i] = W(1 + i*columns + j)
			want[i*dstStride+j] = W(1 + i*columns + j)
		}
	}
	for _, level := range isa.Supported() {
		dst := guard.Make[W](t, side, len(want))
		atLevel(level, func() { Transpose(dst, dstStride, src, srcStride, rows, columns) })
		require.Equal(t, want, dst, "%d by %d at %s", rows, columns, level)
	}
}

func TestTranspose(t *testing.T) {
	for _, size := range [][2]int{{1, 1}, {4, 8}, {3, 17}, {9, 7}, {16, 32}, {13, 21}} {
		for _, side := range guard.Sides {
			checkTranspose[uint16](t, size[0], size[1], side)
			checkTranspose[uint32](t, size[0], size[1], side)
			checkTranspose[uint64](t, size[0], size[1], side)
		}
	}
}
