package gemm

import (
	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	"github.com/adjoint-go/adjoint/internal/core/pool"
)

// A workspace is one goroutine's scratch memory.
type workspace[T Float] struct {
	a, b       Buffer[T]
	piece      Buffer[float32] // of a Coded B
	rows, cols [maxDepth]int
	sums       [256]T
	crossDots  crossDotsArgs
	addRows    addRowsArgs
	grid       grid[T]
	parts      parts[T]
	loan       *parallel.Loan[workspace[T]]
}

// workspaces holds one Local for each element size.
var workspaces = [...]any{new(parallel.Local[workspace[float32]]), new(parallel.Local[workspace[float64]])}

func getWorkspace[T Float]() *workspace[T] {
	loan := workspaces[sizeOf[T]()/8].(*parallel.Local[workspace[T]]).Borrow()
	loan.Value.loan = loan
	return &loan.Value
}

func (w *workspace[T]) release() {
	w.a.Trim()
	w.b.Trim()
	w.loan.Return()
}

// A Buffer is scratch memory that starts on a cache line and grows when asked for more.
type Buffer[T Float] struct{ data []T }

// keptBytes is the most that a Buffer holds between products: what can stay in a core's cache.
const keptBytes = 1 << 20

func (b *Buffer[T]) pooled() bool { return cap(b.data)*sizeOf[T]() > keptBytes }

// Take returns n elements with any values.
func (b *Buffer[T]) Take(n int) []T {
	if cap(b.data) < n {
		b.Trim()
		if n*sizeOf[T]() > keptBytes {
			b.data = pool.Slice[T](n)
		} else {
			b.data = pool.LastingSlice[T](n)
		}
	}
	return b.data[:n]
}

// Trim gives a large buffer back to the pool, so that it is not held for ever.
func (b *Buffer[T]) Trim() {
	if b.pooled() {
		pool.Release(b.data)
		b.data = nil
	}
}
