package scalar

import "math"

// sloped is a number with its derivative in one direction.
type sloped struct{ value, slope float64 }

func (p sloped) add(q sloped) sloped    { return sloped{p.value + q.value, p.slope + q.slope} }
func (p sloped) shift(c float64) sloped { return sloped{p.value + c, p.slope} }
func (p sloped) scale(c float64) sloped { return sloped{p.value * c, p.slope * c} }

func (p sloped) mul(q sloped) sloped {
	return sloped{p.value * q.value, p.value*q.slope + p.slope*q.value}
}

func (p sloped) reciprocal() sloped {
	r := 1 / p.value
	return sloped{r, -(p.slope * r) * r}
}

// maxFractionTerms bounds every continued fraction. In their ranges they need under 200.
const maxFractionTerms = 1000

// continuedFraction evaluates b₀ + a₁/(b₁ + a₂/(b₂ + …)) and its slope by Steed's algorithm
// (DLMF 3.10.17), which adds up the differences between successive convergents.
type continuedFraction struct{ head, rest, ratio, change sloped }

func newContinuedFraction(b0, a1, b1 sloped) continuedFraction {
	ratio := b1.reciprocal()
	change := a1.mul(ratio)
	return continuedFraction{head: b0.add(change), ratio: ratio, change: change}
}

// extend takes in the next level and reports whether the fraction has converged.
func (f *continuedFraction) extend(a, b sloped) bool {
	lifted := a.mul(f.ratio)
	f.ratio = b.add(lifted).reciprocal()
	f.change = f.change.mul(lifted.mul(f.ratio)).scale(-1)
	f.rest = f.rest.add(f.change)
	return !(math.Abs(f.change.value)+math.Abs(f.change.slope) > 0x1p-58*math.Abs(f.head.value))
}

func (f *continuedFraction) result() sloped { return f.head.add(f.rest) }
