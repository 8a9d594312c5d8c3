package operators

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/internal/scalar"
	"github.com/adjoint-go/adjoint/special"
	"github.com/adjoint-go/adjoint/tensor"
)

var elementwise = table{
	"Abs": unary(T.Abs), "Neg": unary(T.Neg), "Sign": unary(T.Sign), "Reciprocal": unary(T.Reciprocal), "Sqrt": unary(T.Sqrt),
	"Ceil": unary(T.Ceil), "Floor": unary(T.Floor), "Round": unary(T.Round),
	"Exp": unary(T.Exp), "Log": unary(T.Log), "Erf": unary(special.Erf),
	"Sin": unary(T.Sin), "Cos": unary(T.Cos), "Tan": unary(T.Tan), "Asin": unary(T.Asin), "Acos": unary(T.Acos), "Atan": unary(T.Atan),
	"Sinh": unary(T.Sinh), "Cosh": unary(T.Cosh), "Tanh": unary(T.Tanh), "Asinh": unary(T.Asinh), "Acosh": unary(T.Acosh), "Atanh": unary(T.Atanh),

	"Add": binary(T.Add), "Sub": binary(T.Sub), "Mul": binary(T.Mul), "Div": binary(divide), "Pow": {"x y=", plain(power)},
	"Max": folding(T.Maximum), "Min": folding(T.Minimum), "Sum": folding(T.Add),
	"Mean": {"x*", plain(func(in []T) T { return fold(T.Add, in).DivScalar(float64(len(in))) })},
	"Mod": {"a b", func(n *Node) Func {
		remainder := pick(n.Flag("fmod", 0), T.Fmod, T.Mod)
		return one(func(in []T) T { return remainder(in[0], in[1]) })
	}},
	"Clip": {"x min?= max?=", plain(clip)},

	"Equal": binary(T.Eq), "Less": binary(T.Lt), "LessOrEqual": binary(T.Le), "Greater": binary(T.Gt), "GreaterOrEqual": binary(T.Ge),
	"And": binary(T.And), "Or": binary(T.Or), "Xor": binary(T.Xor), "Not": unary(T.Not), "IsNaN": unary(T.IsNaN),
	"IsInf": {"x", func(n *Node) Func {
		above, below := n.Flag("detect_positive", 1), n.Flag("detect_negative", 1)
		return one(func(in []T) T { // NaN equals nothing
			return in[0].EqScalar(pick(above, math.Inf(1), math.NaN())).Or(in[0].EqScalar(pick(below, math.Inf(-1), math.NaN())))
		})
	}},
	"Where": {"condition x y", plain(func(in []T) T { return tensor.Where(in[0], in[1], in[2]) })},

	"Cast": {"x", func(n *Node) Func {
		n.Ignore("saturate", "round_mode") // they concern floats of 8 bits
		n.Require(n.NeededInt("to") != 0, "it casts to no dtype")
		to := n.dtype("to", 0)
		return one(func(in []T) T { return in[0].Cast(to) })
	}},
	"CastLike": {"x like#", func(n *Node) Func {
		n.Ignore("saturate", "round_mode")
		return one(func(in []T) T { return in[0].Cast(in[1].DType()) })
	}},

	"Relu": unary(T.ReLU), "Sigmoid": unary(T.Sigmoid), "Softplus": unary(T.Softplus), "Mish": unary(T.Mish),
	"HardSwish": unary(T.Hardswish), "Softsign": unary(softsign),
	"LeakyRelu": tuned(T.LeakyReLU, 0.01), "Elu": tuned(T.ELU, 1), "ThresholdedRelu": tuned(thresholded, 1),
	"Celu":  tuned(func(x T, alpha float64) T { return x.DivScalar(alpha).ELU(1).MulScalar(alpha) }, 1),
	"Swish": tuned(func(x T, alpha float64) T { return x.Mul(scaled(x, alpha).Sigmoid()) }, 1),
	"PRelu": {"x slope+", plain(func(in []T) T { return in[0].PReLU(in[1]).Cast(in[0].DType()) })},
	"Selu": {"x", func(n *Node) Func {
		alpha, gamma := n.float("alpha", 1.6732632423543772), n.float("gamma", 1.0507009873554805)
		return wide(one(func(in []T) T { return in[0].ELU(alpha).MulScalar(gamma) }))
	}},
	"HardSigmoid": {"x", func(n *Node) Func {
		alpha, beta := n.float("alpha", 0.2), n.float("beta", 0.5)
		return wide(one(func(in []T) T { return hardSigmoid(in[0], alpha, beta) }))
	}},
	"Gelu": {"x", func(n *Node) Func {
		gelu := pick(n.choice("approximate", "none", "tanh") == "tanh", T.GELUTanh, T.GELU)
		return one(func(in []T) T { return gelu(in[0]) })
	}},
	"Shrink": {"x", func(n *Node) Func {
		bias, limit := n.float("bias", 0), n.float("lambd", 0.5)
		return one(func(in []T) T {
			x := in[0].Cast(ops.FloatType(in[0].DType()))
			above := tensor.Where(x.GtScalar(limit), x.SubScalar(bias), filled(x, 0))
			return tensor.Where(x.LtScalar(-limit), x.AddScalar(bias), above).Cast(in[0].DType())
		})
	}},
}

