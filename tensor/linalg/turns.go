package linalg

import "github.com/adjoint-go/adjoint/tensor"

// pullback is one backward pass through a decomposition whose vectors were used.
type pullback struct {
	spectrum
	gValues, gBlocks *tensor.Tensor // nil is zero
	lengths          *tensor.Tensor // of the cotangent of each vector
	shifts           *tensor.Tensor // how far rounding the matrix's elements may have moved each value
}

// pullbackOf takes the tall matrix a, its vectors u and v, and the lengths of their cotangents.
func (s spectrum) pullbackOf(a, u, v, lengths, gValues, gBlocks *tensor.Tensor) pullback {
	sensitivities := product(constant(a).Abs(), constant(v).Abs()).Mul(constant(u).Abs()).Sum(-2)
	return pullback{s, gValues, gBlocks, lengths, sensitivities.MulScalar(4 * s.spacing)}
}

func lengthsOf(columns *tensor.Tensor) *tensor.Tensor { return constant(columns).Norm(-2) }

// middle joins the cotangents of the values and of the blocks.
func (p pullback) middle() *tensor.Tensor {
	middle := orZeros(p.gValues, p.values).DiagEmbed()
	if p.gBlocks == nil {
		return middle
	}
	return middle.Add(p.withinGroups(symmetricPart(p.gBlocks)))
}

// uneven marks the pairs of values that the slopes do not treat alike.
func (p pullback) uneven(slopes *tensor.Tensor, sign float64) *tensor.Tensor {
	return pairwise(slopes, sign).Gt(largestOf(slopes).MulScalar(p.negligible))
}

// turns divides each torque, the cotangent of a turn of two vectors towards each other, by the gap
// value[j] + sign·value[i]. It also marks the pairs for which the quotient cannot be known.
func (p pullback) turns(torques *tensor.Tensor, sign float64, tied *tensor.Tensor) (turns, unknown *tensor.Tensor) {
	sizes, gaps, apart := constant(torques).Abs(), pairwise(p.values, sign), tied.Or(p.diagonal).Not()
	slopes, noise := constant(p.middle()).Diagonal(0), pairwise(p.lengths, 1).MulScalar(p.roundoff)

	// Across a small gap, a torque that is only rounding error would become a large wrong turn.
	// It is taken as zero where the function shows no sign of depending on the pair.
	drowned := apart.And(sizes.Lt(noise))
	skipped := drowned.And(gaps.Le(pairwise(p.shifts, 1))).And(p.uneven(slopes, sign).Not())
	unknown = p.dependsOnTies(sizes, sign, tied)
	if p.gValues == nil && p.gBlocks == nil {
		kept := drowned.And(gaps.Le(p.largest.MulScalar(p.narrow))).Not()
		torques = torques.Sub(constant(torques).MaskedFill(kept, 0)) // its derivatives stay
	} else {
		matters := p.blurred(gaps).And(noise.Gt(gaps.Mul(largestOf(slopes))))
		unknown = unknown.Or(drowned.And(matters).And(skipped.Not()))
	}
	if p.gBlocks != nil { // an earlier pass has divided the rounding errors by the gap once already
		shares := gaps.Div(pairwise(p.values.Abs(), 1))
		unknown = unknown.Or(apart.And(shares.Square().LtScalar(p.roundoff)).And(sizes.Mul(shares).Lt(noise)))
	}
	return sylvester(p.blocks, torques, sign, apart.Not().Or(skipped)), unknown
}

// dependsOnTies marks the tied pairs whose turn is not 0. That takes both no torque and even slopes:
// a matrix function has no torque either, but its 0/0 has a limit that the cotangents do not show.
func (p pullback) dependsOnTies(torqueSizes *tensor.Tensor, sign float64, tied *tensor.Tensor) *tensor.Tensor {
	scale := largestOf(p.lengths)
	if p.gBlocks != nil {
		scale = scale.Add(constant(p.gBlocks).Abs().MaxKeep(-2, -1).Mul(p.largest))
	}
	depends := torqueSizes.Gt(scale.MulScalar(p.negligible))
	if p.gValues != nil {
		depends = depends.Or(p.uneven(constant(p.gValues), sign))
	}
	if tracked(p.gValues) && !tracked(p.blocks) {
		// The slopes may be even at this point only, and no later pass through the decomposition would tell.
		depends = depends.Or(p.diagonal.Not())
	}
	return tied.And(depends)
}
