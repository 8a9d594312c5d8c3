package raw

import "sync"

// ViewHeader is the memory that describes a view. A view that only one kernel call needs can reuse one, and cost no allocation.
type ViewHeader struct {
	tensor Tensor
	inline [8]int
}

var viewHeaders = sync.Pool{New: func() any { return new(ViewHeader) }}

// TakeViewHeader returns a header, whose view is valid until Return.
func TakeViewHeader() *ViewHeader { return viewHeaders.Get().(*ViewHeader) }

// Return gives the header back.
func (h *ViewHeader) Return() {
	h.tensor.storage = nil
	viewHeaders.Put(h)
}

// View is Tensor.View, in h.
func (h *ViewHeader) View(t *Tensor, shape, strides []int, offset int) *Tensor {
	view := &h.tensor
	view.storage, view.dtype, view.offset = t.storage, t.dtype, t.offset+offset
	if view.setLayout(h.inline[:0], shape, strides); view.size == 0 {
		view.offset = 0
	}
	return view
}

// Transpose is Tensor.Transpose, in h.
func (h *ViewHeader) Transpose(t *Tensor, a, b int) *Tensor {
	dims := append(make([]int, 0, 8), t.layout()...)
	shape, strides := dims[:t.Rank()], dims[t.Rank():]
	shape[a], shape[b], strides[a], strides[b] = shape[b], shape[a], strides[b], strides[a]
	return h.View(t, shape, strides, 0)
}
