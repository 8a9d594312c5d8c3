package export

import (
	"math"
	"slices"

	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/nn/onnx/internal/wire"
	"github.com/adjoint-go/adjoint/tensor"
)

// An operation on constants alone is never traced. So what Go code makes from a size, such as
// positions or a causal mask, arrives as a different constant in each recording.

// constantLike returns a value that is each of some constants in its recording, or nil if they follow no pattern.
func (f *formulas) constantLike(stored []*wire.Tensor, holds contents) *value {
	all := each(stored, func(t *wire.Tensor) *tensor.Tensor { return must(t.Decode(nil)) })
	if holds != elements {
		return f.sizesLike(each(all, func(t *tensor.Tensor) []int {
			return each(tensor.Values[int64](t), func(n int64) int { return int(n) })
		}), holds == newShape)
	}
	shape := f.sizesLike(each(all, (*tensor.Tensor).Shape), false)
	if shape == nil || slices.ContainsFunc(all, func(t *tensor.Tensor) bool { return t.NumElements() == 0 }) {
		return nil
	}
	for _, pattern := range []func([]*tensor.Tensor, *value) *value{f.filled, f.repeated, f.ramp, f.band, f.table} {
		if y := pattern(all, shape); y != nil {
			return y
		}
	}
	return nil
}

func numbersOf(t *tensor.Tensor) []float64 { return tensor.Values[float64](t.Cast(tensor.Float64)) }

// varyingAxes lists those on which the tensors differ in size.
func varyingAxes(all []*tensor.Tensor) (axes []int) {
	for axis := range all[0].Rank() {
		if varies(sizesAlong(all, axis)) {
			axes = append(axes, axis)
		}
	}
	return axes
}

func sizesAlong(all []*tensor.Tensor, axis int) series {
	return each(all, func(t *tensor.Tensor) int { return t.Dim(axis) })
}

// filled is one number throughout.
func (f *formulas) filled(all []*tensor.Tensor, shape *value) *value {
	numbers := each(all, numbersOf)
	if slices.ContainsFunc(numbers, varies) {
		return nil
	}
	y := f.numberLike(each(numbers, func(list []float64) float64 { return list[0] }), all[0].DType())
	if y == nil || all[0].Rank() == 0 {
		return y
	}
	return y.op("Expand", shape)
}

// repeated is one fixed slice, as often as needed.
func (f *formulas) repeated(all []*tensor.Tensor, shape *value) *value {
	slice := all[0]
	for _, axis := range varyingAxes(all) {
		slice = slice.Narrow(axis, 0, 1)
	}
	if slices.ContainsFunc(all, func(t *tensor.Tensor) bool { return !slice.Expand(t.Shape()...).Equal(t) }) {
		return nil
	}
	return f.constant(slice).op("Expand", shape)
}

// ramp is start + step·(i mod period / run) at the i-th element, as positions are, repeated or not.
func (f *formulas) ramp(all []*tensor.Tensor, shape *value) *value {
	dtype := max(all[0].DType(), raw.Int64)
	var starts, steps []float64
	var runs, periods series
	for _, list := range each(all, numbersOf) {
		run := slices.IndexFunc(list, func(v float64) bool { return v != list[0] })
		if run < 0 {
			return nil
		}
		period := run + slices.Index(append(list[run:], list[0]), list[0])
		step := (list[period-1] - list[0]) / float64((period-1)/run)
		for i, v := range list {
			if !near(list[0]+step*float64(i%period/run), v, max(math.Abs(list[0]), math.Abs(list[period-1])), dtype) {
				return nil
			}
		}
		starts, steps, runs, periods = append(starts, list[0]), append(steps, step), append(runs, run), append(periods, period)
	}
	start, step, run, period := f.numberLike(starts, dtype), f.numberLike(steps, dtype), f.sizeLike(runs), f.sizeLike(periods)
	if slices.Contains([]*value{start, step, run, period}, nil) {
		return nil
	}
	i := f.count(shape.reduce("ReduceProd", true, 0))
	if !slices.Equal(periods, each(all, (*tensor.Tensor).NumElements)) {
		i = i.op("Mod", period)
	}
	if slices.Max(runs) > 1 {
		i = i.over(run)
	}
	return i.cast(dtype).times(step).plus(start).cast(all[0].DType()).op("Reshape", shape)
}

// band is one number between two diagonals of a matrix and another outside, as in a causal mask or an identity.
func (f *formulas) band(all []*tensor.Tensor, shape *value) *value {
	if all[0].Rank() < 2 {
		return nil
	}
	var insides, outsides []float64
	var lowest, highest series
	for _, t := range all {
		list, rows, columns := numbersOf(t), t.Dim(-2), t.Dim(-1)
		diagonal := func(i int) int { return i%columns - i/columns%rows }
		inside, outside, low, high := list[0], list[0], 0, 0
		for i, v := range list {
			if v == inside {
				low, high = min(low, diagonal(i)), max(high, diagonal(i))
			} else {
				outside = v
			}
		}
		for i, v := range list {
			if v != either(low <= diagonal(i) && diagonal(i) <= high, inside, outside) {
				return nil
			}
		}
		insides, lowest, highest = append(insides, inside), append(lowest, low), append(highest, high)
		if outside != inside {
			outsides = append(outsides, outside)
		}
	}
	low, high := f.sizeLike(lowest), f.sizeLike(highest)
	if low == nil || high == nil || varies(insides) || len(outsides) == 0 || varies(outsides) {
		return nil
	}
	diagonals := f.count(f.sizeLike(sizesAlong(all, -1))).minus(f.count(f.sizeLike(sizesAlong(all, -2))).unsqueeze(1))
	beyond := diagonals.less(low).op("Or", high.less(diagonals))
	return beyond.choose(f.number(all[0].DType(), outsides[0]), f.number(all[0].DType(), insides[0])).op("Expand", shape)
}

// table is the leading part of the constant at the limits, as with rotary positions. A larger size is
// an index out of range, and so an error in the runtime.
func (f *formulas) table(all []*tensor.Tensor, _ *value) *value {
	if f.atLimits < 0 {
		return nil
	}
	whole, axes := all[f.atLimits], varyingAxes(all)
	for _, t := range all {
		part := whole
		for _, axis := range axes {
			part = part.Narrow(axis, 0, min(t.Dim(axis), whole.Dim(axis)))
		}
		if !part.Equal(t) {
			return nil
		}
	}
	y := f.constant(whole)
	for _, axis := range axes {
		y = y.gather(axis, f.count(f.sizeLike(sizesAlong(all, axis))))
	}
	return y
}
