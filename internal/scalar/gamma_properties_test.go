package scalar_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mathext"

	"github.com/adjoint-go/adjoint/internal/scalar"
	"github.com/adjoint-go/adjoint/internal/scalar/dd"
)

// gammaOrders returns every order of f up to a total.
func gammaOrders(f *scalar.Function, total int) []scalar.Order {
	var orders []scalar.Order
	for i := range total + 1 {
		for j := range total + 1 - i {
			for k := range total + 1 - i - j {
				if o := (scalar.Order{i, j, k}); f.Kernel(o) != nil {
					orders = append(orders, o)
				}
			}
		}
	}
	return orders
}

func gammaValue(f *scalar.Function, args ...float64) float64 {
	args = append(args, 0, 0)
	return f.Kernel(scalar.Order{})(args[0], args[1], args[2])
}

// Any bit pattern must return, NaN must spread, and inside the domain no order may be NaN.
func TestGammaFamilyOnRandomBits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() float64 {
		x := math.Float64frombits(random.Uint64())
		corners := []float64{0, 1, 2, math.Inf(1), math.NaN(), math.MaxFloat64, math.SmallestNonzeroFloat64}
		return []float64{x, math.Abs(x), math.Abs(x), math.Exp(4 * random.NormFloat64()), corners[random.IntN(len(corners))]}[random.IntN(5)]
	}
	rounds := 600
	if testing.Short() {
		rounds = 60
	}
	for _, member := range gammaFamily {
		for range rounds {
			constant := float64(1 + random.IntN(40))
			f := member.function(constant)
			args := [3]float64{draw(), draw(), draw()}
			switch random.IntN(4) {
			case 0:
				args[1], args[2] = args[0], 0.5
			case 1:
				args[2] = args[0] / (args[0] + args[1])
			case 2:
				args[2] = random.Float64()
			}
			inside, anyNaN := true, false
			for _, x := range args[:f.Arity] {
				inside, anyNaN = inside && x > 0 && x <= math.MaxFloat64, anyNaN || math.IsNaN(x)
			}
			switch f.Name {
			case "Mvlgamma":
				inside = inside && args[0] > constant/2
			case "Zeta":
				inside = inside && args[0] > 1
			case "Betainc":
				inside = inside && args[2] < 1
			}
			for _, o := range gammaOrders(f, 3) {
				got := f.Kernel(o)(args[0], args[1], args[2])
				if inside || anyNaN {
					require.Equal(t, anyNaN, math.IsNaN(got), "%s%v, order %v, at %v: %v", f.Name, f.Params[0], o, args, got)
				}
				if inside && o.Total() == 0 && (f == scalar.Igamma || f == scalar.Igammac || f == scalar.Betainc) {
					require.True(t, 0 <= got && got <= 1, "%s at %v: %v", f.Name, args, got)
				}
			}
		}
	}
}

func TestGammaFamilyAgreesWithOtherLibraries(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		a, b, x := math.Exp(1.5*random.NormFloat64()), math.Exp(1.5*random.NormFloat64()), random.Float64()
		lgamma, _ := math.Lgamma(a - b)
		for name, pair := range map[string][2]float64{
			"Lgamma":   {lgamma, gammaValue(scalar.Lgamma, a-b)},
			"Digamma":  {mathext.Digamma(a), gammaValue(scalar.Digamma, a)},
			"Mvlgamma": {mathext.MvLgamma(a+2, 4), gammaValue(scalar.Mvlgamma(4), a+2)},
			"Zeta":     {mathext.Zeta(1+a, 1+b), gammaValue(scalar.Zeta, 1+a, 1+b)},
			"Lbeta":    {mathext.Lbeta(a, b), gammaValue(scalar.Lbeta, a, b)},
			"Igamma":   {mathext.GammaIncReg(a, b), gammaValue(scalar.Igamma, a, b)},
			"Igammac":  {mathext.GammaIncRegComp(a, b), gammaValue(scalar.Igammac, a, b)},
			"Betainc":  {mathext.RegIncBeta(a, b, x), gammaValue(scalar.Betainc, a, b, x)},
		} {
			require.InDelta(t, pair[0], pair[1], 1e-9*(1+math.Abs(pair[0])), "%s at %v, %v, %v", name, a, b, x)
		}
	}
}

