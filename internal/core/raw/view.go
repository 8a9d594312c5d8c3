package raw

import "slices"

// These views trust their arguments: operations check them first.

// Expand broadcasts t to a shape.
func (t *Tensor) Expand(shape []int) *Tensor {
	if slices.Equal(t.Shape(), shape) {
		return t
	}
	strides := make([]int, len(shape)-t.Rank(), max(len(shape), 8))
	for axis, stride := range t.Strides() {
		if t.Shape()[axis] == 1 {
			stride = 0
		}
		strides = append(strides, stride)
	}
	return t.View(shape, strides, 0)
}

// Permute reorders the axes: axis i of the result is axis order[i] of t.
func (t *Tensor) Permute(order ...int) *Tensor {
	shape, strides := make([]int, 0, 8), make([]int, 0, 8)
	for _, axis := range order {
		shape, strides = append(shape, t.Shape()[axis]), append(strides, t.Strides()[axis])
	}
	return t.View(shape, strides, 0)
}

// Transpose swaps two axes.
func (t *Tensor) Transpose(a, b int) *Tensor { return new(ViewHeader).Transpose(t, a, b) }

// Slice keeps count positions of an axis, step apart, from start on.
func (t *Tensor) Slice(axis, start, count, step int) *Tensor {
	dims := append(make([]int, 0, 8), t.layout()...)
	shape, strides := dims[:t.Rank()], dims[t.Rank():]
	offset := start * strides[axis]
	shape[axis] = count
	if count > 1 {
		strides[axis] *= step
	}
	return t.View(shape, strides, offset)
}

// Reshape returns the same elements in another shape, or nil where that would take a copy.
func (t *Tensor) Reshape(shape ...int) *Tensor {
	if t.contiguous {
		return t.View(shape, nil, 0)
	}
	// Each run of old axes that is evenly spaced must split exactly into new axes.
	strides := make([]int, len(shape))
	old, oldStrides := t.Shape(), t.Strides()
	next := len(shape) - 1
	for axis := len(old) - 1; axis >= 0; {
		if old[axis] == 1 {
			axis--
			continue
		}
		step, run := oldStrides[axis], 1
		for ; axis >= 0 && (old[axis] == 1 || oldStrides[axis] == step*run); axis-- {
			run *= old[axis]
		}
		covered := 1
		for ; next >= 0 && covered < run; next-- {
			strides[next] = step * covered
			covered *= shape[next]
		}
		if covered != run {
			return nil
		}
	}
	return t.View(shape, strides, 0)
}

// Broadcast appends to room the shape that a and b broadcast to, by NumPy's rule.
func Broadcast(room, a, b []int) (shape []int, ok bool) {
	if len(a) < len(b) {
		a, b = b, a
	}
	shape = append(room, a...)
	tail := shape[len(shape)-len(b):]
	for axis, n := range b {
		if tail[axis] == 1 {
			tail[axis] = n
		} else if n != 1 && n != tail[axis] {
			return nil, false
		}
	}
	return shape, true
}

// ChannelsLast returns the strides of an NCHW shape that is stored as NHWC.
func ChannelsLast(shape [4]int) [4]int {
	channels, height, width := shape[1], shape[2], shape[3]
	return [4]int{height * width * channels, 1, width * channels, channels}
}
