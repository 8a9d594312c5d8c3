package operators

import (
	"cmp"
	"math"
	"slices"

	"github.com/adjoint-go/adjoint/internal/core/resample"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

var detection = table{
	"NonMaxSuppression": {"boxes@ scores@ most?! iou_threshold?! score_threshold?!", suppress},
	"RoiAlign":          {"x rois@ batch_indices@", roiAlign},
	"MaxRoiPool":        {"x rois@", maxRoiPool},
}

// box holds the ends of two sides.
type box struct{ low, high [2]float32 }

func boxOf(v []float32, centred bool) (b box) {
	for i := range 2 {
		if centred {
			b.low[i], b.high[i] = v[i]-v[2+i]/2, v[i]+v[2+i]/2
		} else {
			b.low[i], b.high[i] = min(v[i], v[2+i]), max(v[i], v[2+i])
		}
	}
	return b
}

func (b box) area() float32 { return float32(max(b.high[0]-b.low[0], 0) * max(b.high[1]-b.low[1], 0)) }

// overlap returns the intersection over the union.
func (b box) overlap(other box) float32 {
	var both box
	for i := range 2 {
		both.low[i], both.high[i] = max(b.low[i], other.low[i]), min(b.high[i], other.high[i])
	}
	return both.area() / (b.area() + other.area() - both.area())
}

func suppress(n *Node) Func {
	centred := n.Flag("center_point_box", 0)
	return one(func(in []T) T {
		requireRank("scores", in[1], 3)
		classes, count := in[1].Dim(1), in[1].Dim(2)
		requireShape("boxes", in[0], in[1].Dim(0), count, 4)
		most, overlap, least := IntOr(in[2], 0), float32(floatOr(in[3], 0)), float32(floatOr(in[4], math.Inf(-1)))
		reserve(in[0].NumElements() + in[1].NumElements())
		boxes, scores, selected := tensor.Values[float32](in[0]), tensor.Values[float32](in[1]), []int{}
		for row := 0; row*count < len(scores); row++ {
			scores := scores[row*count:][:count]
			order := slices.DeleteFunc(span(0, count), func(i int) bool { return in[4] != nil && !(scores[i] > least) })
			slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(scores[j], scores[i]) })
			var kept []box
			for _, i := range order {
				b := boxOf(boxes[(row/classes*count+i)*4:], centred)
				if len(kept) < most && !slices.ContainsFunc(kept, func(other box) bool { return b.overlap(other) > overlap }) {
					kept, selected = append(kept, b), append(selected, row/classes, row%classes, i)
				}
			}
		}
		return load(in[0], selected, len(selected)/3, 3)
	})
}

// eachRegion joins the images [1, channels, height, width] that pool makes of each row of rois.
func eachRegion(x, rois T, columns int, size [2]int, pool func(i int, roi []float32) T) T {
	requireRank("x", x, 4)
	requireShape("rois", rois, rois.Dim(0), columns)
	Require(x.Dim(2) > 0 && x.Dim(3) > 0, "the images are empty")
	reserve(rois.NumElements(), 8)
	regions := []T{filled(x, 0, 0, x.Dim(1), size[0], size[1])}
	for roi := range slices.Chunk(tensor.Values[float32](rois), columns) {
		Require(!slices.ContainsFunc(roi, func(v float32) bool { return !(math.Abs(float64(v)) <= mostSteps) }), "the region %v is out of range", roi)
		regions = append(regions, pool(len(regions)-1, roi))
	}
	return tensor.Concat(0, regions...)
}

// bins is how RoiAlign samples one axis of a region.
type bins struct {
	size, count, samples int // samples is for each bin
	start, width         float32
}

// neighbours returns the two pixels around a sample, and their weights.
func (b bins) neighbours(bin, sample int) (pixels [2]int, weights [2]float64) {
	at := float64(b.start + float32(float32(bin)*b.width) + (float32(sample)+0.5)*b.width/float32(b.samples))
	if !(at >= -1 && at <= float64(b.size)) {
		return pixels, weights
	}
	at = min(max(at, 0), float64(b.size-1))
	low := int(at)
	return [2]int{low, min(low+1, b.size-1)}, [2]float64{1 - (at - float64(low)), at - float64(low)}
}

