package operators

import (
	"cmp"

	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

var quantisation = table{
	"QuantizeLinear": {"x scale= zero?", func(n *Node) Func {
		n.Ignore("saturate") // it concerns floats of 8 bits
		spread, dtype, precision := spreader(n), n.dtype("output_dtype", tensor.Uint8), n.dtype("precision", 0)
		return one(func(in []T) T {
			x, scale, zero := in[0], in[1], cmp.Or(in[2], spec(in[0], dtype).Zeros())
			precision := ops.FloatType(cmp.Or(precision, scale.DType()))
			return quantise(x.Cast(precision).Div(spread(scale, x).Cast(precision)), spread(zero, x))
		})
	}},
	"DequantizeLinear": {"x scale= zero?", func(n *Node) Func {
		spread, dtype := spreader(n), n.dtype("output_dtype", 0)
		return one(func(in []T) T {
			return dequantise(in[0], spread(in[1], in[0]), spread(in[2], in[0])).Cast(cmp.Or(dtype, in[1].DType()))
		})
	}},
	"DynamicQuantizeLinear": {"x > 3", func(*Node) Func {
		return func(_ *nn.Pass, in []T) []T {
			x := in[0]
			low, high := extreme(T.Min, 1)(x).MinimumScalar(0), extreme(T.Max, -1)(x).MaximumScalar(0)
			scale := high.Sub(low).DivScalar(255).MaskedFill(high.Eq(low), 1)
			zero := low.Neg().Div(scale).Round().Clamp(0, 255).Cast(tensor.Uint8)
			return []T{quantise(x.Div(scale), zero), scale, zero}
		}
	}},

	"MatMulInteger": {"a b a_zero? b_zero?", plain(func(in []T) T { return integerProduct(in[0], in[1], in[2], in[3]) })},
	"QLinearMatMul": {"a a_scale= a_zero b b_scale= b_zero y_scale= y_zero", plain(func(in []T) T {
		ofRows := in[1].Cast(tensor.Float32)
		if ofRows.Rank() == 1 && ofRows.NumElements() > 1 {
			ofRows = ofRows.Unsqueeze(1)
		}
		return requantise(integerProduct(in[0], in[3], in[2], in[5]), ofRows.Mul(in[4].Cast(tensor.Float32)), in[6], in[7])
	})},
	"ConvInteger": {"x w x_zero? w_zero?", func(n *Node) Func {
		convolve := convolver(n)
		return one(func(in []T) T {
			// Float32 holds every sum exactly if there are few terms.
			x, w := in[0], in[1]
			exact := pick(asMatrix(w, min(w.Rank(), 1)).Dim(1) <= 1<<24/(255*255), tensor.Float32, tensor.Float64)
			return convolve(centred(x, in[2], 1, exact), centred(w, in[3], 0, exact), nil).Round().Cast(tensor.Int32)
		})
	}},
	"QLinearConv": {"x x_scale= x_zero w w_scale= w_zero y_scale= y_zero b?", func(n *Node) Func {
		convolve := convolver(n)
		return one(func(in []T) T {
			sums := convolve(centred(in[0], in[2], 1, tensor.Float32), centred(in[3], in[5], 0, tensor.Float32), centred(in[8], nil, 0, tensor.Float32))
			return requantise(sums, along(in[1].Mul(in[4]), 1, sums.Rank()), in[6], in[7])
		})
	}},
}

// spreader returns what makes a scale or a zero point, which may be nil, broadcast against x.
func spreader(n *Node) func(v, x T) T {
	axis, block := n.Int("axis", 1), n.Int("block_size", 0)
	return func(v, x T) T {
		switch {
		case v == nil:
			return nil
		case v.NumElements() == 1:
			return v.Reshape()
		case block <= 0:
			requireShape("scale", v, x.Dim(axis))
			return along(v, Axis(axis, x.Rank()), x.Rank())
		}
		axis := Axis(axis, x.Rank())
		requireShape("scale", v, ops.WithSize(x.Shape(), axis, (x.Dim(axis)-1)/block+1)...)
		return wrap(ops.Rearrange(op, unwrap(v), axis, x.Dim(axis), func(i int) int { return i / block }))
	}
}

// quantise rounds a count of steps, adds the zero point, and saturates to its dtype.
func quantise(steps, zero T) T {
	Require(zero.DType().IsInteger(), "its zero point must be an integer")
	least, greatest := raw.IntegerRange(zero.DType())
	return steps.Cast(ops.ComputeType(steps.DType())).Round().Add(zero).Clamp(float64(least), float64(greatest)).Cast(zero.DType())
}

func dequantise(x, scale, zero T) T {
	if x = x.Cast(tensor.Float32); zero != nil {
		x = x.Sub(zero)
	}
	return x.Mul(scale.Cast(tensor.Float32))
}

// requantise takes integer sums whose unit is one scale to another scale and a zero point.
func requantise(sums, from, to, zero T) T {
	factor := from.Div(to.Reshape().Cast(tensor.Float32))
	if factor.NumElements() == 1 {
		factor = factor.Reshape()
	}
	return quantise(sums.Cast(tensor.Float32).Mul(factor), zero.Reshape())
}

// centred returns x as floats, less a zero point for all or along an axis. Either may be nil.
func centred(x, zero T, axis int, dtype tensor.DType) T {
	switch {
	case x == nil:
		return nil
	case zero == nil:
		return x.Cast(dtype)
	}
	return x.Cast(dtype).Sub(along(zero, Axis(axis, x.Rank()), x.Rank()))
}

func integerProduct(a, b, aZero, bZero T) T {
	return wrap(ops.IntegerMatMul(unwrap(a), unwrap(b), unwrap(aZero), unwrap(bZero)))
}
