package scalar

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/scalar/dd"
	"github.com/adjoint-go/adjoint/internal/scalar/taylor"
)

// The incomplete gamma and beta functions are tails of a density. In the variable v, which is ln t
// or logit t measured from the end of the tail, both densities are smooth and log-concave, so
// Gauss's rule integrates them to full precision with a few panels, however large the shapes.
// A derivative in a shape only weights the integrand by powers of ln t or ln(1 − t).

// tailDensity is such a density, relative to its value at v = 0.
type tailDensity interface {
	// at returns the logarithm of the density, and how much ln t and ln(1 − t) have changed.
	at(v float64) (logDensity float64, logChange [2]float64)
	// reach returns the widest panel from v that the curvature and the singularities allow.
	reach(v float64) float64
}

// panelReach is a tailDensity's reach, given the curvature of its logarithm and the distance to the
// region where that is not yet a straight line.
func panelReach(curvature, distance float64) float64 {
	return min(3.5/math.Sqrt(curvature), max(1.5, distance/2))
}

// integrateTail calls visit at each node between v = 0 and infinity in the direction ±1.
// The order is the highest power of the logarithms that visit will form.
func integrateTail[D tailDensity](density D, direction float64, order int, visit func(weight float64, logChange [2]float64)) {
	const (
		// A 16-point rule is exact to rounding while the logarithm falls by no more than this.
		maxFall = 16
		// Panels grow by half at least until the density decays, which is within 10^33.
		maxPanels = 400
	)
	refinement := 1 + order/6
	var start, height float64
	for range maxPanels * refinement {
		width := density.reach(start) / float64(refinement)
		end, _ := density.at(start + direction*width)
		if fall := (height - end) * float64(refinement); fall > maxFall {
			width *= maxFall / fall
			end, _ = density.at(start + direction*width)
		}
		for i, node := range legendreNodes {
			logDensity, logChange := density.at(start + direction*width*node)
			visit(width*legendreWeights[i]*math.Exp(logDensity), logChange)
		}
		start, height = start+direction*width, end
		if !(height > -float64(39+4*order)) {
			return
		}
	}
}

// expCurvature returns eᶻ − 1 − z for |z| ≤ 1.
func expCurvature(z float64) float64 { return z * z * gammaPolynomial(z, expCurvatureSeries[:]) }

// negligibleFront reports whether a density's logarithm is so low that the tail beyond it, and its
// derivatives up to an order, all underflow.
func negligibleFront(logFront dd.Float, order int) bool {
	return logFront.Hi < -800*float64(1+order)
}

// shapeStep describes how a density changes as one shape grows by unit·h.
type shapeStep struct {
	order int
	// unit is the scale on which the density changes, so that Taylor coefficients stay in range.
	unit float64
	// score is the slope in h of the density's logarithm at the end of the tail.
	score float64
	// factor is a small shape s whose 1/Γ(s) is written s/Γ(1 + s), or else zero. The score and the
	// normalizer then leave out s, whose logarithm has huge derivatives that would only cancel.
	factor float64
}

// tailMass returns the tail in a direction, where front is the density at its end.
func tailMass[D tailDensity](density D, direction float64, front extended) float64 {
	var mass float64
	integrateTail(density, direction, 0, func(weight float64, _ [2]float64) { mass += weight })
	return front.times(mass).float()
}

// tailSlope returns the derivative of a tail in one of the two shapes.
func tailSlope[D tailDensity](density D, direction float64, front extended, shape int, step shapeStep) extended {
	var mass, moment float64
	integrateTail(density, direction, 1, func(weight float64, logChange [2]float64) {
		mass += weight
		moment += weight * (step.score + step.unit*logChange[shape])
	})
	slope := extend(moment).over(step.unit)
	if step.factor != 0 {
		slope = slope.add(extend(mass).over(step.factor))
	}
	return slope.mul(front)
}

// shapeExpansion expands a density in both shapes at once. The gamma density has order zero in the second.
type shapeExpansion struct {
	steps [2]shapeStep
	// normalizer is the series of 1/Γ(a) or 1/B(a, b), less the linear terms of its logarithm.
	normalizer taylor.Plane
}

// tailDerivative returns the derivative of a tail to the orders of the expansion.
func tailDerivative[D tailDensity](density D, direction float64, front extended, e shapeExpansion) extended {
	first, second := e.steps[0], e.steps[1]
	moments := taylor.NewPlane(first.order, second.order)
	integrateTail(density, direction, first.order+second.order, func(weight float64, logChange [2]float64) {
		alongFirst, alongSecond := first.score+first.unit*logChange[0], second.score+second.unit*logChange[1]
		for i, row := range moments {
			term := weight
			for j := range row {
				row[j] += term
				term *= alongSecond / float64(j+1)
			}
			weight *= alongFirst / float64(i+1)
		}
	})
	return e.derivative(moments).mul(front)
}

// derivative returns the wanted derivative of series × normalizer × the relative change of the factor.
func (e shapeExpansion) derivative(series taylor.Plane) extended {
	m, n := e.steps[0].order, e.steps[1].order
	sum := extend(series.ProductAt(e.normalizer, m, n))
	for shape, step := range e.steps {
		if step.factor != 0 {
			lower := series.ProductAt(e.normalizer, m-1+shape, n-shape)
			sum = sum.add(extend(lower).times(step.unit).over(step.factor))
		}
	}
	return sum.toDerivative(m, e.steps[0].unit).toDerivative(n, e.steps[1].unit)
}

// lgammaCoefficient returns the coefficient of gⁱhʲ in ln Γ(z + firstUnit·g + secondUnit·h), for
// i + j ≥ 2, where zetaValue is ζ(i + j, z) (DLMF 25.11.12).
func lgammaCoefficient(zetaValue extended, i, j int, firstUnit, secondUnit float64) float64 {
	c := zetaValue.over(float64(i + j)).alternate(i + j)
	for range i {
		c = c.times(firstUnit)
	}
	for k := 1; k <= j; k++ {
		c = c.times(secondUnit).times(float64(i+k) / float64(k))
	}
	return c.float()
}
