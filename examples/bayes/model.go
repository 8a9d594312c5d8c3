package main

import (
	"math"

	"github.com/adjoint-go/adjoint/special/dist"
	"github.com/adjoint-go/adjoint/tensor"
)

// Eight schools each measured what coaching adds to a test score. The data are from Rubin, "Estimation
// in parallel randomized experiments", Journal of Educational Statistics 6 (1981).
var (
	measured       = []float64{28, 8, -3, 7, -1, 1, 18, 12}
	standardErrors = []float64{15, 10, 16, 11, 9, 11, 10, 18}
)

// The true effects scatter around mu with the deviation tau. The sampler moves in mu, ln tau and each
// school's standard score, because in the effects themselves a small tau makes a funnel too narrow to enter.
const unknowns = 2 + 8

var (
	zero       = tensor.Scalar(0.0)
	muPrior    = dist.Normal(zero, tensor.Scalar(5.0))
	tauPrior   = dist.Cauchy(zero, tensor.Scalar(5.0))
	scorePrior = dist.Normal(zero, tensor.Scalar(1.0))
	noise      = dist.Normal(zero, tensor.FromSlice(standardErrors))
)

// logPosterior is the log density of the unknowns, up to a constant.
func logPosterior(x *tensor.Tensor) *tensor.Tensor {
	mu, logTau, scores := x.Select(0, 0), x.Select(0, 1), x.Narrow(0, 2, len(measured))
	tau := logTau.Exp()
	effects := scores.Mul(tau).Add(mu)
	schools := scorePrior.LogProb(scores).Add(noise.LogProb(tensor.FromSlice(measured).Sub(effects)))
	// The last term turns a density of tau into one of its logarithm.
	return schools.Sum().Add(muPrior.LogProb(mu)).Add(tauPrior.LogProb(tau)).Add(logTau)
}

// names goes with reported.
func names() []string {
	list := []string{"mu", "tau"}
	for i := range measured {
		list = append(list, "school "+string(rune('A'+i)))
	}
	return list
}

// reported turns the unknowns into mu, tau and the effects.
func reported(x []float64) []float64 {
	mu, tau := x[0], math.Exp(x[1])
	list := []float64{mu, tau}
	for _, score := range x[2:] {
		list = append(list, mu+tau*score)
	}
	return list
}