func (b bins) means() resample.Table {
	return resample.New(b.size, b.count, func(bin int, add func(int, float64)) {
		for sample := range b.samples {
			pixels, weights := b.neighbours(bin, sample)
			add(pixels[0], weights[0]/float64(b.samples))
			add(pixels[1], weights[1]/float64(b.samples))
		}
	})
}

// terms gives each weighted neighbour an output of its own.
func (b bins) terms() resample.Table {
	return resample.New(b.size, 2*b.count*max(b.samples, 1), func(i int, add func(int, float64)) {
		if b.samples > 0 {
			pixels, weights := b.neighbours(i/2/b.samples, i/2%b.samples)
			add(pixels[i%2], weights[i%2])
		}
	})
}

func roiAlign(n *Node) Func {
	size := [2]int{n.count("output_height", 1), n.count("output_width", 1)}
	average, samples, scale := n.choice("mode", "avg", "max") == "avg", n.Int("sampling_ratio", 0), float32(n.float("spatial_scale", 1))
	centred := n.Opset >= 16 && n.choice("coordinate_transformation_mode", "half_pixel", "output_half_pixel") == "half_pixel"
	shift := pick[float32](centred, 0.5, 0)
	return wide(one(func(in []T) T {
		requireShape("batch_indices", in[2], in[1].Dim(0))
		x, images := in[0], Ints(in[2])
		return eachRegion(x, in[1], 4, size, func(i int, roi []float32) T {
			Require(images[i] >= 0, "the batch index %d is negative", images[i])
			var tables [2]ops.Resampling
			for axis := range tables {
				b := bins{size: x.Dim(2 + axis), count: size[axis], samples: samples, start: float32(roi[1-axis]*scale) - shift}
				length := float32(roi[3-axis]*scale) - shift - b.start
				if b.width = pick(centred, length, max(length, 1)) / float32(b.count); samples <= 0 {
					b.samples = int(min(max(math.Ceil(float64(b.width)), 0), mostSteps))
				}
				reserve(b.count, max(b.samples, 1), 2)
				tables[axis] = ops.Resampling{Axis: 2 + axis, Table: pick(average, b.means, b.terms)()}
			}
			y := wrap(ops.Resample("Resample", unwrap(x.Narrow(0, images[i], 1)), tables[:]...))
			if average {
				return y
			}
			return y.Reshape(1, y.Dim(1), size[0], y.Dim(2)/size[0], size[1], y.Dim(3)/size[1]).Max(3, 5)
		})
	}))
}

func maxRoiPool(n *Node) Func {
	size, scale := n.counts("pooled_shape", 1), float32(n.float("spatial_scale", 1))
	n.Require(len(size) == 2, "pooled_shape must have two entries")
	return one(func(in []T) T {
		reserve(size[0]+size[1], 32)
		return eachRegion(in[0], in[1], 5, [2]int(size), func(_ int, roi []float32) T {
			y := in[0].Narrow(0, int(roi[0]), 1)
			empty := spec(y, tensor.Bool).Zeros()
			for axis, count := range size {
				first, last := math.Round(float64(roi[2-axis]*scale)), math.Round(float64(roi[4-axis]*scale))
				width := float32(max(last-first+1, 1)) / float32(count)
				edge := func(bin int, round func(float64) float64) int {
					return int(min(max(round(float64(float32(bin)*width))+first, 0), float64(y.Dim(2+axis))))
				}
				strips, none := make([]T, count), make([]bool, count)
				for bin := range count {
					strip := y.Slice(2+axis, edge(bin, math.Floor), edge(bin+1, math.Ceil), 1)
					strips[bin], none[bin] = extreme(T.Max, -1)(strip, 2+axis), strip.Dim(2+axis) == 0
				}
				y, empty = tensor.Stack(2+axis, strips...), empty.Or(along(load(y, none), 2+axis, 4))
			}
			return y.MaskedFill(empty, 0)
		})
	})
}
