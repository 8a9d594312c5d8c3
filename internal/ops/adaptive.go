package ops

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/pool"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
)

// cells divides the size positions of an axis into count windows that may overlap.
type cells struct{ size, count int }

func (c cells) bounds(i int) (start, end int) {
	return int(int64(i) * int64(c.size) / int64(c.count)), int((int64(i+1)*int64(c.size)-1)/int64(c.count)) + 1
}

func (c cells) regular() bool { return c.size%c.count == 0 }

func (c cells) widest() (width int) {
	for i := range c.count {
		start, end := c.bounds(i)
		width = max(width, end-start)
	}
	return width
}

// unfold lays the windows side by side, and fills up the narrow ones with their last element.
func (c cells) unfold(op string, x value, axis int) value {
	if c.regular() {
		return x
	}
	width := c.widest()
	return Rearrange(op, x, axis, c.count*width, func(i int) int {
		start, end := c.bounds(i / width)
		return min(start+i%width, end-1)
	})
}

// weights returns the factors along an axis of an unfolded image that make the filling count for
// nothing in a mean, and the rest of its window for more.
func (c cells) weights(op string, x value, axis int) value {
	width := c.widest()
	factors := pool.Make[float64](op, c.count*width)
	for i := range factors {
		if start, end := c.bounds(i / width); start+i%width < end {
			factors[i] = float64(width) / float64(end-start)
		}
	}
	shape := WithSize([]int{1, 1, 1, 1}, axis, len(factors))
	return engine.Loaded(op, x, x.DType(), shape, func(host *raw.Tensor) { raw.Write(host, factors) })
}

func cellsOf(op string, x value, size [2]int) (grid [2]cells, w kernel.Window) {
	if x.Shape()[2] == 0 || x.Shape()[3] == 0 {
		panic(engine.Refuse(op, []value{x}, "the input has no positions to pool"))
	}
	for axis := range grid {
		if size[axis] < 1 || size[axis] > maxReach {
			panic(engine.Refuse(op, []value{x}, "the output size %v must be in [1, %d]", size, maxReach))
		}
		grid[axis] = cells{x.Shape()[2+axis], size[axis]}
		w.Size[axis] = grid[axis].widest()
	}
	w.Stride, w.Dilation = w.Size, [2]int{1, 1}
	return grid, w
}

// AdaptiveMaxPool is MaxPool with the windows that bring an image, of rank 4, to the given size.
func AdaptiveMaxPool(op string, x value, size [2]int) value {
	grid, w := cellsOf(op, x, size)
	return MaxPool(op, grid[1].unfold(op, grid[0].unfold(op, x, 2), 3), w, false)
}

// AdaptiveAvgPool is AvgPool with the windows that bring an image, of rank 4, to the given size.
func AdaptiveAvgPool(op string, x value, size [2]int) value {
	grid, w := cellsOf(op, x, size)
	if size == [2]int{1, 1} {
		return Mean(x, Reduction{Axes: 0b1100, Keep: true})
	}
	dtype := FloatType(x.DType())
	x = Cast(x, ComputeType(dtype))
	for axis, c := range grid {
		if !c.regular() {
			x = MaskedMul(c.weights(op, x, 2+axis), c.unfold(op, x, 2+axis))
		}
	}
	return Cast(AvgPool(op, x, kernel.AvgPool{Window: w}, false), dtype)
}
