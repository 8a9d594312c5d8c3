package raw

import "sync"

// Lens is room for a view. A view that only one kernel call needs can reuse one, and cost no allocation.
type Lens struct {
	tensor Tensor
	inline [8]int
}

var lenses = sync.Pool{New: func() any { return new(Lens) }}

// TakeLens returns a lens, whose view is valid until Return.
func TakeLens() *Lens { return lenses.Get().(*Lens) }

// Return gives the lens back.
func (l *Lens) Return() {
	l.tensor.storage = nil
	lenses.Put(l)
}

// View is Tensor.View, in l.
func (l *Lens) View(t *Tensor, shape, strides []int, offset int) *Tensor {
	view := &l.tensor
	view.storage, view.dtype, view.offset = t.storage, t.dtype, t.offset+offset
	if view.setLayout(l.inline[:0], shape, strides); view.size == 0 {
		view.offset = 0
	}
	return view
}

// Transpose is Tensor.Transpose, in l.
func (l *Lens) Transpose(t *Tensor, a, b int) *Tensor {
	dims := append(make([]int, 0, 8), t.dims...)
	shape, strides := dims[:t.Rank()], dims[t.Rank():]
	shape[a], shape[b], strides[a], strides[b] = shape[b], shape[a], strides[b], strides[a]
	return l.View(t, shape, strides, 0)
}
