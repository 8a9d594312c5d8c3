package conformance

import "github.com/adjoint-go/adjoint/special/dist"

// Package dist's own tests compare the rest with mpmath and SciPy.
func init() {
	const d = "torch.distributions."
	shapes, other, unit := Between(0.8, 3, 2, 1), Between(0.8, 3, 3), Between(0.2, 0.8, 3)
	Add("gamma_log_prob", d+"Gamma(x, y).log_prob(z)", func(x ...T) T { return dist.Gamma(x[0], x[1]).LogProb(x[2]) }, shapes, other, unit)
	Add("beta_log_prob", d+"Beta(x, y).log_prob(z)", func(x ...T) T { return dist.Beta(x[0], x[1]).LogProb(x[2]) }, shapes, other, unit)
	Add("student_log_prob", d+"StudentT(x, 0, y).log_prob(z)", func(x ...T) T {
		return dist.StudentT(x[0], x[0].Spec().Zeros(), x[1]).LogProb(x[2])
	}, shapes, other, unit)
	Add("negative_binomial_log_prob", d+"NegativeBinomial(x, y).log_prob(z.double())", func(x ...T) T {
		return dist.NegativeBinomial(x[0], x[1]).LogProb(x[2])
	}, shapes, unit, Indices(5, 3))
	Add("poisson_kl", d+"kl_divergence("+d+"Poisson(x), "+d+"Poisson(y))", func(x ...T) T {
		return dist.KL(dist.Poisson(x[0]), dist.Poisson(x[1]))
	}, shapes, other)
}
