package ops

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/resample"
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

// AreaTable returns the table that takes the mean of each of adaptive pooling's windows.
func AreaTable(inputs, outputs int) resample.Table {
	return resample.New(inputs, outputs, func(output int, add func(int, float64)) {
		start, end := cells{inputs, outputs}.bounds(output)
		for source := start; source < end; source++ {
			add(source, 1/float64(end-start))
		}
	})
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
	if grid[0].regular() && grid[1].regular() {
		return AvgPool(op, x, kernel.AvgPool{Window: w}, false)
	}
	rows, columns := AreaTable(grid[0].size, size[0]), AreaTable(grid[1].size, size[1])
	return Resample(op, Cast(x, FloatType(x.DType())), Resampling{Axis: 2, Table: rows}, Resampling{Axis: 3, Table: columns})
}
