package export

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/nn/onnx/internal/wire"
)

// layoutRules are those of the primitives that move elements.
var layoutRules = map[string]rule{
	"Copy": single(func(s step) *value {
		dtype := s.results[0].DType()
		return s.in[0].cast(dtype).cast(computed(dtype))
	}),
	"Reshape": single(func(s step) *value { return s.in[0].reshape(s.shape()...) }),
	"Expand":  single(func(s step) *value { return s.in[0].expand(s.shape()...) }),
	"Permute": single(func(s step) *value { return s.in[0].permute(s.Order...) }),
	"Concat":  single(func(s step) *value { return concat(s.Range.Axis, s.in...) }),
	"Embed":   single(embed),
	"Gather":  single(gather),
	"Slice": single(func(s step) *value {
		r := s.Range
		end := r.Start + max((r.Count-1)*r.Step+1, 0)
		return s.in[0].op("Slice", s.ints(r.Start), s.ints(end), s.ints(r.Axis), s.ints(r.Step))
	}),
	"Split": func(s step) []*value {
		var parts []int
		for _, y := range s.results {
			parts = append(parts, y.Shape()[s.Range.Axis])
		}
		return s.add("Split", len(parts), []*value{s.in[0], s.ints(parts...)}, intAttribute("axis", s.Range.Axis))
	},
	"Scatter": single(func(s step) *value {
		return scatter(s.in[0].wide(), s.Spec.(kernel.Scatter).Dim, s.in[1], s.in[2].wide(), "add").cast(s.in[0].dtype)
	}),
	"Winners": single(func(s step) *value {
		return scatter(s.in[1].number(-1).expand(s.shape()...), s.Range.Axis, s.in[1], s.in[2], "max")
	}),
}

func scatter(base *value, axis int, indices, source *value, reduction string) *value {
	return base.op("ScatterElements", indices, source).with(intAttribute("axis", axis), wire.String("reduction", reduction))
}

// pad adds margins to one axis. Negative ones cut.
func (x *value) pad(mode string, m ops.Margin) *value {
	return x.wide().op("Pad", x.graph.ints(m.Before, m.After), nil, x.graph.ints(m.Axis)).with(wire.String("mode", mode)).cast(x.dtype)
}

func embed(s step) *value {
	x, r := s.in[0], s.Range
	if r.Step > 1 { // each slice is followed by its gap
		x = x.unsqueeze(r.Axis+1).pad("constant", ops.Margin{Axis: r.Axis + 1, After: r.Step - 1})
		x = x.reshape(ops.WithSize(s.shape(), r.Axis, r.Count*r.Step)...)
	}
	return x.pad("constant", ops.Margin{Axis: r.Axis, Before: r.Start, After: s.shape()[r.Axis] - r.Start - r.Count*r.Step})
}

// gather picks whole slices if the indices are a vector that was spread over the other axes.
func gather(s step) *value {
	axis, x, indices := s.Spec.(kernel.Gather).Dim, s.in[0], s.in[1]
	count := indices.shape[axis]
	vector := indices.expanded
	if vector != nil && slices.Equal(vector.shape, ops.WithSize(slices.Repeat([]int{1}, len(x.shape)), axis, count)) {
		return x.gather(axis, vector.reshape(-1))
	}
	return x.op("GatherElements", indices).with(intAttribute("axis", axis))
}
