package gradcheck_test

import (
	"fmt"
	"math"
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

func TestRulesThatAreNotLinearFail(t *testing.T) {
	for name, distort := range map[string]func(g T) T{
		"Abs": T.Abs, "ReLU": T.ReLU, "Sign": T.Sign, "Square": T.Square, "Round": T.Round,
		"Clamp":      func(g T) T { return g.Clamp(-1, 1) },
		"wide Clamp": func(g T) T { return g.Clamp(-1e6, 1e6) },
		"one side":   func(g T) T { return g.MinimumScalar(100) },
	} {
		for _, scale := range []float64{2, 1e-20} {
			for _, at := range []T{tensor.Ones(1), tensor.Ones(2, 3)} {
				times := func(x T) T { return x.MulScalar(scale) }
				rule := autodiff.Custom{
					Forward:  func(xs ...T) []T { return []T{times(xs[0])} },
					Backward: func(_, _, g []T) []T { return []T{times(distort(g[0]))} },
					Tangent:  func(_, _, v []T) []T { return []T{times(distort(v[0]))} },
				}
				f := func(xs ...T) T { return rule.Apply(xs...)[0] }
				require.ErrorContains(t, gradcheck.Check(f, []T{at}), "reverse mode is not linear in the cotangent", name)
				rule.Backward = func(_, _, g []T) []T { return []T{times(g[0])} }
				require.ErrorContains(t, gradcheck.Check(f, []T{at}), "forward mode is not linear in the tangent", name)
			}
		}
	}
	// Each unit cotangent comes out right, but their sum does not.
	twice := autodiff.CustomGradient(func(x T) T { return x.Repeat(2) }, func(_, _, g T) T { return g.Max().Add(g.Min()).Mul(g.NeScalar(0).Sum().Reciprocal()).Reshape(1) })
	require.ErrorContains(t, gradcheck.Check(func(xs ...T) T { return twice(xs[0]) }, []T{tensor.Ones(1)}), "not linear")
}

func TestTinyFunctions(t *testing.T) {
	for exponent := -5; exponent > -300; exponent -= 1 - exponent/20 {
		scale := math.Pow10(exponent)
		for _, at := range [][]float64{{1}, {0}, {-2, 0.5, 30}} {
			check := func(f autodiff.Func, slope func(x T) T, opts ...gradcheck.Option) error {
				rule := autodiff.CustomGradient(func(x T) T { return f(x).MulScalar(scale) }, func(x, _, g T) T { return g.Mul(slope(x)).MulScalar(scale) })
				return gradcheck.Check(func(xs ...T) T { return rule(xs[0]) }, []T{tensor.FromSlice(at)}, opts...)
			}
			require.NoError(t, check(T.Sin, T.Cos, gradcheck.SecondOrder()))
			for _, factor := range []float64{-1, 0, 3} {
				wrong := func(x T) T { return x.Cos().MulScalar(factor) }
				require.ErrorContains(t, check(T.Sin, wrong), "finite differences give", "%v·sin at %v, times %v", scale, at, factor)
				require.NoError(t, check(T.Sin, wrong, gradcheck.Tolerance(0, 1e-4)))
			}
			if len(at) > 1 {
				require.Error(t, check(T.ReLU, func(x T) T { return x.Spec().Ones() }), scale)
			}
		}
	}
}

func TestSlopesThatAreOnlyRoundingPass(t *testing.T) {
	label := tensor.FromSlice([]int{0})
	for name, f := range map[string]func(x T) T{
		"centred":  func(x T) T { return x.Sub(x.Mean()).Sum() },
		"softmax":  func(x T) T { return x.Softmax(0).Sum().SubScalar(1) },
		"identity": func(x T) T { return x.Sin().Square().Add(x.Cos().Square()).SubScalar(1) },
		"tenths":   func(x T) T { return x.MulScalar(0.1).Add(x.MulScalar(0.2)).Sub(x.MulScalar(0.3)) },
		"powers":   func(x T) T { return x.PowScalar(3).Add(x.PowScalar(5)) },
		"absorbed": func(x T) T { return x.AddScalar(25).Sigmoid().SubScalar(1) },
		"sure":     func(x T) T { return nn.CrossEntropy(x.Add(tensor.FromSlice([]float64{30, 0, 0})).Unsqueeze(0), label) },
		"surer":    func(x T) T { return nn.CrossEntropy(x.Add(tensor.FromSlice([]float64{60, 0, 0})).Unsqueeze(0), label) },
	} {
		for _, at := range [][]float64{{0, 0, 0}, {1, 2, 3}, {0.3, -0.7, 0.01}, {1e-9, 0, -1e-7}} {
			require.NoError(t, gradcheck.Check(func(xs ...T) T { return f(xs[0]) }, []T{tensor.FromSlice(at)}), "%s at %v", name, at)
		}
	}
}