func pick[E any](condition bool, yes, no E) E {
	if condition {
		return yes
	}
	return no
}

func unary(f func(T) T) row {
	return row{"x", plain(func(in []T) T { return f(in[0]) })}
}

func binary(f func(a, b T) T) row {
	return row{"a b", plain(func(in []T) T { return f(in[0], in[1]) })}
}

func folding(f func(a, b T) T) row {
	return row{"x*", plain(func(in []T) T { return fold(f, in) })}
}

func fold(f func(a, b T) T, in []T) T {
	result := in[0]
	for _, x := range in[1:] {
		result = f(result, x)
	}
	return result
}

// tuned is an activation with the attribute alpha.
func tuned(f func(x T, alpha float64) T, otherwise float32) row {
	return row{"x", func(n *Node) Func {
		alpha := n.float("alpha", otherwise)
		return wide(one(func(in []T) T { return f(in[0], alpha) }))
	}}
}

func mapped(f *scalar.Function, a, b T) T { return wrap(ops.Map(f, unwrap(a), unwrap(b))) }

func divide(a, b T) T {
	if a.DType().IsFloat() || b.DType().IsFloat() {
		return a.Div(b)
	}
	return mapped(quotient, a, b)
}

// power has the dtype of its base.
func power(in []T) T {
	x, y := in[0], in[1]
	if v, ok := number(y); ok && x.DType().IsFloat() && y.Rank() <= x.Rank() {
		if v == 2 {
			return x.Square()
		}
		return x.PowScalar(v)
	}
	if !x.DType().IsFloat() && y.DType().IsFloat() {
		y = y.Cast(tensor.Float64)
		return x.Cast(tensor.Float64).Pow(y).Cast(x.DType())
	}
	return x.Pow(y).Cast(x.DType())
}

func clip(in []T) T {
	x, bounds, constant := in[0], [2]float64{math.Inf(-1), math.Inf(1)}, in[0].DType().IsFloat()
	for i, bound := range in[1:] {
		if bound != nil && constant {
			bounds[i], constant = number(bound)
		}
	}
	if constant && bounds[0] <= bounds[1] {
		return x.Clamp(bounds[0], bounds[1])
	}
	if in[1] != nil {
		x = x.Maximum(in[1].Reshape())
	}
	if in[2] != nil {
		x = x.Minimum(in[2].Reshape())
	}
	return x
}

func softsign(x T) T { return x.Div(x.Abs().AddScalar(1)) }

func thresholded(x T, alpha float64) T { return tensor.Where(x.GtScalar(alpha), x, filled(x, 0)) }

func hardSigmoid(x T, alpha, beta float64) T {
	if float32(alpha) == 1.0/6 && beta == 0.5 {
		return x.Hardsigmoid()
	}
	return x.MulScalar(alpha).AddScalar(beta).Clamp(0, 1)
}
