package scalar_test

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/scalar"
)

// elementaryFunctions returns every function outside the gamma family.
func elementaryFunctions() []*scalar.Function {
	functions := slices.AppendSeq([]*scalar.Function{
		scalar.Add, scalar.Sub, scalar.Mul, scalar.Neg, scalar.Square, scalar.Abs, scalar.Sign, scalar.Floor,
		scalar.Ceil, scalar.Round, scalar.Trunc, scalar.Maximum, scalar.Minimum, scalar.ReLU,
		scalar.LeakyReLU(0.1), scalar.ELU(1.5), scalar.Clamp(-1, 1), scalar.LogitEps(0.01),
	}, maps.Values(tabulated))
	slices.SortFunc(functions, func(a, b *scalar.Function) int { return strings.Compare(a.Name, b.Name) })
	return functions
}

// ordersUpTo lists the orders of a function of one or two arguments.
func ordersUpTo(f *scalar.Function, total int) (orders []scalar.Order) {
	for i := range total + 1 {
		for j := range (total-i)*(f.Arity-1) + 1 {
			orders = append(orders, scalar.Order{i, j})
		}
	}
	return orders
}

// The Taylor series must reach the value a step away, which tests orders that no table has.
func TestDerivativesSumToTheFunction(t *testing.T) {
	const order, step = 12, 0.05
	for _, f := range elementaryFunctions() {
		checked := 0
		for _, x := range []float64{-5.3, -2.3, -0.42, 0.42, 2.3, 5.3} {
			const y = 1.55
			want := derivativeAt(f, scalar.Order{}, [3]float64{x + step, y - step/8})
			if math.IsNaN(want) || math.IsInf(want, 0) {
				continue
			}
			sum := 0.0
			for _, o := range ordersUpTo(f, order) {
				sum += derivativeAt(f, o, [3]float64{x, y}) * math.Pow(step, float64(o[0])) *
					math.Pow(-step/8, float64(o[1])) / math.Gamma(float64(o[0]+1)) / math.Gamma(float64(o[1]+1))
			}
			assert.InDelta(t, want, sum, 1e-12*math.Abs(want), "%s(%v)", f.Name, x)
			checked++
		}
		assert.Positive(t, checked, f.Name)
	}
}

// Every kernel must return, and where the value is a number so must each derivative be.
func TestRandomBitPatterns(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	draw := func() float64 {
		if r.IntN(2) == 0 {
			return float64(math.Float32frombits(r.Uint32()))
		}
		return math.Float64frombits(r.Uint64())
	}
	for _, f := range elementaryFunctions() {
		for range 200 {
			args := [3]float64{draw(), draw()}
			value := derivativeAt(f, scalar.Order{}, args)
			for _, o := range ordersUpTo(f, 4) {
				got := derivativeAt(f, o, args)
				defined := !math.IsNaN(value) && (args[0] >= 0 || f != scalar.Entr && (f != scalar.Pow || o[1] == 0))
				if defined && math.IsNaN(got) {
					require.Fail(t, "a derivative is NaN", "%s%v, order %v", f.Name, args[:f.Arity], o)
				}
			}
		}
	}
}

func TestNaNPropagates(t *testing.T) {
	for _, f := range elementaryFunctions() {
		for argument := range f.Arity {
			args := [3]float64{0.5, 0.5}
			args[argument] = notANumber
			assert.True(t, math.IsNaN(derivativeAt(f, scalar.Order{}, args)), f.Name)
		}
	}
}

func TestValuesAndSlopesDoNotAllocate(t *testing.T) {
	for _, f := range elementaryFunctions() {
		for _, o := range ordersUpTo(f, 1) {
			assert.Zero(t, testing.AllocsPerRun(1, func() {
				for x := -20.0; x < 20; x += 0.25 {
					derivativeAt(f, o, [3]float64{x, 1.5})
				}
			}), "%s, order %v", f.Name, o)
		}
	}
}

func BenchmarkElementary(b *testing.B) {
	r := rand.New(rand.NewPCG(7, 8))
	for _, f := range elementaryFunctions() {
		var xs []float64
		for len(xs) < 1024 {
			if x := 2 * r.NormFloat64(); !math.IsNaN(derivativeAt(f, scalar.Order{}, [3]float64{x, 1.7})) {
				xs = append(xs, x)
			}
		}
		for n, name := range []string{"value", "slope", "second"} {
			if kernel := f.Kernel(scalar.Order{n}); kernel != nil {
				b.Run(f.Name+"/"+name, func(b *testing.B) {
					for i := 0; b.Loop(); i++ {
						kernel(xs[i%len(xs)], 1.7, 0)
					}
				})
			}
		}
	}
}
