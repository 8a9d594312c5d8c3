package conformance

func init() {
	for name, f := range map[string]func(T, ...int) T{
		"sum": T.Sum, "mean": T.Mean, "amax": T.Max, "amin": T.Min, "var": T.Var, "std": T.Std,
		"linalg.vector_norm": T.Norm, "logsumexp": T.LogSumExp,
	} {
		Of(name, "torch."+name+"(x, dim=(0, 1))", func(x T) T { return f(x) }, Reals(2, 3))
		Of(name+"/inner", "torch."+name+"(x, dim=-1)", func(x T) T { return f(x, -1) }, Reals(2, 3))
		Of(name+"/outer", "torch."+name+"(x, dim=(0, 2), keepdim=True)", func(x T) T { return x.KeepDims(f, 0, 2) }, Reals(2, 2, 2))
		Of(name+"/no_rows", "torch."+name+"(x, dim=1)", func(x T) T { return f(x, 1) }, Reals(0, 3))
		if name != "var" && name != "std" {
			Of(name+"/rank0", "torch."+name+"(x, dim=0)", func(x T) T { return f(x, 0) }, Reals())
		}
	}
	Of("sum/empty", "x.sum(1)", func(x T) T { return x.Sum(1) }, Reals(2, 0))
	Of("prod", "x.prod()", func(x T) T { return x.Prod() }, Reals(2, 3))
	Of("prod/outer", "x.prod(0)", func(x T) T { return x.Prod(0) }, Reals(3, 2))
	Of("prod/empty", "x.prod(1)", func(x T) T { return x.Prod(1) }, Reals(2, 0))
	Of("any", "(x > 1).any(1)", func(x T) T { return x.GtScalar(1).Any(1) }, Reals(6, 2))
	Of("all", "(x > -1).all(0)", func(x T) T { return x.GtScalar(-1).All(0) }, Reals(2, 6))

	for name, f := range map[string]func(T, int) T{
		"softmax": T.Softmax, "log_softmax": T.LogSoftmax, "cumsum": T.CumSum, "cumprod": T.CumProd, "argmax": T.ArgMax, "argmin": T.ArgMin,
	} {
		Of(name, "x."+name+"(-1)", func(x T) T { return f(x, -1) }, Reals(2, 5))
		Of(name+"/outer", "x."+name+"(0)", func(x T) T { return f(x, 0) }, Reals(3, 2))
		Of(name+"/rank0", "x."+name+"(0)", func(x T) T { return f(x, 0) }, Reals())
		Of(name+"/no_rows", "x."+name+"(1)", func(x T) T { return f(x, 1) }, Reals(0, 2))
	}
}
