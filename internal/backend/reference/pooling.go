package reference

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

func init() {
	register(maxPool)
	register(maxPoolGrad)
	register(avgPool)
	register(avgPoolGrad)
}

func planeSize(image *raw.Tensor) int { return image.Shape()[2] * image.Shape()[3] }

// eachWindow visits every element of the pooled image y with the row-major positions in x that its
// window covers, and the size of the window with its padding.
func eachWindow(w kernel.Window, x, y *raw.Tensor, visit func(yi int, covered []int, padded int)) {
	height, width, outWidth := x.Shape()[2], x.Shape()[3], y.Shape()[3]
	for yi := range y.Size() {
		var covered []int
		padded := 0
		for tap := range w.Size[0] * w.Size[1] {
			row := yi%planeSize(y)/outWidth*w.Stride[0] - w.Padding[0] + tap/w.Size[1]*w.Dilation[0]
			column := yi%outWidth*w.Stride[1] - w.Padding[1] + tap%w.Size[1]*w.Dilation[1]
			if row < height+w.Padding[0] && column < width+w.Padding[1] {
				padded++
			}
			if row >= 0 && row < height && column >= 0 && column < width {
				covered = append(covered, yi/planeSize(y)*planeSize(x)+row*width+column)
			}
		}
		visit(yi, covered, padded)
	}
}

func maxPool(k kernel.MaxPool, a kernel.Args) {
	x, winners := raw.Read[float64](a.In[0]), make([]int, a.Out[0].Size())
	eachWindow(k.Window, a.In[0], a.Out[0], func(yi int, covered []int, _ int) {
		best := covered[0]
		for _, xi := range covered {
			if x[xi] > x[best] || isNaN(x[xi]) && !isNaN(x[best]) {
				best = xi
			}
		}
		winners[yi] = best
	})
	generate(a.Out[0], func(yi int) float64 { return x[winners[yi]] })
	if a.Out[1] != nil {
		generate(a.Out[1], func(yi int) int64 { return int64(winners[yi] % planeSize(a.In[0])) })
	}
}

func maxPoolGrad(_ kernel.MaxPoolGrad, a kernel.Args) {
	dy, dx := raw.Read[float64](a.In[0]), wideLike(a.Out[0])
	for yi, place := range raw.Read[int](a.In[1]) {
		dx[yi/planeSize(a.In[0])*planeSize(a.Out[0])+place] += dy[yi]
	}
	raw.Write(a.Out[0], dx)
}

// eachShare visits every pair of an element of x and a window that covers it, with the window's divisor.
func eachShare(k kernel.AvgPool, x, y *raw.Tensor, visit func(xi, yi int, divisor float64)) {
	eachWindow(k.Window, x, y, func(yi int, covered []int, padded int) {
		if !k.CountPadding {
			padded = len(covered)
		}
		for _, xi := range covered {
			visit(xi, yi, float64(padded))
		}
	})
}

func avgPool(k kernel.AvgPool, a kernel.Args) {
	x, y := raw.Read[float64](a.In[0]), wideLike(a.Out[0])
	eachShare(k, a.In[0], a.Out[0], func(xi, yi int, divisor float64) { y[yi] += x[xi] / divisor })
	raw.Write(a.Out[0], y)
}

func avgPoolGrad(k kernel.AvgPoolGrad, a kernel.Args) {
	dy, dx := raw.Read[float64](a.In[0]), wideLike(a.Out[0])
	eachShare(kernel.AvgPool(k), a.Out[0], a.In[0], func(xi, yi int, divisor float64) { dx[xi] += dy[yi] / divisor })
	raw.Write(a.Out[0], dx)
}
