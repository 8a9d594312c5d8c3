package special_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/backends"
	"github.com/adjoint-go/adjoint/internal/check/accuracy"
	"github.com/adjoint-go/adjoint/internal/check/accuracy/catalog"
	"github.com/adjoint-go/adjoint/special"
	"github.com/adjoint-go/adjoint/tensor"
)

type array = *tensor.Tensor

func slope(f autodiff.Func) autodiff.Func {
	return autodiff.Grad(func(x array) array { return f(x).Sum() })
}

func constantLike(x array, v float64) array {
	return x.Spec().Full(v, x.Shape()...)
}

func withFirst(f func(a, x array) array, a float64) autodiff.Func {
	return func(x array) array { return f(constantLike(x, a), x) }
}

func polygamma(n int) autodiff.Func { return func(x array) array { return special.Polygamma(n, x) } }

func TestEdgeCases(t *testing.T) {
	const single, double = tensor.Float32, tensor.Float64
	inf := math.Inf(1)
	trivariate := func(x array) array { return special.Mvlgamma(x, 3) }
	clamped := func(x array) array { return special.LogitEps(x, 0x1p-40) }
	nested := func(c array) array {
		return special.LogAddExp(special.LogAddExp(constantLike(c, -inf), c), constantLike(c, 1.5))
	}
	cases := []struct {
		name    string
		f       autodiff.Func
		dtype   tensor.DType
		x, want float64
	}{
		{"trigamma at a pole", polygamma(1), double, -4, inf},
		{"polygamma at infinity", polygamma(2), double, inf, 0},
		{"trigamma at 1", polygamma(1), double, 1, 1.6449340668482264},
		{"erfinv near 0", special.Erfinv, double, 1e-18, 8.8622692545275808e-19},
		{"erfinv near 1", special.Erfinv, double, 1 - 0x1p-50, 5.686128441310391},
		{"igammac of a tiny shape", withFirst(special.Igammac, 1e-12), double, 0.5, 5.5977359477645418e-13},
		{"igamma of a large shape", withFirst(special.Igamma, 2e5), double, 2e5, 0.50029735402761854},
		{"igamma of an infinite shape", withFirst(special.Igamma, inf), double, 3, 0},
		{"igammac of an infinite shape", withFirst(special.Igammac, inf), double, 3, 1},
		{"exponential density at 0", slope(withFirst(special.Igamma, 1)), double, 0, 1},
		{"i0 before float32 overflows", special.I0, single, 90, 5.1392383e37},
		{"i0 before float64 overflows", special.I0, double, 711, 9.0871627272637924e306},
		{"i0′ at 0", slope(special.I0), double, 0, 0},
		{"i0″ at 0", slope(slope(special.I0)), double, 0, 0.5},
		{"sinc′ at 0", slope(special.Sinc), double, 0, 0},
		{"sinc″ at 0", slope(slope(special.Sinc)), double, 0, -3.2898681336964529},
		{"sinc′ near 0", slope(special.Sinc), single, 0x1p-14, -2.0079761e-4},
		{"sinc′ nearer 0", slope(special.Sinc), double, 0x1p-30, -3.0639284604195998e-9},
		{"xlogy′ at 0", slope(func(x array) array { return special.XlogyScalar(x, 0.25) }), double, 0, -1.3862943611198906},
		{"xlog1py′ at 0", slope(func(x array) array { return special.Xlog1pyScalar(x, -0.25) }), double, 0, -0.28768207245178093},
		{"zero times log's pole", slope(func(y array) array { return special.ScalarXlogy(0, y).Sub(y) }), double, 0, -1},
		{"zero times log1p's pole", slope(func(y array) array { return special.ScalarXlog1py(0, y).Sub(y) }), single, -1, -1},
		{"logit at its root", special.Logit, double, 0.5 + 0x1p-28, 1.4901161193847657e-8},
		{"logit near its root", special.Logit, single, 0.5001, 4.0006638e-4},
		{"logit outside its domain", special.Logit, single, 1.5, math.NaN()},
		{"logit clamped below float32's spacing", clamped, single, 1, 40 * math.Ln2},
		{"the slope of a clamped logit", slope(clamped), single, -3, 0},
		{"ndtr's tail", special.Ndtr, single, -6, 9.8658765e-10},
		{"ndtr's far tail", special.Ndtr, double, -11, 1.9106595744986757e-28},
		{"sigmoid′ underflows", slope(special.Sigmoid), single, -120, 0},
		{"sigmoid′ saturated below", slope(special.Sigmoid), single, -20, 2.0611536e-9},
		{"sigmoid′ saturated above", slope(special.Sigmoid), single, 20, 2.0611536e-9},
		{"mvlgamma inside its domain", trivariate, double, 1.25, 3.1101264684816599},
		{"mvlgamma outside its domain", trivariate, double, 0.75, math.NaN()},
		{"a log-sum over −Inf", nested, double, -inf, 1.5},
		{"the slope of a log-sum over −Inf", slope(nested), double, -inf, 0},
	}
	onEachBackend(t, func(t *testing.T, backend backends.Backend) {
		for _, c := range cases {
			y := c.f(tensor.FromSlice([]float64{c.x}).To(tensor.Spec{DType: c.dtype, Backend: backend}))
			require.Equal(t, []int{1}, y.Shape(), c.name)
			require.Equal(t, c.dtype, y.DType(), c.name)
			want := accuracy.Point{Want: c.want, Single: c.dtype == single}
			if want.Single {
				want.Want = float64(float32(c.want))
			}
			assert.LessOrEqual(t, want.ULP(y.Item()), 2.0, "%s: got %v, want %v", c.name, y.Item(), c.want)
		}
	})
}

