package operators

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

// window holds the attributes that say how a kernel moves. A nil list means the default.
type window struct {
	kernel, strides, dilations, pads []int
	autoPad                          string
	ceil                             bool
}

func windowOf(n *Node) window {
	return window{
		kernel: n.counts("kernel_shape", 1), strides: n.counts("strides", 1), dilations: n.counts("dilations", 1), pads: n.counts("pads", 0),
		autoPad: n.choice("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"),
	}
}

// sweep is how a kernel moves along one axis.
type sweep struct {
	size, taps, stride, dilation int
	before, after                int // the padding
	places                       int
}

func (s sweep) reach() int { return (s.taps-1)*s.dilation + 1 }

// source returns the position of a tap at a place. It may lie outside the axis.
func (s sweep) source(place, tap int) int { return place*s.stride + tap*s.dilation - s.before }

// share parts the padding between the two ends as autoPad says.
func (w window) share(total int) (before, after int) {
	if w.autoPad == "SAME_UPPER" {
		return total >> 1, total - total>>1
	}
	return total - total>>1, total >> 1
}

func (w window) isSame() bool { return w.autoPad == "SAME_UPPER" || w.autoPad == "SAME_LOWER" }

func element(list []int, i, otherwise int) int {
	if list == nil {
		return otherwise
	}
	return list[i]
}

// stated returns the sweeps as the attributes give them, without their places.
func (w window) stated(sizes, kernel []int) []sweep {
	rank := len(sizes)
	for _, list := range [][]int{w.strides, w.dilations} {
		Require(list == nil || len(list) == rank, "the attribute %v does not fit %d spatial axes", list, rank)
	}
	Require(w.pads == nil || len(w.pads) == 2*rank, "the pads %v do not fit %d spatial axes", w.pads, rank)
	Require(len(kernel) == rank && rank > 0, "the kernel %v does not fit %d spatial axes", kernel, rank)
	Require(w.kernel == nil || slices.Equal(w.kernel, kernel), "kernel_shape is %v, and the weight's is %v", w.kernel, kernel)
	sweeps := make([]sweep, rank)
	for i, size := range sizes {
		Require(kernel[i] > 0 && kernel[i] <= mostSteps && size >= 0, "the kernel %v or the sizes %v are out of range", kernel, sizes)
		sweeps[i] = sweep{size: size, taps: kernel[i], stride: element(w.strides, i, 1), dilation: element(w.dilations, i, 1)}
		if w.autoPad == "NOTSET" {
			sweeps[i].before, sweeps[i].after = element(w.pads, i, 0), element(w.pads, rank+i, 0)
		}
	}
	return sweeps
}

// over returns the sweeps of a kernel over spatial axes.
func (w window) over(sizes, kernel []int) []sweep {
	sweeps := w.stated(sizes, kernel)
	for i := range sweeps {
		s := &sweeps[i]
		if w.isSame() {
			s.before, s.after = w.share(max((s.size-1)/s.stride*s.stride+s.reach()-s.size, 0))
		}
		room := s.size + s.before + s.after - s.reach()
		if w.ceil {
			room += s.stride - 1
		}
		Require(room >= 0, "the kernel %v is larger than the padded input", kernel)
		if s.places = room/s.stride + 1; w.ceil && s.source(s.places-1, 0) >= s.size { // it would start in the padding
			s.places--
		}
	}
	return sweeps
}

func spatial(x T) []int {
	Require(x.Rank() > 2, "its inputs must be [batch, channels, ...] with a spatial axis")
	return x.Shape()[2:]
}

func placesOf(sweeps []sweep) (shape []int) {
	for _, s := range sweeps {
		shape = append(shape, s.places)
	}
	return shape
}

// sources returns the Int64 [taps, places] that holds where each tap lies among all the spatial
// elements. The padding counts as one more element, at the end.
func sources(like T, sweeps []sweep) T {
	index, outside, elements := load(like, []int{0}, 1, 1), load(like, []bool{false}, 1, 1), 1
	for _, s := range sweeps {
		at := wrap(ops.Positions(op, unwrap(like), product([]int{s.taps, s.places}), func(i int) int { return s.source(i%s.places, i/s.places) }))
		at = at.Reshape(1, s.taps, 1, s.places)
		taps, places := index.Dim(0), index.Dim(1)
		index = index.Reshape(taps, 1, places, 1).MulScalar(float64(s.size)).Add(at).Reshape(taps*s.taps, places*s.places)
		outside = outside.Reshape(taps, 1, places, 1).Or(at.LtScalar(0).Or(at.GeScalar(float64(s.size)))).Reshape(index.Shape()...)
		elements *= s.size
	}
	return index.MaskedFill(outside, float64(elements))
}

// planes joins the spatial axes.
func planes(x T) T { return x.Reshape(x.Dim(0), x.Dim(1), product(x.Shape()[2:])) }

// unfold returns [batch, channels, taps, places], with a value for the padding.
func unfold(x, sources, padding T) T {
	padded := tensor.Concat(2, planes(x), padding.Expand(x.Dim(0), x.Dim(1), 1))
	return padded.IndexSelect(2, sources.Reshape(sources.NumElements())).Reshape(x.Dim(0), x.Dim(1), sources.Dim(0), sources.Dim(1))
}

// onImages applies f to x, with a height of 1 added if x has one spatial axis.
func onImages(x T, sweeps []sweep, f func(images T, rows, columns sweep) T) T {
	if len(sweeps) == 1 {
		return f(x.Unsqueeze(2), sweep{size: 1, taps: 1, stride: 1, dilation: 1, places: 1}, sweeps[0]).Squeeze(2)
	}
	return f(x, sweeps[0], sweeps[1])
}