// Summing the Taylor series up to a high order must lead to the value at a neighbouring point.
func TestGammaFamilyTaylorSeriesReachNeighbours(t *testing.T) {
	for _, c := range []struct {
		f        *scalar.Function
		at, step [3]float64
	}{
		{scalar.Lgamma, [3]float64{-2.5}, [3]float64{0.04}},
		{scalar.Mvlgamma(3), [3]float64{2}, [3]float64{0.08}},
		{scalar.Zeta, [3]float64{3, 0.75}, [3]float64{0.1, 0.04}},
		{scalar.Lbeta, [3]float64{2, 0.5}, [3]float64{0.1, 0.03}},
		{scalar.Igamma, [3]float64{0.5, 2}, [3]float64{0.1, 0.1}},
		{scalar.Igammac, [3]float64{1e6, 1e6 + 500}, [3]float64{-150, 100}},
		{scalar.Betainc, [3]float64{0.5, 3, 0.25}, [3]float64{0.04, -0.1, 0.015}},
		{scalar.Betainc, [3]float64{2, 0.2, 0.98}, [3]float64{0.1, 0.02, 0.001}},
		{scalar.Betainc, [3]float64{2e4, 6e4, 0.251}, [3]float64{10, -30, 1e-4}},
	} {
		var sum float64
		for _, o := range gammaOrders(c.f, 12) {
			term := c.f.Kernel(o)(c.at[0], c.at[1], c.at[2])
			for argument, n := range o {
				for k := 1; k <= n; k++ {
					term *= c.step[argument] / float64(k)
				}
			}
			sum += term
		}
		want := gammaValue(c.f, c.at[0]+c.step[0], c.at[1]+c.step[1], c.at[2]+c.step[2])
		assert.InEpsilon(t, want, sum, 1e-12, "%s at %v", c.f.Name, c.at)
	}
}

func TestMvlgammaOfLargeDimensionIsItsSum(t *testing.T) {
	const p = 9001
	for _, x := range []float64{4500.25, 1e4, 1e18} {
		for n := range 4 {
			var sum dd.Float
			if n == 0 {
				sum = dd.From(p * (p - 1) / 4 * math.Log(math.Pi))
			}
			term := scalar.Lgamma.Kernel(scalar.Order{n})
			for j := range p {
				sum = sum.AddFloat(term(x-float64(j)/2, 0, 0))
			}
			assert.InEpsilon(t, sum.Hi, scalar.Mvlgamma(p).Kernel(scalar.Order{n})(x, 0, 0), 1e-15, "order %d at %v", n, x)
		}
	}
}

func TestGammaFamilyDoesNotAllocate(t *testing.T) {
	for _, member := range gammaFamily {
		f := member.function(3)
		for _, o := range gammaOrders(f, 1) {
			assert.Zero(t, testing.AllocsPerRun(2, func() {
				for _, args := range [][3]float64{{2.5, 1.5, 0.3}, {1e6, 1e6, 0.5}, {1e-3, 0.5, 0.1}, {-2.5, 3, 0}} {
					f.Kernel(o)(args[0], args[1], args[2])
				}
			}), "%s, order %v", f.Name, o)
		}
	}
}

// BenchmarkGammaFamily times each value and first derivative, and the value of a peer where there is one.
func BenchmarkGammaFamily(b *testing.B) {
	peers := map[string]scalar.Kernel{
		"lgamma":   func(x, _, _ float64) float64 { value, _ := math.Lgamma(x); return value },
		"digamma":  func(x, _, _ float64) float64 { return mathext.Digamma(x) },
		"mvlgamma": func(x, _, _ float64) float64 { return mathext.MvLgamma(x, 3) },
		"zeta":     func(s, q, _ float64) float64 { return mathext.Zeta(s, q) },
		"igamma":   func(a, x, _ float64) float64 { return mathext.GammaIncReg(a, x) },
		"igammac":  func(a, x, _ float64) float64 { return mathext.GammaIncRegComp(a, x) },
		"lbeta":    func(a, b, _ float64) float64 { return mathext.Lbeta(a, b) },
		"betainc":  mathext.RegIncBeta,
	}
	random := rand.New(rand.NewPCG(5, 6))
	var points [256][3]float64
	for i := range points {
		points[i] = [3]float64{1 + 20*random.Float64(), 20 * random.Float64(), random.Float64()}
	}
	run := func(name string, kernel scalar.Kernel) {
		b.Run(name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				p := &points[i%len(points)]
				kernel(p[0], p[1], p[2])
			}
		})
	}
	for _, member := range gammaFamily {
		f := member.function(3)
		run(member.table+"/value", f.Kernel(scalar.Order{}))
		for argument := range f.Arity {
			run(member.table+"/d"+"xyz"[argument:argument+1], f.Kernel(scalar.Order{}.Next(argument)))
		}
		if peer := peers[member.table]; peer != nil {
			run(member.table+"/peer", peer)
		}
	}
}
