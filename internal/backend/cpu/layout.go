package cpu

import (
	"unsafe"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	"github.com/adjoint-go/adjoint/internal/core/pool"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// maxOperands is an output, a cotangent and the three arguments of a function.
const maxOperands = 5

// These are the numbers of elements that are worth a task, by how much work each takes.
const (
	memoryGrain = 32 << 10
	vectorGrain = 8 << 10
	scalarGrain = 512
)

// offsets holds a number of elements for each operand.
type offsets [maxOperands]int

// axis is a size, and the stride of each operand along it.
type axis struct {
	size   int
	stride offsets
}

// layout is a set of axes along which several operands move together, outermost first.
type layout []axis

// usualRank is how many axes fit in a layout that stays off the heap.
const usualRank = 6

// newLayout appends to room the axes of the first operand, with the others broadcast to it. It
// leaves out those of size 1, and the one numbered skip.
func newLayout(room layout, skip int, operands ...*raw.Tensor) layout {
	shape := operands[0].Shape()
	for dim, size := range shape {
		if size == 1 || dim == skip {
			continue
		}
		a := axis{size: size}
		for i, t := range operands {
			if own := dim - len(shape) + t.Rank(); own >= 0 && t.Shape()[own] != 1 {
				a.stride[i] = t.Strides()[own]
			}
		}
		room = append(room, a)
	}
	return room
}

// coalesced orders the axes as the first operand lies in memory, and merges those that every
// operand runs through evenly.
func (l layout) coalesced() layout {
	for i := 1; i < len(l); i++ {
		for j := i; j > 0 && l[j].stride[0] > l[j-1].stride[0]; j-- {
			l[j], l[j-1] = l[j-1], l[j]
		}
	}
	kept := min(len(l), 1)
	for i := 1; i < len(l); i++ {
		outer, inner, even := &l[kept-1], &l[i], true
		for operand, stride := range &inner.stride {
			even = even && outer.stride[operand] == stride*inner.size
		}
		if even {
			outer.size, outer.stride = outer.size*inner.size, inner.stride
		} else {
			l[kept] = *inner
			kept++
		}
	}
	return l[:kept]
}

// take removes axis i and returns it. Where there is none, it returns an axis of size 1.
func (l layout) take(i int) (layout, axis) {
	if i < 0 {
		return l, axis{size: 1}
	}
	taken := l[i]
	copy(l[i:], l[i+1:])
	return l[:len(l)-1], taken
}

func (l layout) count() int {
	count := 1
	for i := range l {
		count *= l[i].size
	}
	return count
}

// locate returns where each operand has the element of the given row-major number.
func (l layout) locate(number int) (at offsets) {
	for i := len(l) - 1; i >= 0; i-- {
		index := number
		if i > 0 {
			number, index = number/l[i].size, number%l[i].size
		}
		for operand, stride := range &l[i].stride {
			at[operand] += index * stride
		}
	}
	return at
}

// block holds a run of consecutive elements for each operand, the output first.
type block [maxOperands][]byte

// view returns bytes as elements.
func view[E pool.Plain](bytes []byte) []E {
	return unsafe.Slice((*E)(unsafe.Pointer(unsafe.SliceData(bytes))), len(bytes)/int(unsafe.Sizeof(*new(E))))
}

// rangeWork is a computation whose numbered parts are independent.
type rangeWork interface{ run(lo, hi int) }

// spread runs the parts [0, n) of some work, and allocates nothing if they make one task.
func spread[W rangeWork](work W, n, grain int) {
	if n <= max(grain, 1) {
		work.run(0, n)
		return
	}
	parallel.For(n, grain, work.run)
}

func countPieces(n, piece int) int { return (n + piece - 1) / piece }

func bytesOf[E pool.Plain](s []E) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(*new(E))))
}