// A vector kernel that stands in for a scalar one must agree with it at every awkward argument.
func TestBackendsAgreeAtTheEdges(t *testing.T) {
	cpu, err := backends.Get("cpu")
	require.NoError(t, err)
	reference, err := backends.Get("reference")
	require.NoError(t, err)
	for _, f := range functions {
		for single, sizes := range map[bool][]float64{
			true:  {0, 0x1p-149, 0x1p-127, 0.5, 1, 2, 88.5, 100, 0x1p60, math.MaxFloat32, math.Inf(1)},
			false: {0, 0x1p-1074, 0x1p-1023, 0.5, 1, 2, 709.5, 740, 0x1p600, math.MaxFloat64, math.Inf(1)},
		} {
			var points []accuracy.Point
			for _, size := range sizes {
				for _, order := range [][3]int{{}, {1}} {
					points = append(points,
						accuracy.Point{Single: single, Args: [3]float64{size, 2, 0.5}, Order: order},
						accuracy.Point{Single: single, Args: [3]float64{-size, 2, 0.5}, Order: order})
				}
			}
			got, want := f.Evaluate(cpu, points), f.Evaluate(reference, points)
			for _, p := range points {
				ulp := accuracy.Point{Single: single, Want: want[p]}.ULP(got[p])
				assert.LessOrEqual(t, ulp, 4.0, "%s %+v: cpu %v, reference %v", f.Name, p, got[p], want[p])
			}
		}
	}
}

func TestIntegersAndBoolsPromote(t *testing.T) {
	for _, f := range catalog.Special {
		for _, x := range []array{tensor.FromSlice([]int64{1, 2}), tensor.FromSlice([]bool{true, true})} {
			float := x.Cast(tensor.Float32)
			got, want := f.Apply([]array{x, x, x}, 1), f.Apply([]array{float, float, float}, 1)
			assert.Equal(t, tensor.Float32, got.DType(), f.Name)
			assert.Equal(t, want.String(), got.String(), f.Name)
		}
	}
	assert.Equal(t, []float32{0, math.Ln2 / 2}, tensor.Values[float32](special.ScalarXlogy(0.5, tensor.FromSlice([]int{1, 2}))))
}

func TestArgumentsBroadcastAndPromote(t *testing.T) {
	a, x := tensor.FromSlice([]int32{1, 2}, 2, 1), tensor.FromSlice([]float64{0.5, 1, 3})
	q := special.Igammac(a, x)
	require.Equal(t, []int{2, 3}, q.Shape())
	require.Equal(t, tensor.Float64, q.DType())
	// Q(1, x) is e^−x, and Q(2, x) is (1 + x)·e^−x.
	want := tensor.Stack(0, x.Neg().Exp(), x.AddScalar(1).Mul(x.Neg().Exp()))
	assert.InEpsilonSlice(t, tensor.Values[float64](want), tensor.Values[float64](q), 1e-15)
	assert.InEpsilonSlice(t, tensor.Values[float64](want.Select(0, 1)), tensor.Values[float64](slope(func(x array) array {
		return special.Igamma(a, x)
	})(x)), 1e-15)
}

func TestMisuseIsAClearError(t *testing.T) {
	x := tensor.Ones(2)
	for message, misuse := range map[string]func(){
		"Polygamma: the order must be 0 or more, not -1":   func() { special.Polygamma(-1, x) },
		"Mvlgamma: the dimension must be 1 or more, not 0": func() { special.Mvlgamma(x, 0) },
		"LogitEps: eps is NaN":                             func() { special.LogitEps(x, math.NaN()) },
		"Igamma: the shapes do not broadcast":              func() { special.Igamma(x, tensor.Ones(3)) },
		"nil":                                              func() { special.Erf(nil) },
	} {
		var failure *tensor.Error
		require.ErrorAs(t, tensor.Try(misuse), &failure)
		assert.ErrorContains(t, failure, message)
		assert.ErrorContains(t, failure, "edges_test.go")
	}
}
