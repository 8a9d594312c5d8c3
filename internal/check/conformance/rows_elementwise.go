package conformance

import "github.com/adjoint-go/adjoint/tensor"

func init() {
	for name, f := range map[string]func(T) T{
		"neg": T.Neg, "abs": T.Abs, "sign": T.Sign, "square": T.Square, "floor": T.Floor, "ceil": T.Ceil, "round": T.Round,
		"trunc": T.Trunc, "exp": T.Exp, "exp2": T.Exp2, "expm1": T.Expm1, "sin": T.Sin, "cos": T.Cos, "atan": T.Atan,
		"sinh": T.Sinh, "cosh": T.Cosh, "tanh": T.Tanh, "asinh": T.Asinh, "sigmoid": T.Sigmoid, "relu": T.ReLU,
	} {
		Unary(name, "torch."+name+"(x)", f, -3, 3)
	}
	for name, f := range map[string]func(T) T{
		"reciprocal": T.Reciprocal, "sqrt": T.Sqrt, "rsqrt": T.Rsqrt, "log": T.Log, "log2": T.Log2, "log10": T.Log10, "log1p": T.Log1p,
	} {
		Unary(name, "torch."+name+"(x)", f, 0.2, 4)
	}
	for name, f := range map[string]func(T) T{"tan": T.Tan, "asin": T.Asin, "acos": T.Acos, "atanh": T.Atanh} {
		Unary(name, "torch."+name+"(x)", f, -0.9, 0.9)
	}
	for name, f := range map[string]func(T) T{"gelu": T.GELU, "silu": T.SiLU, "softplus": T.Softplus, "mish": T.Mish} {
		Unary(name, "F."+name+"(x)", f, -4, 4)
	}
	Unary("hardsigmoid", "F.relu6(x + 3) / 6", T.Hardsigmoid, -5, 5) // F.hardsigmoid's slope has only float32's digits
	Unary("hardswish", "F.hardswish(x)", T.Hardswish, -5, 5)
	Add("prelu", "F.prelu(x, y)", func(x ...T) T { return x[0].PReLU(x[1]) }, Reals(3, 2), Reals(2))
	Add("lerp", "x.lerp(y, z)", func(x ...T) T { return x[0].Lerp(x[1], x[2]) }, Reals(2, 1), Reals(3), Between(-0.5, 1.5, 2, 3))
	Add("lerp_scalar", "x.lerp(y, 0.25) * x.lerp(y, 0.75)", func(x ...T) T {
		return x[0].LerpScalar(x[1], 0.25).Mul(x[0].LerpScalar(x[1], 0.75))
	}, Reals(2, 1), Reals(3))
	Of("normalize", "F.normalize(x, dim=0)", func(x T) T { return x.Normalize(0) }, Reals(3, 2))
	Add("cosine_similarity", "F.cosine_similarity(x, y, 2)", func(x ...T) T { return x[0].CosineSimilarity(x[1], 2) }, Reals(2, 1, 3), Reals(2, 3))
	Unary("acosh", "x.acosh()", T.Acosh, 1.1, 4)
	Unary("gelu_tanh", "F.gelu(x, approximate='tanh')", T.GELUTanh, -4, 4)
	Unary("elu", "F.elu(x, 0.7)", func(x T) T { return x.ELU(0.7) }, -3, 3)
	Unary("leaky_relu", "F.leaky_relu(x, 0.1)", func(x T) T { return x.LeakyReLU(0.1) }, -3, 3)
	Unary("clamp", "x.clamp(-1, 1)", func(x T) T { return x.Clamp(-1, 1) }, -2, 2)
	Unary("scalars", "((x + 3) * 0.5 - 0.25).pow(1.5) / 7", func(x T) T {
		return x.AddScalar(3).MulScalar(0.5).SubScalar(0.25).PowScalar(1.5).DivScalar(7)
	}, -2, 2)
	Unary("scalar_limits", "x.clamp(-1, 1) + x % 0.75", func(x T) T { return x.MaximumScalar(-1).MinimumScalar(1).Add(x.ModScalar(0.75)) }, -2, 2)
	Unary("classify", "x.isfinite() & ~x.isinf() & ~x.isnan()", func(x T) T { return x.IsFinite().And(x.IsInf().Or(x.IsNaN()).Not()) }, -2, 2)

	reals, positive := [2]float64{-2, 2}, [2]float64{0.5, 3}
	for name, f := range map[string]func(T, T) T{
		"add": T.Add, "sub": T.Sub, "mul": T.Mul, "maximum": T.Maximum, "minimum": T.Minimum, "atan2": T.Atan2, "hypot": T.Hypot,
		"eq": T.Eq, "ne": T.Ne, "lt": T.Lt, "le": T.Le, "gt": T.Gt, "ge": T.Ge,
	} {
		Binary(name, "torch."+name+"(x, y)", f, reals, reals)
	}
	for name, f := range map[string]func(T, T) T{"div": T.Div, "remainder": T.Mod, "fmod": T.Fmod} {
		Binary(name, "torch."+name+"(x, y)", f, reals, positive)
	}
	Binary("pow", "x ** y", T.Pow, positive, reals)
	for name, f := range map[string]func(T, T) T{"and": T.And, "or": T.Or, "xor": T.Xor} {
		Add(name, "torch.logical_"+name+"(x > 0, y)", func(x ...T) T { return f(x[0].GtScalar(0), x[1]) }, Reals(3, 4), Mask(4))
	}
	Add("where", "torch.where(x, y, z)", func(x ...T) T { return tensor.Where(x[0], x[1], x[2]) }, Mask(2, 3), Reals(3), Reals(2, 1))
	Add("masked_fill", "x.masked_fill(y, 1)", func(x ...T) T { return x[0].MaskedFill(x[1], 1) }, Reals(2, 3), Mask(3))
}
