package operators

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/resample"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/nn"
)

var poolings = table{
	"MaxPool": {"x > 2", maxPool},
	"AveragePool": {"x", func(n *Node) Func {
		w, countPadding := poolingWindow(n), n.Flag("count_include_pad", 0)
		return wide(one(func(in []T) T { return averagePool(in[0], w, countPadding) }))
	}},
	"LpPool": {"x", func(n *Node) Func {
		w, p := poolingWindow(n), float64(n.count("p", 2))
		return wide(one(func(in []T) T {
			return windowSums(in[0].Abs().PowScalar(p), w.over(spatial(in[0]), w.kernel), func(sweep, int) int { return 1 }).PowScalar(1 / p)
		}))
	}},
	"GlobalAveragePool": unary(func(x T) T { return x.MeanKeep(spatialAxes(x)...) }),
	"GlobalMaxPool":     unary(func(x T) T { return x.MaxKeep(spatialAxes(x)...) }),
	"GlobalLpPool": {"x", func(n *Node) Func {
		p := float64(n.count("p", 2))
		return wide(one(func(in []T) T { return in[0].Abs().PowScalar(p).SumKeep(spatialAxes(in[0])...).PowScalar(1 / p) }))
	}},
	"MaxUnpool": {"x indices output_shape?!", maxUnpool},
}

func spatialAxes(x T) []int { return span(2, 2+len(spatial(x))) }

func poolingWindow(n *Node) window {
	w := windowOf(n)
	w.ceil = n.Flag("ceil_mode", 0)
	n.Require(w.kernel != nil, `its attribute "kernel_shape" is missing`)
	return w
}

func kernelWindow(rows, columns sweep) kernel.Window {
	g := geometry(rows, columns, 1)
	return kernel.Window{Size: [2]int{rows.taps, columns.taps}, Stride: g.Stride, Padding: g.Padding, Dilation: g.Dilation}
}

// isUnusual reports whether a sweep is beyond the pooling kernels, which pad as PyTorch does.
func isUnusual(s sweep) bool {
	return s.before != s.after || s.before > s.taps/2 || s.before > 0 && s.size < s.dilation
}

func maxPool(n *Node) Func {
	w, withIndices, columnMajor := poolingWindow(n), n.wanted() > 1, n.Flag("storage_order", 0)
	return func(_ *nn.Pass, in []T) []T {
		x := in[0]
		sweeps := w.over(spatial(x), w.kernel)
		if withIndices || len(sweeps) > 2 {
			return maxPoolByTaps(x, sweeps, columnMajor)
		}
		ceil := w.ceil
		if slices.ContainsFunc(sweeps, isUnusual) {
			ceil = false
			for i, s := range sweeps {
				x = padAxis(x, 2+i, s.before, s.source(s.places-1, s.taps-1)+1-s.size, 0, farthest(x, -1))
				sweeps[i].before = 0
			}
		}
		return []T{onImages(x, sweeps, func(images T, rows, columns sweep) T {
			return wrap(ops.MaxPool(op, unwrap(images), kernelWindow(rows, columns), ceil))
		})}
	}
}

// maxPoolByTaps also returns where in all of x each maximum lies.
func maxPoolByTaps(x T, sweeps []sweep, columnMajor bool) []T {
	from, shape, elements := sources(x, sweeps), slices.Concat(x.Shape()[:2], placesOf(sweeps)), product(spatial(x))
	taps := unfold(x, from, farthest(x, -1))
	positions := counting(x, elements, 0, 1)
	if columnMajor {
		sizes, order := spatial(x), span(0, len(sweeps))
		slices.Reverse(sizes)
		slices.Reverse(order)
		positions = positions.Reshape(sizes...).Permute(order...)
	}
	positions = counting(x, x.Dim(0)*x.Dim(1), 0, 2).MulScalar(float64(elements)).Add(positions.Reshape(elements))
	winners := taps.ArgMax(2).Unsqueeze(2)
	indices := unfold(positions.Reshape(x.Shape()...), from, filled(positions, -1)).Gather(2, winners)
	return []T{taps.Gather(2, winners).Reshape(shape...), indices.Reshape(shape...)}
}

func averagePool(x T, w window, countPadding bool) T {
	sweeps := w.over(spatial(x), w.kernel)
	if len(sweeps) <= 2 && !slices.ContainsFunc(sweeps, func(s sweep) bool { return isUnusual(s) || s.dilation > 1 }) {
		return onImages(x, sweeps, func(images T, rows, columns sweep) T {
			return wrap(ops.AvgPool(op, unwrap(images), kernel.AvgPool{Window: kernelWindow(rows, columns), CountPadding: countPadding}, w.ceil))
		})
	}
	return windowSums(x, sweeps, func(s sweep, place int) (count int) {
		for tap := range s.taps {
			if at := s.source(place, tap); at >= 0 && at < s.size || countPadding && at < s.size+s.after {
				count++
			}
		}
		return count
	})
}

// windowSums adds up each window, one axis at a time, and divides by a count for each axis.
func windowSums(x T, sweeps []sweep, count func(s sweep, place int) int) T {
	var tables []ops.Resampling
	for i, s := range sweeps {
		reserve(s.places, s.taps)
		tables = append(tables, ops.Resampling{Axis: 2 + i, Table: resample.New(s.size, s.places, func(place int, add func(int, float64)) {
			weight := 1 / float64(count(s, place))
			for tap := range s.taps {
				if at := s.source(place, tap); at >= 0 && at < s.size {
					add(at, weight)
				}
			}
		})})
	}
	return wrap(ops.Resample("Resample", unwrap(x), tables...))
}

func maxUnpool(n *Node) Func {
	w, asPyTorch := poolingWindow(n), n.FromPyTorch()
	return one(func(in []T) T {
		x, shape := in[0], in[0].Shape()
		for i, s := range w.stated(spatial(x), w.kernel) {
			shape[2+i] = (s.size-1)*s.stride + s.reach() - s.before - s.after
		}
		if requireShape("output_shape", in[2], x.Rank()); in[2] != nil && asPyTorch { // the standard pads the result instead
			shape = Ints(in[2])
		}
		requireShape("indices", in[1], x.Shape()...)
		y := filled(x, 0, product(shape)).Scatter(0, in[1].Reshape(x.NumElements()), x.Reshape(x.NumElements())).Reshape(shape...)
		for axis, size := range Ints(in[2]) {
			y = padAxis(y, axis, 0, size-shape[axis], 0, nil)
		}
		return y
	})
}
