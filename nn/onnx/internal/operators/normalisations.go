package operators

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

var normalisations = table{
	"BatchNormalization": {"x scale+ bias+ mean~ variance~ > 3", batchNorm},
	"LayerNormalization": {"x scale+ bias?+ > 3", func(n *Node) Func { return rowNorm(n, true) }},
	"RMSNormalization":   {"x scale+", func(n *Node) Func { return rowNorm(n, false) }},
	"InstanceNormalization": {"x scale+ bias+", func(n *Node) Func {
		epsilon := n.float("epsilon", 1e-5)
		return one(func(in []T) T { return groupNorm(in[0], in[1], in[2], in[0].Dim(1), epsilon) })
	}},
	"GroupNormalization": {"x scale+ bias+", func(n *Node) Func {
		n.Ignore("stash_type")
		groups, epsilon, perGroup := n.count("num_groups", 0), n.float("epsilon", 1e-5), n.Opset < 21
		return one(func(in []T) T {
			scale, bias, each := in[1], in[2], in[0].Dim(1)/groups
			if perGroup && scale.NumElements() == groups {
				scale, bias = scale.RepeatInterleave(each, 0), bias.RepeatInterleave(each, 0)
			}
			return groupNorm(in[0], scale, bias, groups, epsilon)
		})
	}},
	"MeanVarianceNormalization": {"x", func(n *Node) Func {
		axes := n.Ints("axes")
		if axes == nil {
			axes = []int{0, 2, 3}
		}
		return wide(one(func(in []T) T {
			centred := in[0].Sub(in[0].MeanKeep(axes...))
			return centred.Div(centred.Square().MeanKeep(axes...).Sqrt().AddScalar(1e-9))
		}))
	}},
	"LpNormalization": {"x", func(n *Node) Func {
		axis, p := n.Int("axis", -1), n.Int("p", 2)
		n.Require(p == 1 || p == 2, "p must be 1 or 2")
		return wide(one(func(in []T) T {
			norm := in[0].Abs().KeepDims(pick(p == 1, T.Sum, T.Norm), axis)
			return in[0].Div(norm.MaskedFill(norm.EqScalar(0), 1))
		}))
	}},
	"LRN": {"x", func(n *Node) Func {
		size, alpha, beta, bias := n.count("size", 0), n.float("alpha", 1e-4), n.float("beta", 0.75), n.float("bias", 1)
		return wide(one(func(in []T) T {
			x, channels := in[0], in[0].Dim(1)
			across := sweep{size: channels, taps: size, stride: 1, dilation: 1, before: (size - 1) / 2, places: channels}
			means := windowSums(x.Square().Unsqueeze(0), []sweep{across}, func(sweep, int) int { return size }).Squeeze(0)
			return x.Mul(means.MulScalar(alpha).AddScalar(bias).PowScalar(-beta))
		}))
	}},
}

func batchNorm(n *Node) Func {
	epsilon, momentum, training := n.float("epsilon", 1e-5), n.float("momentum", 0.9), n.Flag("training_mode", 0)
	if !n.Flag("spatial", 1) {
		n.Refuse("spatial 0 of BatchNormalization")
	}
	if training {
		n.bound.Updates = []int{3, 4}
	} else if n.wanted() > 1 {
		n.Refuse("the outputs for training of BatchNormalization before opset 14")
	}
	return func(_ *nn.Pass, in []T) []T {
		x := in[0]
		if x.Rank() == 1 {
			x = x.Unsqueeze(1)
		}
		for i, name := range []string{"scale", "bias", "mean", "variance"} {
			requireShape(name, in[1+i], x.Dim(1))
		}
		norm := ops.BatchNorm{Epsilon: epsilon, Weight: unwrap(in[1]), Bias: unwrap(in[2])}
		if !training || x.NumElements() == 0 {
			norm.Mean, norm.Variance = unwrap(in[3]).Constant(), unwrap(in[4]).Constant()
		}
		y, mean, variance := norm.Apply(unwrap(x))
		out := []T{wrap(y).Reshape(in[0].Shape()...)}
		if training {
			out = append(out, wrap(mean).Cast(in[3].DType()).LerpScalar(in[3], momentum), wrap(variance).Cast(in[4].DType()).LerpScalar(in[4], momentum))
		}
		if dtype := x.DType(); dtype.Size() == 2 { // its weights may be wider
			out[0] = out[0].Cast(dtype)
		}
		return out
	}
}

func rowNorm(n *Node, centre bool) Func {
	axis, epsilon, stash, withStatistics := n.Int("axis", -1), n.float("epsilon", 1e-5), n.dtype("stash_type", tensor.Float32), n.wanted() > 1
	return func(_ *nn.Pass, in []T) []T {
		x, axis := in[0], Axis(axis, in[0].Rank())
		scale, bias, shape, spec := in[1], T(nil), x.Shape()[axis:], kernel.RowNorm{Center: centre, Epsilon: epsilon}
		if centre {
			bias = in[2]
		}
		var y T
		if slices.Equal(scale.Shape(), shape) && (bias == nil || slices.Equal(bias.Shape(), shape)) {
			y = wrap(ops.RowNorm(unwrap(x), shape, unwrap(scale), unwrap(bias), spec))
		} else {
			y = plus(wrap(ops.RowNorm(unwrap(x), shape, nil, nil, spec)).Mul(scale), bias)
		}
		if !withStatistics {
			return []T{y}
		}
		x, axes := x.Cast(ops.ComputeType(x.DType())), span(axis, x.Rank())
		mean := x.MeanKeep(axes...)
		return []T{y, mean.Cast(stash), x.Sub(mean).Square().MeanKeep(axes...).AddScalar(epsilon).Rsqrt().Cast(stash)}
	}
}

func groupNorm(x, scale, bias T, groups int, epsilon float64) T {
	Require(groups > 0 && x.Dim(1)%groups == 0, "%d groups do not divide %d channels", groups, x.Dim(1))
	requireShape("scale", scale, x.Dim(1))
	requireShape("bias", bias, x.Dim(1))
	return wrap(ops.GroupNorm("GroupNorm", unwrap(x), unwrap(scale), unwrap(bias), kernel.GroupNorm{Groups: groups, Epsilon: epsilon}))
}
