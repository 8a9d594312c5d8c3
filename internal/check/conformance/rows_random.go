package conformance

import "github.com/adjoint-go/adjoint/tensor"

// Two libraries can agree only on draws that are certain. Package tensor tests the distributions.
func init() {
	Of("bernoulli", "x * torch.bernoulli((x > 0).to(x.dtype))", func(x T) T {
		return x.Mul(tensor.Bernoulli(tensor.NewGenerator(1), x.GtScalar(0).Cast(x.DType())))
	}, Reals(2, 3))
	Of("multinomial", "x.gather(1, torch.multinomial(F.one_hot(x.argmax(1), 4).double(), 2, True))", func(x T) T {
		return x.Gather(1, tensor.Multinomial(tensor.NewGenerator(1), x.ArgMax(1).OneHot(4), 2, true))
	}, Reals(3, 4))
	Of("randperm", "x[torch.randperm(5)].sort().values", func(x T) T {
		spec := x.Spec()
		spec.DType, spec.Generator = tensor.Int64, tensor.NewGenerator(1)
		sorted, _ := x.IndexSelect(0, spec.RandPerm(5)).Sort(0)
		return sorted
	}, Reals(5))
}
