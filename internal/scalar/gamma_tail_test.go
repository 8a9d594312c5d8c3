package scalar

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/adjoint-go/adjoint/internal/check/accuracy"
)

// Quadrature shares only the density with the series and continued fractions, so each checks the
// other on far more points than a fixture holds.
func TestQuadratureAgreesWithSeriesAndFractions(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	rounds := 2000
	if testing.Short() {
		rounds = 200
	}
	check := func(want, got float64, name string, args ...float64) {
		assert.LessOrEqual(t, accuracy.Point{Want: want}.ULP(got), 64.0, "%s at %v", name, args)
	}
	for range rounds {
		a, b := math.Exp(1+3*random.NormFloat64()), math.Exp(1+3*random.NormFloat64())
		x := math.Abs(a + 2*random.NormFloat64()*math.Sqrt(a+1))
		g := newGammaPoint(a, x)
		check(tailMass(g, g.direction(), g.front()), igamma(a, x, g.upperIsSmaller()), "gamma tail", a, x)
		check(-g.direction()*tailSlope(g, g.direction(), g.front(), 0, g.step(1)).float(), igammaDerivative(1, 0, a, x), "its slope", a, x)

		x = 1 / (1 + b/a*math.Exp(2*random.NormFloat64()*min(3, math.Sqrt(1/a+1/b))))
		p := newBetaPoint(a, b, x)
		value := betainc(Order{}, a, b, x)
		inA, inB := p.integrate(1, 0), p.integrate(0, 1)
		if value > 0.5 {
			inA, inB = p.mirror().integrate(0, 1).neg(), p.mirror().integrate(1, 0).neg()
			check(1-p.mirror().integrate(0, 0).float(), value, "beta tail", a, b, x)
		} else {
			check(p.integrate(0, 0).float(), value, "beta tail", a, b, x)
		}
		check(inA.float(), betainc(Order{1}, a, b, x), "its slope in a", a, b, x)
		check(inB.float(), betainc(Order{0, 1}, a, b, x), "its slope in b", a, b, x)
	}
}
