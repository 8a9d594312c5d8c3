package tensor_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/tensor"
)

func TestGeneratorHasTheSharedStreamsNumbers(t *testing.T) {
	draw := func(g *tensor.Generator) (all []float64) {
		for _, dtype := range []tensor.DType{0, tensor.Float64, tensor.BFloat16} {
			s := tensor.Spec{DType: dtype, Generator: g}
			for _, x := range []*tensor.Tensor{s.Rand(3), s.Randn(3), s.RandInt(-9, 9, 3), s.RandPerm(5)} {
				all = append(all, tensor.Values[float64](x)...)
			}
		}
		return append(all, g.Float64(), float64(g.IntN(1000)), rand.New(g).NormFloat64())
	}
	tensor.Seed(7)
	g := tensor.NewGenerator(7)
	first := draw(g)
	assert.Equal(t, first, draw(nil))

	state := g.State()
	second, restored := draw(g), new(tensor.Generator)
	assert.NotEqual(t, first, second)
	require.NoError(t, restored.LoadState(state))
	require.ErrorContains(t, restored.LoadState(map[string]*tensor.Tensor{"position": tensor.Zeros(2)}), "two int64s")
	assert.Equal(t, second, draw(restored))
}

// assertShare allows five standard errors.
func assertShare(t *testing.T, want float64, hits, trials int) {
	t.Helper()
	assert.InDelta(t, want, float64(hits)/float64(trials), 5*math.Sqrt(want*(1-want)/float64(trials)))
}

func TestPermutationsAreEquallyLikely(t *testing.T) {
	const trials = 6000
	s, counts := tensor.Spec{Generator: tensor.NewGenerator(1)}, map[[3]int64]int{}
	for range trials {
		counts[[3]int64(tensor.Values[int64](s.RandPerm(3)))]++
	}
	require.Len(t, counts, 6)
	for order, n := range counts {
		assert.ElementsMatch(t, []int64{0, 1, 2}, order)
		assertShare(t, 1.0/6, n, trials)
	}
	assert.Equal(t, []int{0}, tensor.RandPerm(0).Shape())
}

func TestBernoulliAndMultinomialFollowTheirLaws(t *testing.T) {
	const trials = 10000
	g, chances := tensor.NewGenerator(2), []float64{0, 0.1, 0.3, 0.6}
	rows := tensor.FromSlice(chances).Expand(trials, 4)
	draw := func(xs ...*tensor.Tensor) []*tensor.Tensor {
		weights := xs[0].MulScalar(math.MaxFloat64).MulScalar(1.5) // their sum overflows
		return []*tensor.Tensor{tensor.Bernoulli(g, xs[0]), tensor.Multinomial(g, weights, 2, true), tensor.Multinomial(g, weights, 2, false)}
	}
	for _, f := range []autodiff.Program{draw, autodiff.Vmap(draw)} {
		drawn := f(rows)
		for i, hits := range tensor.Values[int](drawn[0].Sum(0)) {
			assertShare(t, chances[i], hits, trials)
		}
		var replaced, distinct [4][4]int
		for pair := range slices.Chunk(tensor.Values[int](drawn[1]), 2) {
			replaced[pair[0]][pair[1]]++
		}
		for pair := range slices.Chunk(tensor.Values[int](drawn[2]), 2) {
			distinct[pair[0]][pair[1]]++
		}
		for i, first := range chances {
			for j, second := range chances {
				assertShare(t, first*second, replaced[i][j], trials)
				if i == j {
					second = 0
				}
				assertShare(t, first*second/(1-first), distinct[i][j], trials)
			}
		}
	}
	assert.Equal(t, []float64{1, 1}, tensor.Values[float64](tensor.Bernoulli(nil, tensor.Spec{DType: tensor.Float16}.Ones(2))))
}

func TestCompiledChoicesAreNewInEachCall(t *testing.T) {
	g, plain := tensor.NewGenerator(3), tensor.NewGenerator(3)
	f := autodiff.Compile(func(xs ...*tensor.Tensor) []*tensor.Tensor { return []*tensor.Tensor{tensor.Bernoulli(g, xs[0])} })
	for range 5 {
		assert.True(t, tensor.Bernoulli(plain, tensor.Full(0.5, 40)).Equal(f(tensor.Full(0.5, 40))[0]))
	}
}

func TestDrawsRefuseBadInput(t *testing.T) {
	for message, f := range map[string]func(){
		"must not be negative, and is -1": func() { tensor.RandPerm(-1) },
		"does not hold every whole":       func() { tensor.Spec{DType: tensor.Int8}.RandPerm(200) },
		"must be in [0, 1], not NaN":      func() { tensor.Bernoulli(nil, tensor.Full(math.NaN(), 2)) },
		"must be floats":                  func() { tensor.Bernoulli(nil, tensor.RandInt(0, 1, 2)) },
		"in row 1, weight 0 is -1":        func() { tensor.Multinomial(nil, tensor.FromSlice([]float32{1, -1}, 2, 1), 1, true) },
		"no weight is positive":           func() { tensor.Multinomial(nil, tensor.Zeros(3), 1, true) },
		"and there are 1":                 func() { tensor.Multinomial(nil, tensor.FromSlice([]float32{1, 0}), 2, false) },
		"something to choose":             func() { tensor.Multinomial(nil, tensor.Ones(), 1, true) },
		"[0, 0) is empty":                 func() { tensor.NewGenerator(0).IntN(0) },
	} {
		assert.ErrorContains(t, tensor.Try(f), message)
	}
}
