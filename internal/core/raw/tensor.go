// Package raw is the strided tensor that kernels work on. It knows nothing of gradients.
package raw

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"unsafe"
)

// MaxRank is the most axes that a tensor has.
const MaxRank = 64

// Tensor is a view of storage. Its layout never changes. Strides count elements and are not
// negative; a broadcast axis has stride 0, and the stride of a size-1 axis means nothing.
type Tensor struct {
	storage    *Storage
	dims       *int // the shape, then the strides; a slice would make every header larger
	offset     int
	size       int
	rank       uint8
	dtype      DType
	contiguous bool
}

// Shape returns the sizes of the axes. The caller must not change it.
func (t *Tensor) Shape() []int { return t.layout()[:t.rank:t.rank] }

// Strides returns the step along each axis. The caller must not change it.
func (t *Tensor) Strides() []int { return t.layout()[t.rank:] }

func (t *Tensor) layout() []int { return unsafe.Slice(t.dims, 2*int(t.rank)) }

// Rank returns the number of axes.
func (t *Tensor) Rank() int { return int(t.rank) }

// Size returns the number of elements.
func (t *Tensor) Size() int { return t.size }

// Offset returns the position in storage of the first element.
func (t *Tensor) Offset() int { return t.offset }

// DType returns the element type.
func (t *Tensor) DType() DType { return t.dtype }

// Storage returns the memory that t views.
func (t *Tensor) Storage() *Storage { return t.storage }

// Place returns the backend and device.
func (t *Tensor) Place() *Place { return t.storage.place }

// Contiguous reports whether the elements lie in row-major order without gaps.
func (t *Tensor) Contiguous() bool { return t.contiguous }

// Dense reports whether the elements fill one block of storage exactly, in any order of axes.
func (t *Tensor) Dense() bool {
	if t.contiguous {
		return true
	}
	shape, strides := t.Shape(), t.Strides()
	for want := 1; want < t.size; {
		axis := 0
		for axis < len(shape) && (strides[axis] != want || shape[axis] == 1) {
			axis++
		}
		if axis == len(shape) {
			return false
		}
		want *= shape[axis]
	}
	return true
}

// Span returns the number of storage elements from the first element to the last.
func (t *Tensor) Span() int {
	if t.contiguous {
		return t.size
	}
	span := 1
	for axis, stride := range t.Strides() {
		span += (t.Shape()[axis] - 1) * stride
	}
	return span
}

// Count returns the number of elements of a shape, or says why no tensor can have it.
func Count(shape []int) (int, error) {
	if len(shape) > MaxRank {
		return 0, fmt.Errorf("rank %d is above the limit of %d", len(shape), MaxRank)
	}
	extent, empty := 1, false
	for _, n := range shape {
		if n < 0 {
			return 0, fmt.Errorf("size %d is negative", n)
		}
		high, low := bits.Mul64(uint64(extent), uint64(max(n, 1)))
		if high != 0 || low > math.MaxInt/8 {
			return 0, fmt.Errorf("the number of elements of %v overflows", slices.Clone(shape))
		}
		extent, empty = int(low), empty || n == 0
	}
	if empty {
		return 0, nil
	}
	return extent, nil
}

// Header is the memory that describes a tensor with storage of its own. Allocating is most of the cost
// of a small operation, so callers embed a Header in what they allocate anyway. It serves one tensor, once.
type Header struct {
	tensor Tensor
	own    Storage
	inline [4]int // the dimensions of a matrix
}

// Describe returns a tensor that has no memory until Allocate. Strides must be dense; nil means row-major.
func (h *Header) Describe(place *Place, dtype DType, shape, strides []int) (*Tensor, error) {
	if dtype.Size() == 0 {
		return nil, fmt.Errorf("%s is not a dtype", dtype)
	}
	h.own.place = place
	if strides == nil && isSmallMatrix(shape) {
		return h.describeMatrix(dtype, shape), nil
	}
	if _, err := Count(shape); err != nil {
		return nil, err
	}
	return h.describe(dtype, shape, strides), nil
}

// isSmallMatrix reports whether a shape has one or two axes, and so few elements that they need no counting.
func isSmallMatrix(shape []int) bool {
	return len(shape) >= 1 && len(shape) <= 2 && uint(shape[0]|shape[len(shape)-1]) < 1<<13
}

// describeMatrix is describe for a row-major vector or matrix: nearly every tensor of a small model.
func (h *Header) describeMatrix(dtype DType, shape []int) *Tensor {
	t := &h.tensor
	t.storage, t.dims, t.rank, t.dtype, t.contiguous = &h.own, &h.inline[0], uint8(len(shape)), dtype, true
	if len(shape) == 1 {
		h.inline[0], h.inline[1], t.size = shape[0], 1, shape[0]
	} else {
		h.inline, t.size = [4]int{shape[0], shape[1], shape[1], 1}, shape[0]*shape[1]
	}
	return t
}

// New describes a tensor and allocates it.
func New(place *Place, dtype DType, shape, strides []int, lifetime Lifetime) (*Tensor, error) {
	t, err := new(Header).Describe(place, dtype, shape, strides)
	if err != nil {
		return nil, err
	}
	return t, t.Allocate(lifetime)
}

// Wrap returns a tensor on memory that the caller provides. Nil strides mean row-major.
func Wrap(place *Place, buffer Buffer, dtype DType, shape, strides []int) *Tensor {
	h := new(Header)
	h.own.Buffer, h.own.place = buffer, place
	return h.describe(dtype, shape, strides)
}

// describe returns a tensor on h's storage. It copies the dimensions: another tensor's would keep that alive.
func (h *Header) describe(dtype DType, shape, strides []int) *Tensor {
	h.tensor.storage, h.tensor.dtype = &h.own, dtype
	h.tensor.setLayout(h.inline[:0], shape, strides)
	return &h.tensor
}

// Borrow returns t under h's storage header, whose Release leaves the memory alone.
func (h *Header) Borrow(t *Tensor) *Tensor {
	h.own.Buffer, h.own.place, h.own.state = t.storage.Buffer, t.storage.place, borrowed
	h.tensor.offset = t.offset
	if t.contiguous && isSmallMatrix(t.Shape()) {
		return h.describeMatrix(t.dtype, t.Shape())
	}
	return h.describe(t.dtype, t.Shape(), t.Strides())
}

// View returns another layout of t's storage. The offset counts from t's first element.
// The caller keeps the view within bounds. Nil strides mean row-major.
func (t *Tensor) View(shape, strides []int, offset int) *Tensor {
	return new(ViewHeader).View(t, shape, strides, offset)
}

func (t *Tensor) setLayout(room, shape, strides []int) {
	rank := len(shape)
	if 2*rank > cap(room) {
		room = make([]int, 2*rank)
	}
	dims := room[:2*rank]
	t.dims, t.rank = unsafe.SliceData(dims), uint8(rank)
	size, contiguous := 1, true
	for axis := rank - 1; axis >= 0; axis-- {
		stride := size
		if strides != nil {
			stride = strides[axis]
		}
		contiguous = contiguous && (stride == size || shape[axis] == 1)
		dims[axis], dims[rank+axis] = shape[axis], stride
		size *= shape[axis]
	}
	t.size, t.contiguous = size, contiguous || size == 0
}
