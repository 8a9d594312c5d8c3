package gemm

import "fmt"

// panels is a block of B as the micro-kernel reads it. With panels w wide, element (k, j) is
// data[j/w·step + k·stride + j%w]. A matrix with contiguous rows is one too, where step is w.
type panels[T Float] struct {
	data         []T
	stride, step int
}

// packedPanels lays out k rows in data. A spare line after each panel keeps the panels' rows from
// meeting in one set of the cache.
func packedPanels[T Float](data []T, k int) panels[T] {
	width := shapeFor[T]().panel
	return panels[T]{data, width, k*width + cacheLine/sizeOf[T]()}
}

// PackedLen returns how many elements Pack needs for a k×n matrix.
func PackedLen[T Float](k, n int) int {
	return shapeFor[T]().panelsFor(n) * packedPanels[T](nil, k).step
}

// RepaysPacking reports whether a product with an m×n result gains from a packed B. A narrower one reads B where it lies.
func RepaysPacking(m, n int) bool { return m > max(crossRows, streamRows) && n > dotRows }

// Pack copies the k×n matrix b into the form that Product.Packed stands for.
// It pays where many products share one B.
func Pack[T Float](dst []T, b Matrix[T], k, n int) {
	if k < 0 || n < 0 || len(dst) < PackedLen[T](k, n) || !fits(len(b.Data), k, b.RowStride, n, b.ColStride) {
		panic(fmt.Sprintf("gemm: a %d×%d matrix to pack does not fit its slices", k, n))
	}
	if k > 0 && n > 0 {
		to := packedPanels(dst, k)
		pack(&to, &b, k, n)
	}
}

// pack fills the last vector of each row up with zeros, since stale values might be slow subnormals.
func pack[T Float](dst *panels[T], b *Matrix[T], k, n int) {
	switch {
	case b.ColStride == 1:
		packRows(*dst, b.Data, b.RowStride, k, n)
	case b.RowStride == 1:
		width := dst.stride
		for j, at := 0, 0; j < n; j, at = j+width, at+dst.step {
			panel := dst.data[at : at+k*width]
			if n-j < width {
				clear(panel)
			}
			transposeBlock(panel, width, b.Data[j*b.ColStride:], b.ColStride, min(width, n-j), k)
		}
	default:
		packStrided(*dst, *b, k, n)
	}
}

func packStrided[T Float](dst panels[T], b Matrix[T], k, n int) {
	width := dst.stride
	for j, at := 0, 0; j < n; j, at = j+width, at+dst.step {
		used := min(width, n-j)
		for i := range k {
			row, src := dst.data[at+i*width:][:width], b.from(i, j).Data
			if b.ColStride == 1 {
				copy(row, src[:used])
			} else {
				for v := range row[:used] {
					row[v] = src[v*b.ColStride]
				}
			}
			clear(row[used:])
		}
	}
}

// Transpose sets dst[j·dstStride+i] to src[i·srcStride+j] for each i below rows and j below cols.
// It runs on the calling goroutine.
func Transpose[T Float](dst []T, dstStride int, src []T, srcStride, rows, cols int) {
	if rows < 0 || cols < 0 || !fits(len(src), rows, srcStride, cols, 1) || !fits(len(dst), cols, dstStride, rows, 1) {
		panic(fmt.Sprintf("gemm: a %d×%d matrix to transpose does not fit its slices", rows, cols))
	}
	const height, width = 256, 32
	for i := 0; i < rows; i += height {
		for j := 0; j < cols; j += width {
			transposeBlock(dst[j*dstStride+i:], dstStride, src[i*srcStride+j:], srcStride, min(height, rows-i), min(width, cols-j))
		}
	}
}
