package taylor_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/adjoint-go/adjoint/internal/scalar/taylor"
)

func TestKnownExpansions(t *testing.T) {
	h := taylor.Variable(0, 4)
	one := h.Shift(1)
	for name, c := range map[string]struct{ got, want taylor.Series }{
		"exp":        {h.Exp(), taylor.Series{1, 1, 1. / 2, 1. / 6, 1. / 24}},
		"log":        {h.Shift(2).Log(), taylor.Series{math.Ln2, 1. / 2, -1. / 8, 1. / 24, -1. / 64}},
		"square":     {one.Mul(one), taylor.Series{1, 2, 1, 0, 0}},
		"reciprocal": {one.Reciprocal(), taylor.Series{1, -1, 1, -1, 1}},
		"root":       {h.Shift(4).Pow(0.5), taylor.Series{2, 1. / 4, -1. / 64, 1. / 512, -5. / 16384}},
		"Fibonacci":  {h.Div(h.Scale(-1).Shift(1).Sub(h.Mul(h))), taylor.Series{0, 1, 1, 2, 3}},
		"Bell":       {h.Exp().Compose(h.Exp().Shift(-1)), taylor.Series{1, 1, 2. / 2, 5. / 6, 15. / 24}},
	} {
		assert.InDeltaSlice(t, c.want, c.got, 1e-15, name)
	}
}

func TestDerivative(t *testing.T) {
	assert.InDelta(t, 60*4, taylor.Variable(2, 3).Pow(5).Derivative(3), 1e-12)
	assert.InDelta(t, math.E, taylor.Variable(1, 0).Exp().Derivative(0), 1e-15)
}

func TestPlane(t *testing.T) {
	one := taylor.Outer(taylor.Constant(1, 2), taylor.Constant(1, 2))
	// e^(g + 2h + gh)
	p := one.MulLinear(0, 1, 2).Add(one.MulLinear(0, 1, 0).MulLinear(0, 0, 1)).Exp()
	assert.Equal(t, taylor.Plane{{1, 2, 2}, {1, 3, 4}, {0.5, 2, 3.5}}, p)
	assert.InDelta(t, 10, p.ProductAt(p, 1, 1), 0)
	assert.Zero(t, p.ProductAt(p, -1, 1))
}
