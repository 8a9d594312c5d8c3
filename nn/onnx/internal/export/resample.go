package export

import (
	"math"
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/random"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/onnx/internal/wire"
	"github.com/adjoint-go/adjoint/tensor"
)

// A table holds for one size only. So each is compared with what ONNX's Pad and Resize would do,
// which hold for all sizes, and only one that is neither is written out.

var padModes = []struct {
	mode ops.PadMode
	name string
}{{ops.PadReplicate, "edge"}, {ops.PadReflect, "reflect"}, {ops.PadCircular, "wrap"}}

// interpolation is one of ours with the attributes that make Resize the same.
type interpolation struct {
	mode              nn.Interpolation
	options           []nn.Option
	name, coordinates string
	more              []*wire.Attribute
}

var (
	smoothed       = []*wire.Attribute{wire.Int("antialias", 1), wire.Int("exclude_outside", 1), wire.Float("cubic_coeff_a", -0.5)}
	interpolations = []*interpolation{
		{nn.InterpolateNearest, nil, "nearest", "half_pixel", nil},
		{nn.InterpolateLinear, nil, "linear", "half_pixel", nil},
		{nn.InterpolateCubic, nil, "cubic", "half_pixel", nil},
		{nn.InterpolateLinear, []nn.Option{nn.AlignCorners()}, "linear", "align_corners", nil},
		{nn.InterpolateCubic, []nn.Option{nn.AlignCorners()}, "cubic", "align_corners", nil},
		{nn.InterpolateLinear, []nn.Option{nn.Antialias()}, "linear", "half_pixel", smoothed},
		{nn.InterpolateCubic, []nn.Option{nn.Antialias()}, "cubic", "half_pixel", smoothed},
	}
)

func resampled(s step) *value {
	along, x := s.Spec.(kernel.Resample).Along, s.in[0]
	shape := x.shape
	if len(along) == 2 && len(shape) == 4 && min(along[0].Axis, along[1].Axis) == 2 {
		if how := interpolationOf(along...); how != nil {
			return how.resize(x, s.shape())
		}
	}
	for _, a := range along {
		x, shape = resampledAlong(x, shape, a), ops.WithSize(shape, a.Axis, a.Table.Outputs())
	}
	return x
}

func resampledAlong(x *value, shape []int, a ops.Resampling) *value {
	g, inputs, outputs := x.graph, a.Table.Inputs(), a.Table.Outputs()
	if how := interpolationOf(a); how != nil { // runtimes resize the last dims of images
		before, _ := raw.Count(shape[:a.Axis])
		after, _ := raw.Count(shape[a.Axis+1:])
		return how.resize(x.reshape(before, 1, inputs, after), []int{before, 1, outputs, after}).reshape(ops.WithSize(shape, a.Axis, outputs)...)
	}
	run := a.Table.LongestRun()
	margin := ops.Margin{Before: run.Output, After: outputs - run.Output - run.Count}
	for _, p := range padModes {
		if run.Count == inputs && max(margin.Before, margin.After) < inputs && sameAs(a, func(v *tensor.Tensor) *tensor.Tensor {
			return (*tensor.Tensor)(ops.Pad(name, (*engine.Value)(v), p.mode, margin))
		}) {
			margin.Axis = a.Axis
			return x.pad(p.name, margin)
		}
	}
	for offset := range 2 { // the element in which an output begins, or that holds its centre
		if picks(a, func(i int) int { return int(int64(2*i+offset) * int64(inputs) / int64(2*outputs)) }) {
			halves := g.count(g.ints(outputs)).times(g.ints(2)).plus(g.ints(offset))
			return x.gather(a.Axis, halves.times(g.ints(inputs)).over(g.ints(2*outputs)))
		}
	}
	return tabulated(x, shape, a)
}

func (how *interpolation) resize(x *value, shape []int) *value {
	return x.op("Resize", nil, nil, x.graph.ints(shape...)).
		with(wire.String("mode", how.name), wire.String("coordinate_transformation_mode", how.coordinates)).with(how.more...)
}

// interpolationOf returns the first that fits all the tables, or nil.
func interpolationOf(along ...ops.Resampling) *interpolation {
	for _, how := range interpolations {
		if !slices.ContainsFunc(along, func(a ops.Resampling) bool { return !how.fits(a) }) {
			return how
		}
	}
	return nil
}

func (how *interpolation) fits(a ops.Resampling) bool {
	inputs, outputs := a.Table.Inputs(), a.Table.Outputs()
	switch {
	case inputs == 0 || outputs == 0:
		return false
	case how.mode == nn.InterpolateNearest: // Resize finds the element in floats, whose rounding matters unless the factor is whole
		return outputs%inputs == 0 && picks(a, func(i int) int { return i / (outputs / inputs) })
	}
	return sameAs(a, func(v *tensor.Tensor) *tensor.Tensor {
		return nn.Interpolate(v, how.mode, []int{outputs}, how.options...)
	})
}

func picks(a ops.Resampling, source func(output int) int) bool {
	sources := a.Table.Picks()
	for i, from := range sources {
		if from != source(i) {
			return false
		}
	}
	return sources != nil
}

// sameAs reports whether a table is the linear map f, by trying both on arbitrary numbers.
func sameAs(a ops.Resampling, f func(*tensor.Tensor) *tensor.Tensor) bool {
	numbers := make([]float64, a.Table.Inputs())
	for i := range numbers {
		numbers[i] = random.Key(1).Uniform(uint64(i), 40)
	}
	v := tensor.FromSlice(numbers)
	ours := (*tensor.Tensor)(ops.Resample(name, (*engine.Value)(v), ops.Resampling{Table: a.Table}))
	return slices.EqualFunc(tensor.Values[float64](ours), tensor.Values[float64](f(v)), func(x, y float64) bool { return math.Abs(x-y) < 1e-9 })
}

// tabulated gathers the taps of each output and adds them up. Outputs with fewer taps than others
// fill up with a slice of zeros, which is added to the axis.
func tabulated(x *value, shape []int, a ops.Resampling) *value {
	g, outputs, widest, ragged := x.graph, a.Table.Outputs(), 1, false
	for i := range outputs {
		sources, _ := a.Table.Taps(i)
		widest = max(widest, len(sources))
	}
	indices, factors := slices.Repeat([]int64{-1}, outputs*widest), slices.Repeat([]float64{1}, outputs*widest)
	for i := range outputs {
		sources, weights := a.Table.Taps(i)
		copy(indices[i*widest:], int64s(sources))
		copy(factors[i*widest:], weights)
		ragged = ragged || len(sources) < widest
	}
	if ragged {
		x = x.pad("constant", ops.Margin{Axis: a.Axis, After: 1})
	}
	x = x.gather(a.Axis, g.constant(tensor.FromSlice(indices, outputs, widest)))
	if slices.ContainsFunc(factors, func(f float64) bool { return f != 1 }) {
		spread := append([]int{outputs, widest}, slices.Repeat([]int{1}, len(shape)-a.Axis-1)...)
		x = x.times(g.constant(tensor.FromSlice(factors, spread...).Cast(x.dtype)))
	}
	if widest == 1 {
		return x.squeeze(a.Axis + 1)
	}
	return x.reduce("ReduceSum", false, a.Axis+1)
}
