package cpu

import (
	"github.com/adjoint-go/adjoint/internal/backend/cpu/vec"
	"github.com/adjoint-go/adjoint/internal/core/pool"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// specialGrain is the number of elements of a special function that are worth a task.
const specialGrain = 4 << 10

// Most special functions are tuned for float32 alone, which float64 lanes give digits to spare.
func init() {
	tuneUnary("Erf", vectorGrain, vec.Erf, nil)
	tuneGrad("Erf", vectorGrain, vec.ErfGrad, nil)
	tuneUnary("Erfc", specialGrain, vec.Erfc, nil)
	tuneGrad("Erfc", vectorGrain, vec.ErfcGrad, nil)
	tuneUnary("Ndtr", specialGrain, vec.Ndtr, nil)
	tuneGrad("Ndtr", specialGrain, vec.NdtrGrad, nil)
	tune("Erfinv", tuned{grain: vectorGrain, single: valueTiers(vec.CentralErfinv, vec.Erfinv)})
	tuneChain("Erfinv", byFirst, vectorGrain, slopeTiers(vec.CentralErfinvGrad, vec.ErfinvGrad), nil)
	tune("Logit", tuned{grain: vectorGrain, single: valueTiers(vec.Logit[float32]), double: valueTiers(vec.Logit[float64])})
	tuneGrad("Logit", memoryGrain, vec.LogitGrad, vec.LogitGrad)
	tuneBinary("Xlogy", specialGrain, vec.Xlogy, vec.Xlogy)
	tune("LogAddExp", tuned{grain: specialGrain, single: tiers(scalar.Order{}, partialOfTwo(vec.LogAddExp))})
	swapped := func(dst, grad, x, y []float32) bool { return vec.LogAddExpGrad(dst, grad, y, x) }
	tuneChain("LogAddExp", byFirst, specialGrain, tiers(byFirst, vec.LogAddExpGrad), nil)
	tuneChain("LogAddExp", bySecond, specialGrain, tiers(bySecond, swapped), nil)

	tuneUnary("Sinc", vectorGrain, vec.Sinc, nil)
	tuneChain("Sinc", byFirst, specialGrain, slopeTiers(vec.SincGrad), nil)

	tuneUnary("I0", specialGrain, vec.I0, nil)
	tuneGrad("I0", specialGrain, vec.I0Grad, nil)
	tuneUnary("I1", specialGrain, vec.I1, nil)
	tuneUnary("I0e", specialGrain, vec.I0e, nil)
	tuneUnary("I1e", specialGrain, vec.I1e, nil)

	tune("Lgamma", tuned{grain: specialGrain, single: valueTiers(vec.Lgamma, vec.ReflectedLgamma)})
	tuneChain("Lgamma", byFirst, specialGrain, slopeTiers(vec.LgammaGrad, vec.ReflectedLgammaGrad), nil)
	digamma, digammaGrad := valueTiers(vec.Digamma, vec.ReflectedDigamma), slopeTiers(vec.DigammaGrad, vec.ReflectedDigammaGrad)
	tune("Digamma", tuned{grain: specialGrain, single: digamma})
	tuneChain("Digamma", byFirst, specialGrain, digammaGrad, nil)
	tunePolygamma(0, digamma, digammaGrad)
	tunePolygamma(1, valueTiers(vec.Trigamma, vec.ReflectedTrigamma), slopeTiers(vec.TrigammaGrad, vec.ReflectedTrigammaGrad))
	tuneIgamma("Igamma", 0)
	tuneIgamma("Igammac", 1)
}

func tunePolygamma(n float64, value, slope routine[float32]) {
	when := func(params [2]float64) bool { return params[0] == n }
	tune("Polygamma", tuned{when: when, grain: specialGrain, single: value})
	tune("Polygamma", tuned{when: when, order: byFirst, chained: true, grain: specialGrain, single: slope})
}

// tuneIgamma tunes P if upper is 0, and Q if it is 1.
func tuneIgamma(name string, upper float64) {
	value := func(dst, a, x, _ []float32) bool { return igamma(dst, a, x, upper) }
	slope := func(dst, grad, a, x []float32) bool { return vec.IgammaGrad(dst, grad, a, x, 1-2*upper) }
	tune(name, tuned{grain: tileSize, single: tiers(scalar.Order{}, value)})
	tuneChain(name, bySecond, tileSize, tiers(bySecond, slope), nil)
}

func igamma(dst, a, x []float32, upper float64) bool {
	const (
		together = 64 // elements that wait for the slowest among them
		stride   = 8  // terms in one call
		// mostTerms is twice what the largest shape that the kernels serve can need.
		mostTerms = 800
	)
	// The series is the cheaper method, but Q is 1 − P there, which takes more digits and soon cancels.
	threshold, tolerance := 20.0, 0x1p-29
	if upper == 1 {
		threshold, tolerance = 4, 0x1p-39
	}
	room := pool.Slice[float64](len(dst) + 3*together)
	defer pool.Release(room)
	term, above, below, sums := room, room[together:], room[2*together:], room[3*together:]
	for lo := 0; lo < len(dst); lo += together {
		sum, a, x := sums[lo:min(lo+together, len(dst))], a[lo:], x[lo:]
		anyFraction := vec.IgammaStart(sum, term, above, below, a, x, threshold)
		for done, live := 0.0, true; live && done < mostTerms; done += stride {
			live = vec.IgammaSeries(sum, term, a, x, done, tolerance)
		}
		for done, live := 0.0, anyFraction; live && done < mostTerms; done += stride {
			live = vec.IgammaFraction(sum, above, below, a, x, done)
		}
	}
	return vec.IgammaFinish(dst, sums, a, x, threshold, upper)
}
