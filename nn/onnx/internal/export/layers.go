package export

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/nn/onnx/internal/wire"
)

// layerRules are those of the primitives that layers are made of.
var layerRules = map[string]rule{
	"MatMul": single(func(s step) *value { return product(s.in, s.Transpose) }),
	"DecodedMatMul": single(func(s step) *value {
		return product(s.in, [2]bool{false, s.Spec.(kernel.DecodedMatMul).Transposed})
	}),
	"Dequantize": single(func(s step) *value {
		if len(s.in) > 1 {
			return s.in[0].gather(0, s.in[1])
		}
		return s.in[0]
	}),
	"IntegerMatMul": single(func(s step) *value { return s.in[0].wide().minus(s.in[2]).op("MatMul", s.in[1].wide().minus(s.in[3])) }),
	"Conv": single(func(s step) *value {
		return s.in[0].op("Conv", s.in[1:]...).with(geometry(s.Spec.(kernel.Conv).Geometry, s.in[1])...)
	}),
	"ConvInputGrad": single(convTranspose),
	"MaxPool":       maxPool,
	"MaxPoolGrad": single(func(s step) *value {
		planes := func(x *value) *value { return x.reshape(x.shape[0], x.shape[1], x.shape[2]*x.shape[3]) }
		shape := s.shape()
		zeros := s.in[0].number(0).expand(shape[0], shape[1], shape[2]*shape[3])
		return scatter(zeros, 2, planes(s.in[1]), planes(s.in[0]), "add").reshape(shape...)
	}),
	"AvgPool": single(func(s step) *value {
		spec := s.Spec.(kernel.AvgPool)
		return s.in[0].op("AveragePool").with(window(s, spec.Window)...).with(flagAttribute("count_include_pad", spec.CountPadding))
	}),
	"ChannelMoments": channelMoments,
	"BatchNorm":      single(batchNorm),
	"RowNorm":        single(rowNorm),
	"Recurrence":     recurrence,
	"Resample":       single(resampled),
}

// product takes two factors and perhaps a bias.
func product(in []*value, transpose [2]bool) *value {
	rank := len(in[0].shape)
	if rank == 2 && in[0].dtype.IsFloat() {
		y := in[0].op("Gemm", in[1:]...).with(flagAttribute("transA", transpose[0]), flagAttribute("transB", transpose[1]))
		if transpose == [2]bool{false, true} {
			y.linear = in
		}
		return y
	}
	order := make([]int, rank)
	for axis := range order {
		order[axis] = axis
	}
	slices.Reverse(order[rank-2:])
	var factors [2]*value
	for i := range factors {
		if factors[i] = in[i].wide(); transpose[i] {
			factors[i] = factors[i].permute(order...)
		}
	}
	y := factors[0].op("MatMul", factors[1])
	if len(in) > 2 {
		y = y.plus(in[2].wide())
	}
	return y.cast(in[0].dtype)
}

func moves(stride, padding, dilation [2]int) []*wire.Attribute {
	return []*wire.Attribute{
		listAttribute("strides", stride[:]...), listAttribute("dilations", dilation[:]...),
		listAttribute("pads", padding[0], padding[1], padding[0], padding[1]),
	}
}

func geometry(g kernel.Geometry, weight *value) []*wire.Attribute {
	return append(moves(g.Stride, g.Padding, g.Dilation), intAttribute("group", g.Groups), listAttribute("kernel_shape", weight.shape[2:]...))
}

func window(s step, w kernel.Window) []*wire.Attribute {
	if s.Ceil { // before it, a last window could start in the padding
		s.needs(22)
	}
	return append(moves(w.Stride, w.Padding, w.Dilation), listAttribute("kernel_shape", w.Size[:]...), flagAttribute("ceil_mode", s.Ceil))
}

func convTranspose(s step) *value {
	g, x, weight := s.Spec.(kernel.ConvInputGrad).Geometry, s.in[0], s.in[1]
	var extra [2]int
	for i := range extra {
		extra[i] = s.shape()[2+i] - ((x.shape[2+i]-1)*g.Stride[i] - 2*g.Padding[i] + (weight.shape[2+i]-1)*g.Dilation[i] + 1)
	}
	return x.op("ConvTranspose", weight).with(geometry(g, weight)...).with(listAttribute("output_padding", extra[:]...))
}

func maxPool(s step) []*value {
	x, w := s.in[0], s.Spec.(kernel.MaxPool).Window
	if whole := [2]int(x.shape[2:]); len(s.results) == 1 && w == (kernel.Window{Size: whole, Stride: whole, Dilation: [2]int{1, 1}}) {
		return []*value{x.reduce("ReduceMax", true, 2, 3)} // which holds for any size, as adaptive pooling does
	}
	found := s.add("MaxPool", len(s.results), s.in, window(s, w)...)
	if len(found) == 1 {
		return found
	}
	places := found[1].of(raw.Int64).op("Mod", s.ints(x.shape[2]*x.shape[3])) // ONNX counts through all the planes
	return []*value{found[0], places.cast(raw.Int32)}
}

func channelMoments(s step) []*value {
	x := s.in[0].cast(raw.Float64)
	axes := []int{0}
	for axis := 2; axis < len(s.in[0].shape); axis++ {
		axes = append(axes, axis)
	}
	mean := x.reduce("ReduceMean", true, axes...)
	centred := x.minus(mean)
	return []*value{mean.squeeze(axes...), centred.times(centred).reduce("ReduceMean", false, axes...)}
}

func batchNorm(s step) *value {
	spec, x := s.Spec.(kernel.BatchNorm), s.in[0]
	y := x.op("BatchNormalization", s.in[3], s.in[4], s.in[1].cast(x.dtype), s.in[2].cast(x.dtype)).with(wire.Float("epsilon", float32(spec.Epsilon)))
	if len(s.in) > 5 {
		y = y.plus(s.in[5])
	}
	if spec.ReLU {
		y = y.op("Relu")
	}
	return y
}

func rowNorm(s step) *value {
	spec, x := s.Spec.(kernel.RowNorm), s.in[0]
	if spec.Center && x.dtype == raw.Float32 { // the operator finds its moments in no wider type
		return x.op("LayerNormalization", s.in[1:]...).with(wire.Float("epsilon", float32(spec.Epsilon)))
	}
	if spec.Center {
		x = x.minus(x.reduce("ReduceMean", true, 1))
	}
	deviation := x.times(x).reduce("ReduceMean", true, 1).plus(x.number(spec.Epsilon)).op("Sqrt")
	return x.over(deviation).times(s.in[1]).plus(s.in[2])
}
