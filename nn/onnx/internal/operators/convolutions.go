package operators

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

var convolutions = table{
	"Conv": {"x w+ b?+", func(n *Node) Func {
		convolve := convolver(n)
		return one(func(in []T) T { return convolve(in[0], in[1], in[2]) })
	}},
	"ConvTranspose": {"x w+ b?+", convTranspose},
	"Col2Im": {"x image_shape! block_shape!", func(n *Node) Func {
		w := windowOf(n)
		return one(func(in []T) T {
			x, image := in[0], Ints(in[1])
			from, elements := sources(x, w.over(image, Ints(in[2]))), product(image)
			requireRank("x", x, 3)
			requireShape("x", x, x.Dim(0), x.Dim(1), from.Dim(1))
			batch, channels := x.Dim(0), x.Dim(1)/from.Dim(0)
			x = x.Reshape(batch, channels, from.NumElements())
			sums := filled(x, 0, batch, channels, elements+1).ScatterAdd(2, from.Reshape(from.NumElements()).Expand(x.Shape()...), x)
			return sums.Narrow(2, 0, elements).Reshape(slices.Concat([]int{batch, channels}, image)...)
		})
	}},
}

func geometry(rows, columns sweep, groups int) kernel.Geometry {
	return kernel.Geometry{
		Stride: [2]int{rows.stride, columns.stride}, Padding: [2]int{rows.before, columns.before},
		Dilation: [2]int{rows.dilation, columns.dilation}, Groups: groups,
	}
}

func depthOf(s sweep) ops.Depth {
	return ops.Depth{Stride: s.stride, Padding: s.before, Dilation: s.dilation}
}

func convolutionWindow(n *Node) window {
	w := windowOf(n)
	if len(w.kernel) > 3 {
		n.Refuse(n.Op + " over more than three axes")
	}
	return w
}

func asImageFilters(w T) T {
	if w.Rank() == 3 {
		return w.Unsqueeze(2)
	}
	return w
}

// convolver returns a node's convolution. The bias may be nil.
func convolver(n *Node) func(x, w, bias T) T {
	window, groups := convolutionWindow(n), n.count("group", 1)
	return func(x, w, bias T) T {
		sweeps := window.over(spatial(x), spatial(w))
		Require(len(sweeps) <= 3, "more than three spatial axes are not supported")
		for i := range sweeps { // the kernels pad both ends alike
			s := &sweeps[i]
			if (s.size+2*s.before-s.reach()+s.stride)/s.stride != s.places {
				both := min(s.before, s.after)
				x, s.before = x.Pad(2+i, s.before-both, s.after-both, tensor.PadZeros), both
			}
		}
		if len(sweeps) == 3 {
			reserve(sweeps[0].places, sweeps[0].taps)
			return wrap(ops.ConvVolume(op, unwrap(x), unwrap(w), unwrap(bias), depthOf(sweeps[0]), geometry(sweeps[1], sweeps[2], groups)))
		}
		return onImages(x, sweeps, func(images T, rows, columns sweep) T {
			return wrap(ops.Conv(op, unwrap(images), unwrap(asImageFilters(w)), unwrap(bias), geometry(rows, columns, groups)))
		})
	}
}

// convTranspose computes the whole output and then cuts the padding off, which is a view.
func convTranspose(n *Node) Func {
	window, groups := convolutionWindow(n), n.count("group", 1)
	extra, wanted := n.counts("output_padding", 0), n.counts("output_shape", 0)
	return one(func(in []T) T {
		x, w, bias := in[0], in[1], in[2]
		sweeps := window.stated(spatial(x), spatial(w))
		rank, whole := len(sweeps), slices.Clone(sweeps)
		Require(rank <= 3, "more than three spatial axes are not supported")
		Require((extra == nil || len(extra) == rank) && (wanted == nil || len(wanted) >= rank), "output_padding or output_shape does not fit")
		requireShape("b", bias, w.Dim(1)*groups)
		for i := range whole {
			whole[i].before = 0
		}
		var y T
		if rank == 3 {
			reserve(whole[0].size*whole[0].stride + whole[0].reach())
			y = wrap(ops.ConvTransposeVolume(op, unwrap(x), unwrap(w), nil, depthOf(whole[0]), geometry(whole[1], whole[2], groups), [3]int{}))
		} else {
			y = onImages(x, whole, func(images T, rows, columns sweep) T {
				return wrap(ops.ConvTranspose(op, unwrap(images), unwrap(asImageFilters(w)), nil, geometry(rows, columns, groups), [2]int{}))
			})
		}
		for i, s := range sweeps {
			size := y.Dim(2+i) + element(extra, i, 0)
			switch {
			case wanted != nil:
				s.before, s.after = window.share(size - wanted[len(wanted)-rank+i])
				s.before, s.after = max(s.before, 0), s.after+min(s.before, 0) // what is lacking goes at the end
			case window.isSame():
				s.before, s.after = window.share(max(size-s.size*s.stride, 0))
			}
			y = padAxis(y, 2+i, -s.before, element(extra, i, 0)-s.after, tensor.PadZeros, nil)
		}
		if bias != nil {
			y = y.Add(along(bias, 1, y.Rank()))
		}
		return y
	})
}
