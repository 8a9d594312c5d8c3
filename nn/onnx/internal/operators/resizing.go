package operators

import (
	"math"
	"slices"

	"github.com/adjoint-go/adjoint/internal/core/resample"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

var resizing = table{
	"Resize":   {"x roi?! scales?! sizes?!", resize},
	"Upsample": {"x scales!", resize},
}

// resizer holds the attributes of Resize.
type resizer struct {
	mode, mapping, rounding, policy string
	axes                            []int
	cubic, outside                  float64
	antialias                       bool
	edge                            resample.Edge
	// wholeLengths rounds a scaled length before corners are aligned to it. The standard does not.
	wholeLengths bool
}

// stretch is the change of one axis.
type stretch struct {
	inputs, outputs int
	scale, length   float64 // the length is that of the outputs before rounding
	start, end      float64 // of the region, as shares of the axis
}

func resize(n *Node) Func {
	r := resizer{mode: n.choice("mode", "nearest", "linear", "cubic"), mapping: "asymmetric", rounding: "old", policy: "stretch"}
	if n.Opset < 11 || n.Op == "Upsample" {
		return one(func(in []T) T { return r.apply(in[0], nil, in[1], nil) })
	}
	r.mapping = n.choice("coordinate_transformation_mode", "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
		"align_corners", "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize")
	r.rounding = n.choice("nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
	r.policy = n.choice("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller")
	r.axes, r.cubic, r.outside = n.Ints("axes"), n.float("cubic_coeff_a", -0.75), n.float("extrapolation_value", 0)
	r.antialias, r.edge, r.wholeLengths = n.Flag("antialias", 0), resample.Edge(n.Flag("exclude_outside", 0)), n.FromPyTorch()
	return one(func(in []T) T { return r.apply(in[0], in[1], in[2], in[3]) })
}

func (r resizer) apply(x, region, scales, sizes T) T {
	axes := axesOf(r.axes, x.Rank())
	stretches := r.stretches(x, axes, region, scales, sizes)
	shape := x.Shape()
	for i, s := range stretches {
		shape[axes[i]] = s.outputs
	}
	Require(product(shape) <= math.MaxInt32, "the result %v would have more than 2^31 elements", shape)
	var tables []ops.Resampling
	for i, s := range stretches {
		if table := r.table(s); !table.IsIdentity() {
			tables = append(tables, ops.Resampling{Axis: axes[i], Table: table})
		}
	}
	if tables == nil {
		return x
	}
	y := wrap(ops.Resample("Resample", unwrap(x), tables...))
	if !x.DType().IsFloat() && y.DType().IsFloat() {
		y = y.Round().Maximum(farthest(x, -1)).Minimum(farthest(x, 1)).Cast(x.DType())
	}
	for i, s := range stretches {
		if r.mapping == "tf_crop_and_resize" {
			beyond := make([]bool, s.outputs)
			for output := range beyond {
				beyond[output] = r.position(s, output) < 0 || r.position(s, output) > float64(s.inputs-1)
			}
			y = tensor.Where(along(load(x, beyond), axes[i], x.Rank()), filled(y, r.outside), y)
		}
	}
	return y
}

func (r resizer) stretches(x T, axes []int, region, scales, sizes T) []stretch {
	bySize := sizes != nil && sizes.NumElements() > 0
	given := pick(bySize, sizes, scales)
	Require(given != nil && given.NumElements() == len(axes), "it needs a scale or a size for each of %d axes", len(axes))
	numbers, stretches := tensor.Values[float64](given), make([]stretch, len(axes))
	ratios := slices.Clone(numbers)
	for i, axis := range axes {
		if bySize {
			ratios[i] = pick(x.Dim(axis) == 0, 1, numbers[i]/float64(x.Dim(axis)))
		}
	}
	for i, axis := range axes {
		s := stretch{inputs: x.Dim(axis), scale: ratios[i], length: numbers[i], end: 1}
		rounded := s.length
		switch {
		case !bySize:
			s.length = float64(float32(s.scale) * float32(s.inputs))
			rounded = math.Floor(s.length)
		case r.policy != "stretch":
			s.scale = pick(r.policy == "not_larger", slices.Min(ratios), slices.Max(ratios))
			s.length = s.scale * float64(s.inputs)
			rounded = math.Round(s.length)
		}
		Require(s.scale > 0 && rounded <= math.MaxInt32 && (s.inputs > 0 || rounded == 0), "the scales or sizes %v are out of range", numbers)
		if s.outputs = int(rounded); r.wholeLengths {
			s.length = rounded
		}
		if r.mapping == "tf_crop_and_resize" {
			Require(region != nil && region.NumElements() == 2*len(axes), "roi needs a start and an end for each of %d axes", len(axes))
			s.start, s.end = region.Reshape(-1).Select(0, i).Item(), region.Reshape(-1).Select(0, len(axes)+i).Item()
			Require(math.Abs(s.start)+math.Abs(s.end) <= mostSteps, "roi is out of range")
		}
		stretches[i] = s
	}
	return stretches
}

// position returns where an output lies among the inputs.
func (r resizer) position(s stretch, output int) float64 {
	at, last := float64(output), float64(s.inputs-1)
	if r.mode == "nearest" { // a position near a tie must fall to the side that float32 gives
		s.scale = float64(float32(s.scale))
	}
	over := func(v float64) float64 { return pick(r.mode == "nearest", float64(float32(v/s.scale)), v/s.scale) }
	switch r.mapping {
	case "asymmetric":
		return over(at)
	case "tf_half_pixel_for_nn":
		return over(at + 0.5)
	case "align_corners":
		return pick(s.length > 1, at*last/(s.length-1), 0)
	case "tf_crop_and_resize":
		return pick(s.length > 1, s.start*last+at*(s.end-s.start)*last/(s.length-1), (s.start+s.end)*last/2)
	case "half_pixel_symmetric":
		return float64(s.inputs)/2 - float64(s.outputs)/s.scale/2 + over(at+0.5) - 0.5
	}
	return pick(r.mapping == "pytorch_half_pixel" && s.length <= 1, 0, over(at+0.5)-0.5)
}

func (r resizer) table(s stretch) resample.Table {
	reserve(s.outputs)
	position := func(output int) float64 { return r.position(s, output) }
	if s.outputs == 0 || s.scale == 1 && r.mapping != "tf_crop_and_resize" {
		return resample.Pick(s.inputs, s.outputs, func(i int) int { return i })
	}
	if r.mode == "nearest" {
		return resample.Pick(s.inputs, s.outputs, func(i int) int { return int(min(max(r.round(s, position(i)), 0), float64(s.inputs-1))) })
	}
	filter, widening := pick(r.mode == "cubic", resample.Cubic(r.cubic), resample.Triangle), pick(r.antialias, max(1/s.scale, 1), 1)
	return filter.Table(s.inputs, s.outputs, position, widening, r.edge)
}

func (r resizer) round(s stretch, at float64) float64 {
	switch {
	case r.rounding == "round_prefer_floor":
		return math.Ceil(at - 0.5)
	case r.rounding == "round_prefer_ceil":
		return math.Floor(at + 0.5)
	case r.rounding == "ceil", r.rounding == "old" && s.scale < 1:
		return math.Ceil(at)
	}
	return math.Floor(at)
}
