package scalar_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/adjoint-go/adjoint/internal/check/accuracy"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

func TestGammaFamilyEdges(t *testing.T) {
	const (
		euler    = 0.57721566490153286061
		zeta2    = math.Pi * math.Pi / 6
		zeta3    = 1.2020569031595942854
		e1OfHalf = 0.55977359477616081175
		tiny     = math.SmallestNonzeroFloat64
		huge     = math.MaxFloat64
	)
	inf, nan, minusZero := math.Inf(1), math.NaN(), math.Copysign(0, -1)
	type args = [3]float64
	type edge struct {
		order scalar.Order
		args  args
		want  float64
	}
	var value scalar.Order
	first, second, third := scalar.Order{1}, scalar.Order{0, 1}, scalar.Order{0, 0, 1}
	for f, edges := range map[*scalar.Function][]edge{
		scalar.Lgamma: {
			{value, args{1}, 0}, {value, args{2}, 0}, {value, args{0}, inf}, {value, args{minusZero}, inf},
			{value, args{-3}, inf}, {value, args{-1e300}, inf}, {value, args{inf}, inf}, {value, args{huge}, inf},
			{value, args{-inf}, nan}, {value, args{tiny}, 1074 * math.Ln2}, {value, args{-tiny}, 1074 * math.Ln2},
			{first, args{1}, -euler}, {scalar.Order{3}, args{1}, -2 * zeta3},
		},
		scalar.Digamma: {
			{value, args{0}, -inf}, {value, args{minusZero}, inf}, {value, args{tiny}, -inf}, {value, args{-2}, nan},
			{value, args{inf}, inf}, {value, args{-inf}, nan}, {first, args{inf}, 0}, {first, args{-inf}, nan},
			{first, args{minusZero}, inf}, {first, args{-2}, inf}, {first, args{1e308}, 1e-308},
			{value, args{1.4616321449683622}, -9.2412655217294275e-17},
		},
		scalar.Polygamma(0): {{value, args{1}, -euler}, {first, args{1}, zeta2}},
		scalar.Polygamma(1): {{value, args{-4}, inf}, {value, args{1}, zeta2}, {first, args{-4}, nan}},
		scalar.Polygamma(2): {
			{value, args{inf}, 0}, {value, args{0}, -inf}, {value, args{minusZero}, inf}, {value, args{-inf}, nan},
			{value, args{-tiny}, inf}, {first, args{-4}, inf}, {value, args{-0.5}, 16 - 14*zeta3},
		},
		scalar.Polygamma(1000): {
			{value, args{1}, -inf}, {value, args{1e4}, 0}, {value, args{-0.25}, inf}, {value, args{-1e9 - 0.5}, 0},
		},
		scalar.Polygamma(math.MaxInt): {{value, args{2}, inf}, {first, args{2}, -inf}, {value, args{1e30}, 0}},
		scalar.Polygamma(-1):          {{value, args{1}, nan}},
		scalar.Mvlgamma(0):            {{value, args{1}, nan}},
		scalar.Mvlgamma(1):            {{value, args{-0.5}, nan}, {first, args{minusZero}, -inf}},
		scalar.Mvlgamma(3): {
			{value, args{1.25}, 3.1101264684816599}, {value, args{0.75}, nan}, {first, args{0.75}, nan},
			{value, args{1}, inf}, {first, args{1}, -inf}, {value, args{inf}, inf},
		},
		scalar.Mvlgamma(math.MaxInt): {{value, args{1e305}, inf}, {value, args{1}, nan}, {first, args{0x1p1000}, math.MaxInt * 1000 * math.Ln2}},
		scalar.Zeta: {
			{value, args{2, 1}, zeta2}, {value, args{1, 2}, inf}, {first, args{1, 2}, -inf}, {second, args{1, 1}, -zeta2},
			{value, args{0.5, 2}, nan}, {value, args{2, 0}, inf}, {value, args{2, -3}, inf}, {value, args{2.5, -0.5}, nan},
			{value, args{2, -0.5}, 4 + 3*zeta2}, {value, args{3, -0.5}, 7*zeta3 - 8}, {second, args{2, -0.5}, 16 - 14*zeta3},
			{first, args{2, -0.5}, nan}, {value, args{2, inf}, 0}, {first, args{2, inf}, 0}, {value, args{2, 1e308}, 1e-308},
			{value, args{inf, 1}, 1}, {value, args{inf, 2}, 0}, {value, args{inf, 0.5}, inf}, {first, args{inf, 1}, 0},
			{second, args{inf, 1}, -inf}, {second, args{1e300, 1}, -1e300}, {first, args{1000, 1}, -math.Ln2 * 0x1p-1000},
		},
		scalar.Lbeta: {
			{value, args{1, 1}, 0}, {value, args{0, 2}, inf}, {value, args{inf, 2}, -inf}, {value, args{0, inf}, nan},
			{value, args{-0.5, 2}, nan}, {value, args{1, 0x1p1000}, -1000 * math.Ln2}, {value, args{tiny, 1}, 1074 * math.Ln2},
			{value, args{1e308, 1e308}, -2 * math.Ln2 * 1e308}, {first, args{huge, huge}, -math.Ln2},
			{first, args{1e300, 1}, -1e-300}, {first, args{1, 1e-300}, -zeta2 * 1e-300}, {first, args{0, 2}, -inf},
			{second, args{0, 2}, 0}, {first, args{inf, 2}, 0}, {second, args{inf, 2}, -inf},
		},
		scalar.Igamma: {
			{value, args{2e5, 2e5}, 0.50029735402761854}, {value, args{1e300, 1e300}, 0.5}, {value, args{huge, huge}, 0.5},
			{value, args{inf, 3}, 0}, {value, args{3, inf}, 1}, {value, args{0, 3}, 1}, {value, args{3, minusZero}, 0},
			{value, args{0, 0}, nan}, {value, args{inf, inf}, nan}, {value, args{-1, 1}, nan}, {value, args{1, -1}, nan},
			{value, args{1, tiny}, tiny}, {first, args{0, 0.5}, -e1OfHalf}, {first, args{2, 0}, 0}, {first, args{inf, 3}, 0},
			{second, args{1, 0}, 1}, {second, args{0.5, 0}, inf}, {second, args{2, 0}, 0}, {second, args{0, 1}, 0},
			{first, args{0x1p1000, 0x1p1000}, -0x1p-500 / math.Sqrt2 / math.SqrtPi},
			{scalar.Order{0, 2}, args{1, 0}, -1}, {scalar.Order{0, 3}, args{2, 0}, -2}, {scalar.Order{0, 2}, args{1.5, 0}, inf},
			{scalar.Order{0, 3}, args{1, 1e-200}, 1}, {scalar.Order{1, 1}, args{1, 0}, -inf}, {scalar.Order{1, 1}, args{0, 1}, 1 / math.E},
		},
		scalar.Igammac: {
			{value, args{1e-12, 0.5}, 5.5977359477645418e-13}, {value, args{1e-300, 0.5}, e1OfHalf * 1e-300},
			{value, args{inf, 3}, 1}, {value, args{3, inf}, 0}, {value, args{0, 3}, 0}, {value, args{3, 0}, 1},
			{value, args{1, 700}, 9.8596765437597708567e-305}, {second, args{1, 0}, -1},
		},
		scalar.Betainc: {
			{value, args{2, 3, 0}, 0}, {value, args{2, 3, 1}, 1}, {value, args{2, 3, 1.5}, nan}, {value, args{-2, 3, 0.5}, nan},
			{value, args{0, 3, 0.5}, 1}, {value, args{2, 0, 0.5}, 0}, {value, args{0, 0, 0.5}, nan},
			{value, args{inf, 3, 0.5}, 0}, {value, args{2, inf, 0.5}, 1}, {value, args{inf, inf, 0.5}, nan},
			{value, args{1e300, 1e300, 0.5}, 0.5}, {value, args{huge, huge, 0.5}, 0.5}, {value, args{tiny, 3 * tiny, 0.1}, 0.75},
			{value, args{1, 1e-300, 0.5}, math.Ln2 * 1e-300}, {first, args{0, 1, 0.5}, -math.Ln2}, {second, args{1, 0, 0.5}, math.Ln2},
			{first, args{0x1p-1000, 0x1p-1000, 0.3}, -0x1p998}, {first, args{2, 3, 1}, 0},
			{third, args{1, 3, 0}, 3}, {third, args{3, 1, 1}, 3}, {third, args{0.5, 3, 0}, inf}, {third, args{2, 3, 1}, 0},
			{scalar.Order{0, 1, 2}, args{1e-200, 1, 1e-100}, -(0.5 + zeta2) * 1e-200},
			{scalar.Order{0, 2, 1}, args{1, 0x1p700, 0x1p-700}, -0x1p-700 / math.E},
			{scalar.Order{3}, args{3, 1, 1 - 0x1p-53}, -0x1p-159}, {scalar.Order{0, 2, 1}, args{1, 3, 0x1p-60}, -0x1p-59},
			{scalar.Order{0, 0, 2}, args{3, 1, 1}, 6}, {scalar.Order{0, 1, 1}, args{1, 3, 0}, 1}, {scalar.Order{0, 0, 3}, args{2, 2, 0.5}, -12},
		},
	} {
		for _, e := range edges {
			got := f.Kernel(e.order)(e.args[0], e.args[1], e.args[2])
			assert.LessOrEqual(t, accuracy.Point{Want: e.want}.ULP(got), 16.0,
				"%s%v, order %v, at %v: got %v, want %v", f.Name, f.Params[0], e.order, e.args, got, e.want)
		}
	}
}

func TestLgammaIsPositiveZeroAtItsRoots(t *testing.T) {
	for _, x := range []float64{1, 2} {
		assert.False(t, math.Signbit(scalar.Lgamma.Kernel(scalar.Order{})(x, 0, 0)), x)
	}
}
