package conformance

import "github.com/adjoint-go/adjoint/special"

func init() {
	for name, f := range map[string]func(T) T{
		"erf": special.Erf, "erfc": special.Erfc, "erfcx": special.Erfcx, "ndtr": special.Ndtr, "log_ndtr": special.LogNdtr,
		"i0": special.I0, "i0e": special.I0e, "i1": special.I1, "i1e": special.I1e, "sinc": special.Sinc,
	} {
		Unary(name, "torch.special."+name+"(x)", f, -2, 3)
	}
	for name, f := range map[string]func(T) T{"ndtri": special.Ndtri, "logit": special.Logit, "entr": special.Entr} {
		Unary(name, "torch.special."+name+"(x)", f, 0.05, 0.95)
	}
	Unary("erfinv", "x.erfinv()", special.Erfinv, -0.9, 0.9)
	Unary("logit_eps", "x.logit(0.25)", func(x T) T { return special.LogitEps(x, 0.25) }, -0.1, 1.1)
	Unary("log_sigmoid", "F.logsigmoid(x)", special.LogSigmoid, -4, 4)
	Unary("lgamma", "x.lgamma()", special.Lgamma, 0.3, 5)
	// PyTorch's trigamma has only nine digits, so the slope of digamma comes from the zeta function.
	Unary("digamma", "x.detach().digamma() + (x - x.detach()) * torch.special.zeta(2, x.detach())", special.Digamma, 0.3, 5)
	Unary("polygamma", "x.polygamma(2)", func(x T) T { return special.Polygamma(2, x) }, 0.8, 5)
	Unary("mvlgamma", "x.mvlgamma(3)", func(x T) T { return special.Mvlgamma(x, 3) }, 1.3, 5)
	Unary("xlogy_scalars", "torch.xlogy(x, 2.5) + torch.xlogy(0.5, x) + torch.special.xlog1py(x, 3) + torch.special.xlog1py(2, x)", func(x T) T {
		return special.XlogyScalar(x, 2.5).Add(special.ScalarXlogy(0.5, x)).Add(special.Xlog1pyScalar(x, 3)).Add(special.ScalarXlog1py(2, x))
	}, 0.5, 3)

	reals, positive := [2]float64{-2, 2}, [2]float64{0.5, 3}
	Binary("logaddexp", "torch.logaddexp(x, y)", special.LogAddExp, reals, reals)
	Binary("xlogy", "torch.xlogy(x, y)", special.Xlogy, reals, positive)
	Binary("xlog1py", "torch.special.xlog1py(x, y)", special.Xlog1py, reals, positive)
	Binary("lbeta", "x.lgamma() + y.lgamma() - (x + y).lgamma()", special.Lbeta, positive, positive)

	// PyTorch lacks these or a gradient of theirs. Package special's tests compare them with mpmath.
	Binary("zeta", "", special.Zeta, [2]float64{1.5, 4}, [2]float64{0.8, 3})
	Binary("igamma", "", special.Igamma, positive, positive)
	Binary("igammac", "", special.Igammac, positive, positive)
	Binary("igammainv", "", special.Igammainv, positive, [2]float64{0.1, 0.9})
	Binary("igammacinv", "", special.Igammacinv, positive, [2]float64{0.1, 0.9})
	Add("betaincinv", "", func(x ...T) T { return special.Betaincinv(x[0], x[1], x[2]) },
		Between(0.5, 3, 2, 1), Between(0.5, 3), Between(0.1, 0.9, 2))
	Add("betainc", "", func(x ...T) T { return special.Betainc(x[0], x[1], x[2]) },
		Between(0.5, 3, 2, 1), Between(0.5, 3), Between(0.1, 0.9, 2))
}
