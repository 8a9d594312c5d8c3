package reference

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

func init() {
	registerByKind(0, matMul[float64], matMul[int64])
	register(conv)
	register(convInputGrad)
	register(convWeightGrad)
}

func times[N number](masks kernel.Masks, a, b N) N {
	if masks[0] && a == 0 || masks[1] && b == 0 {
		return 0
	}
	return a * b
}

func matMul[N number](k kernel.MatMul, a kernel.Args) {
	out := a.Out[0]
	last := out.Rank() - 1
	m, n := out.Shape()[last-1], out.Shape()[last]
	rows, columns := readLanes[N](a.In[0], last), readLanes[N](a.In[1], last-1)
	bias := broadcast[N](a.In[2], out)
	generate(out, func(i int) N {
		row, column := rows.at(i/n), columns.at(i/(m*n)*n+i%n)
		sum := total[N]{sum: bias[i]}
		for p := range row {
			sum.add(times(k.Masks, row[p], column[p]))
		}
		if k.ReLU {
			return max(sum.value(), 0)
		}
		return sum.value()
	})
}

// eachTerm visits every product x·w that a convolution adds into y, with the row-major positions
// of the three. The convolution and its two gradients are the same sum, solved for each in turn.
func eachTerm(g kernel.Geometry, x, w, y *raw.Tensor, visit func(xi, wi, yi int)) {
	channels, height, width := x.Shape()[1], x.Shape()[2], x.Shape()[3]
	filters, depth, taps, tapsPerRow := w.Shape()[0], w.Shape()[1], w.Shape()[2]*w.Shape()[3], w.Shape()[3]
	plane, outWidth := y.Shape()[2]*y.Shape()[3], y.Shape()[3]
	for yi := range y.Size() {
		image, filter := yi/plane/filters, yi/plane%filters
		firstChannel := filter / (filters / g.Groups) * depth
		for tap := range taps {
			row := yi%plane/outWidth*g.Stride[0] - g.Padding[0] + tap/tapsPerRow*g.Dilation[0]
			column := yi%outWidth*g.Stride[1] - g.Padding[1] + tap%tapsPerRow*g.Dilation[1]
			if row < 0 || row >= height || column < 0 || column >= width {
				continue
			}
			for c := range depth {
				visit(((image*channels+firstChannel+c)*height+row)*width+column, (filter*depth+c)*taps+tap, yi)
			}
		}
	}
}

func conv(k kernel.Conv, a kernel.Args) {
	x, w, y := raw.Read[float64](a.In[0]), raw.Read[float64](a.In[1]), wideLike(a.Out[0])
	if bias := a.In[2]; bias != nil {
		y = broadcast[float64](bias.Reshape(bias.Size(), 1, 1), a.Out[0])
	}
	eachTerm(k.Geometry, a.In[0], a.In[1], a.Out[0], func(xi, wi, yi int) { y[yi] += times(k.Masks, x[xi], w[wi]) })
	generate(a.Out[0], func(i int) float64 {
		if k.ReLU {
			return max(y[i], 0)
		}
		return y[i]
	})
}

func convInputGrad(k kernel.ConvInputGrad, a kernel.Args) {
	dy, w, dx := raw.Read[float64](a.In[0]), raw.Read[float64](a.In[1]), wideLike(a.Out[0])
	eachTerm(k.Geometry, a.Out[0], a.In[1], a.In[0], func(xi, wi, yi int) { dx[xi] += times(k.Masks, dy[yi], w[wi]) })
	raw.Write(a.Out[0], dx)
}

func convWeightGrad(k kernel.ConvWeightGrad, a kernel.Args) {
	x, dy, dw := raw.Read[float64](a.In[0]), raw.Read[float64](a.In[1]), wideLike(a.Out[0])
	eachTerm(k.Geometry, a.In[0], a.Out[0], a.In[1], func(xi, wi, yi int) { dw[wi] += times(k.Masks, x[xi], dy[yi]) })
	raw.Write(a.Out[0], dw)
}
