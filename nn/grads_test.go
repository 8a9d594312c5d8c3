package nn_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

// gradsWithSlopes returns gradients in which each of the first parameters has one of the slopes.
func gradsWithSlopes(t *testing.T, params []*nn.Parameter, slopes ...float64) *nn.Grads {
	t.Helper()
	_, grads, err := nn.Gradients(params, func(p *nn.Pass) *tensor.Tensor {
		total := tensor.Zeros()
		for i, slope := range slopes {
			total = total.Add(p.Use(params[i]).MulScalar(slope))
		}
		return total
	})
	require.NoError(t, err)
	return grads
}

func TestGradsArithmetic(t *testing.T) {
	p := []*nn.Parameter{nn.NewParameter(tensor.Ones()), nn.NewParameter(tensor.Ones()), nn.NewParameter(tensor.Ones())}
	slopes := func(g *nn.Grads) []float64 { return []float64{g.Of(p[0]).Item(), g.Of(p[1]).Item(), g.Of(p[2]).Item()} }
	g := gradsWithSlopes(t, p, 3, -4)

	assert.Equal(t, 5.0, g.Norm())
	assert.Equal(t, []float64{1.5, -2, 0}, slopes(g.Scale(0.5)))
	assert.Equal(t, []float64{3, -3.5, 0}, slopes(g.ClipValue(3.5)))
	assert.InDeltaSlice(t, []float64{0.6, -0.8, 0}, slopes(g.ClipNorm(1)), 1e-6)
	assert.Equal(t, []float64{3, -4, 0}, slopes(g.ClipNorm(6)))
	assert.Equal(t, []float64{3, -3, 2}, slopes(g.Add(gradsWithSlopes(t, p[1:], 1, 2))))
	assert.Equal(t, []float64{4, -4, 0}, slopes(gradsWithSlopes(t, p[:1], 1).Add(g)))
	assert.False(t, g.Add(g).Scale(2).Has(p[2]))
	assert.False(t, g.Map(func(*nn.Parameter, *tensor.Tensor) *tensor.Tensor { return nil }).Has(p[0]))

	assert.InEpsilon(t, 5e-30, gradsWithSlopes(t, p, 3e-30, 4e-30).Norm(), 1e-6)
	assert.InEpsilon(t, 5e30, gradsWithSlopes(t, p, 3e30, 4e30).Norm(), 1e-6)
	infinite := gradsWithSlopes(t, p, math.Inf(1))
	assert.True(t, math.IsNaN(infinite.ClipValue(1).Of(p[0]).Item()), "clipping hides no infinity")
	assert.True(t, math.IsNaN(infinite.ClipNorm(1).Of(p[0]).Item()), "clipping hides no infinity")

	assert.ErrorContains(t, tensor.Try(func() { g.ClipNorm(-1) }), "must be positive")
	assert.ErrorContains(t, tensor.Try(func() {
		g.Map(func(*nn.Parameter, *tensor.Tensor) *tensor.Tensor { return tensor.Zeros(2) })
	}), "must have the shape []")
}
