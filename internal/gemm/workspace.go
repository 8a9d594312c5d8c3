package gemm

import (
	"sync"
	"unsafe"
)

// A workspace is one goroutine's scratch memory. A sync.Pool hands it back to the same processor,
// in whose cache it still lies.
type workspace[T Float] struct {
	a, b       Buffer[T]
	rows, cols [maxDepth]int
	sums       [256]T
	grid       grid[T]
	parts      parts[T]
}

var workspaces [2]sync.Pool // by element size

func getWorkspace[T Float]() *workspace[T] {
	if w, ok := workspaces[sizeOf[T]()/8].Get().(*workspace[T]); ok {
		return w
	}
	return new(workspace[T])
}

func (w *workspace[T]) release() { workspaces[sizeOf[T]()/8].Put(w) }

// A Buffer is memory that starts on a cache line and grows when asked for more.
type Buffer[T Float] struct{ data []T }

// Take returns n elements with any values.
func (b *Buffer[T]) Take(n int) []T {
	if len(b.data) < n {
		data := make([]T, n+n/4+cacheLine)
		b.data = data[-uintptr(unsafe.Pointer(&data[0]))%cacheLine/unsafe.Sizeof(data[0]):]
	}
	return b.data[:n]
}
