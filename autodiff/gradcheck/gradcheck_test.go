package gradcheck_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/autodiff/gradcheck"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

type T = *tensor.Tensor

func ExampleCheck() {
	// This rule for x² forgets the factor of 2.
	square := autodiff.CustomGradient((*tensor.Tensor).Square, func(x, _, grad *tensor.Tensor) *tensor.Tensor { return grad.Mul(x) })
	f := func(xs ...*tensor.Tensor) *tensor.Tensor { return square(xs[0]).Sum() }
	fmt.Println(gradcheck.Check(f, []*tensor.Tensor{tensor.FromSlice([]float32{0, 3})}))
	// Output: gradcheck: input 0, element [1]: reverse mode gives 3 for the derivative of the output, and finite differences give 6
}

func TestOnePercentInOneElementIsCaught(t *testing.T) {
	skew := tensor.Ones(2, 3).Add(tensor.FromSlice([]float32{0, 0, 0, 0, 0.01, 0}, 2, 3))
	sin := autodiff.CustomGradient(T.Sin, func(x, _, g T) T { return g.Mul(x.Cos()).Mul(skew) })
	for _, scale := range []float64{1e-4, 1, 1e9} {
		err := gradcheck.Check(func(xs ...T) T { return sin(xs[1]).Sum().Add(xs[0]).MulScalar(scale) }, []T{tensor.Scalar(1), tensor.Zeros(2, 3)})
		require.ErrorContains(t, err, "input 1, element [1 1]: reverse mode")
	}
}

func TestEachModeAndOrderIsChecked(t *testing.T) {
	at := []T{tensor.FromSlice([]float64{0.5})}
	wrongTangent := autodiff.Custom{
		Forward:  func(xs ...T) []T { return []T{xs[0].Exp()} },
		Backward: func(_, ys, g []T) []T { return []T{g[0].Mul(ys[0])} },
		Tangent:  func(_, _, tangents []T) []T { return tangents },
	}
	f := func(xs ...T) T { return wrongTangent.Apply(xs...)[0] }
	require.ErrorContains(t, gradcheck.Check(f, at), "forward mode gives 1 ")
	require.NoError(t, gradcheck.Check(f, at, gradcheck.ReverseOnly()))

	flat := autodiff.CustomGradient(T.Exp, func(_, y, g T) T { return g.Mul(y.Detach()) })
	f = func(xs ...T) T { return flat(xs[0]) }
	require.NoError(t, gradcheck.Check(f, at))
	require.ErrorContains(t, gradcheck.Check(f, at, gradcheck.SecondOrder()), "second order")
}

func TestRightGradientsPassAtAnyScale(t *testing.T) {
	for _, x := range []float64{1e-12, 1e-5, 1, 1e4, 1e12} {
		gradcheck.Assert(t, func(xs ...T) T { return xs[0].Log().Add(xs[0].Sqrt()) }, []T{tensor.Scalar(x)}, gradcheck.SecondOrder())
	}
	gradcheck.Assert(t, func(xs ...T) T { return xs[0].Abs().Sin() }, []T{tensor.FromSlice([]float64{3e-6, -1e6})})
}

type recorder struct{ message string }

func (r *recorder) Errorf(format string, args ...any) { r.message = fmt.Sprintf(format, args...) }

func TestWhatCannotBeCheckedFails(t *testing.T) {
	for cause, f := range map[string]func(xs ...T) T{
		"gives NaN":         func(xs ...T) T { return xs[0].Neg().Sqrt() },
		"need float64":      func(xs ...T) T { return xs[0].Cast(tensor.Float32) },
		"from call to call": func(xs ...T) T { return xs[0].Add(tensor.Rand(2)) },
		"Reshape":           func(xs ...T) T { return xs[0].Reshape(3) },
	} {
		var r recorder
		assert.False(t, gradcheck.Assert(&r, f, []T{tensor.Ones(2)}))
		assert.Contains(t, r.message, cause)
	}
	require.ErrorContains(t, gradcheck.Check(func(xs ...T) T { return xs[0] }, []T{tensor.Scalar(1)}), "nothing to check")
}

func TestModels(t *testing.T) {
	tensor.Seed(1)
	model := struct {
		Body  nn.Sequential
		Spare *nn.Linear
	}{nn.Sequential{nn.NewLinear(3, 4), nn.NewBatchNorm(4), nn.Tanh{}, nn.NewDropout(0.3), nn.NewLinear(4, 2)}, nn.NewLinear(1, 1)}
	x, labels, before := tensor.Randn(5, 3), tensor.RandInt(0, 2, 5), nn.State(model)
	loss := func(p *nn.Pass) T { return nn.CrossEntropy(model.Body.Forward(p, x), labels) }

	require.EqualError(t, gradcheck.CheckModel(model, loss), `gradcheck: no gradient reaches parameter "spare.weight", parameter "spare.bias"`)
	gradcheck.AssertModel(t, model.Body, loss)
	err := gradcheck.CheckModel(model.Body, func(p *nn.Pass) T {
		return loss(p).Add(p.Use(model.Body[4].(*nn.Linear).Bias).Detach().Sum())
	})
	require.ErrorContains(t, err, `4.bias", element [0]`)
	for name, value := range nn.State(model) {
		assert.True(t, value.Equal(before[name]), name)
	}
}
