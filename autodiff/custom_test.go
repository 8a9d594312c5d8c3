package autodiff_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/autodiff/gradcheck"
	"github.com/adjoint-go/adjoint/tensor"
)

// cartesian maps a radius and an angle to a point, in plain Go.
var cartesian = autodiff.Custom{
	Name: "Cartesian",
	Forward: func(xs ...T) []T {
		sin, cos := math.Sincos(xs[1].Item())
		return []T{tensor.Scalar(xs[0].Item() * cos), tensor.Scalar(xs[0].Item() * sin)}
	},
	Backward: func(xs, ys, g []T) []T {
		return []T{g[0].Mul(ys[0]).Add(g[1].Mul(ys[1])).Div(xs[0]), g[1].Mul(ys[0]).Sub(g[0].Mul(ys[1]))}
	},
}

func TestACustomOperationWorksInEveryModeAndOrder(t *testing.T) {
	at := []T{tensor.Scalar(2.0), tensor.Scalar(0.3)}
	gradcheck.Assert(t, func(xs ...T) T { return tensor.Stack(0, cartesian.Apply(xs...)...) }, at, gradcheck.SecondOrder())
	gradcheck.Assert(t, func(xs ...T) T { return cartesian.Apply(xs...)[1] }, at, gradcheck.SecondOrder())
}

func TestAMissingDerivativeIsAnError(t *testing.T) {
	x := tensor.Scalar(2.0)
	opaque := autodiff.CustomGradient(T.Square, func(x, _, g T) T { return tensor.Scalar(2 * x.Item() * g.Item()) })
	assert.Equal(t, []float64{4}, values(autodiff.Grad(opaque)(x)))
	assert.Equal(t, []float64{4, 4, 4}, values(autodiff.Jacobian(func(x T) T { return opaque(x).Expand(3) })(x)))
	for cause, misuse := range map[string]func(){
		"no forward mode":                  func() { autodiff.JVP(opaque, x, x) },
		"no Backward rule":                 func() { autodiff.Grad(autodiff.CustomGradient(T.Square, nil))(x) },
		"differ in shape":                  func() { autodiff.Grad(autodiff.CustomGradient(T.Square, func(_, _, _ T) T { return vector(1, 2) }))(x) },
		"from its closure":                 func() { autodiff.Grad(func(x T) T { return autodiff.CustomGradient(x.Mul, nil)(x) })(x) },
		"not built from tensor operations": func() { autodiff.Grad(autodiff.Grad(opaque))(x) },
	} {
		require.ErrorContains(t, tensor.Try(misuse), cause)
	}
}

func TestATangentRuleIsUsed(t *testing.T) {
	op := autodiff.Custom{
		Forward: func(xs ...T) []T { return []T{xs[0].Exp()} },
		Tangent: func(_, ys, tangents []T) []T { return []T{tangents[0].Mul(ys[0])} },
	}
	y, dy := autodiff.JVP(func(x T) T { return op.Apply(x)[0] }, vector(1), vector(2))
	assert.True(t, dy.Equal(y.MulScalar(2)))
}

func TestRecompute(t *testing.T) {
	calls := 0
	f := func(xs ...T) T {
		return autodiff.Recompute(func(xs ...T) T {
			calls++
			return xs[0].Sin().Mul(xs[1]).Exp()
		}, xs...).Sum()
	}
	at := []T{vector(0.1, 0.7), vector(1, -2)}
	autodiff.ValueAndGrad(f, at...)
	assert.Equal(t, 2, calls)
	gradcheck.Assert(t, f, at, gradcheck.SecondOrder())
}
