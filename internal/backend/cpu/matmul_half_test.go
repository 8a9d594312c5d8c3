package cpu

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// singleTrials is linearTrials for float32 alone.
func singleTrials(t *testing.T, test func(linearTrial)) {
	linearTrials(t, func(l linearTrial) {
		if l.dtype == raw.Float32 {
			test(l)
		}
	})
}

func (l linearTrial) in(dtype raw.DType) linearTrial { return linearTrial{l.T, l.Rand, dtype} }

func (l linearTrial) inAnyNarrowFloat() linearTrial {
	return l.in([]raw.DType{raw.Float16, raw.BFloat16, raw.Float32}[l.IntN(3)])
}

// eitherWay returns a matrix whose rows or whose columns are adjacent, if any are.
func (l linearTrial) eitherWay(matrix func(shape ...int) *raw.Tensor, rows, columns int) *raw.Tensor {
	if l.IntN(2) == 0 {
		return matrix(rows, columns)
	}
	return matrix(columns, rows).Transpose(0, 1)
}

func TestMatMulTakesAnyMixOfHalves(t *testing.T) {
	singleTrials(t, func(l linearTrial) {
		for range 200 {
			lead := []int{l.upTo(3), l.upTo(3)}[:l.IntN(3)]
			m, n, k := l.upTo(l.upTo(14)), l.upTo(l.upTo(40)), l.IntN(20)
			operand := func(rows, cols int) *raw.Tensor {
				own := slices.Clone(lead)
				for axis := range own {
					own[axis] = []int{1, own[axis]}[l.IntN(2)]
				}
				return l.inAnyNarrowFloat().whole(append(own, rows, cols)...).Expand(slices.Concat(lead, []int{rows, cols}))
			}
			out := l.blank(l.inAnyNarrowFloat().dtype, slices.Concat(lead, []int{m, n})...)
			in := kernel.In{operand(m, k), operand(k, n), l.inAnyNarrowFloat().maybeBias(n)}
			l.check(kernel.MatMul{ReLU: l.IntN(2) == 0}, in, kernel.Out{out}, 0)
		}
	})
}

// These shapes reach the kernels for few rows at each height and with each kind of edge, and the packing of halves.
func TestRowsThroughLargeWeights(t *testing.T) {
	shapes := [][3]int{{1, 70, 4200}, {2, 9, 9001}, {5, 300, 290}, {35, 530, 70}, {40, 37, 600}, {300, 2, 130}}
	for m := 1; m <= 9; m++ {
		shapes = append(shapes, [3]int{m, 60 + m, 64 + 5*m}, [3]int{m, 250 + 6*m, 15 + m})
	}
	if testing.Short() {
		shapes = shapes[6:14]
	}
	singleTrials(t, func(l linearTrial) {
		for _, shape := range shapes {
			m, n, k := shape[0], shape[1], shape[2]
			for _, dtype := range []raw.DType{raw.Float16, raw.BFloat16, raw.Float32} {
				for _, weights := range []*raw.Tensor{l.in(dtype).whole(k, n), l.in(dtype).whole(n, k).Transpose(0, 1)} {
					in := kernel.In{l.eitherWay(l.inAnyNarrowFloat().whole, m, k), weights, l.maybeBias(n)}
					l.check(kernel.MatMul{ReLU: l.IntN(3) == 0}, in, kernel.Out{l.blank(raw.Float32, m, n)}, 0)
				}
			}
		}
	})
}

// Only weights that no cache holds take a float32 product to the kernel that adds up rows.
func TestRowsThroughFloat32BeyondTheCaches(t *testing.T) {
	if testing.Short() {
		t.Skip("multiplies four million weights")
	}
	singleTrials(t, func(l linearTrial) {
		const n, k = 330, 13_000
		weights := l.rowMajor(raw.Float32, 2*k+n-2).View([]int{k, n}, []int{2, 1}, 0)
		copy(weights.Bytes(), bytesOf(raw.Read[float32](l.whole(weights.Span()))))
		m := l.upTo(4)
		l.check(kernel.MatMul{}, kernel.In{l.whole(m, k), weights}, kernel.Out{l.blank(raw.Float32, m, n)}, 0)
	})
}

func TestHalfProductsIgnoreThreads(t *testing.T) {
	singleTrials(t, func(l linearTrial) {
		for _, m := range []int{1, 7, 40}[:min(3, 1+2*indexOf(!testing.Short()))] {
			random := func(shape ...int) *raw.Tensor { return l.inAnyNarrowFloat().filled(l.NormFloat64, shape...) }
			for _, weights := range []*raw.Tensor{random(203, 331), random(331, 203).Transpose(0, 1)} {
				l.checkThreads(kernel.MatMul{}, kernel.In{random(m, 203), weights}, l.guarded(raw.Float32, []int{m, 331}, nil, m*331))
			}
		}
	})
}

func TestAnInfinityInTheOverlappedTailCountsOnce(t *testing.T) {
	singleTrials(t, func(l linearTrial) {
		const n, k = 8, 67
		ones := slices.Repeat([]float64{1}, n*k)
		x, weights, out := l.blank(raw.Float32, 1, k), l.guarded(raw.BFloat16, []int{n, k}, nil, n*k), l.blank(raw.Float32, 1, n)
		raw.Write(x, ones)
		ones[k-4] = math.Inf(1)
		raw.Write(weights, ones)
		kernel.Compute(kernel.MatMul{}, out, x, weights.Transpose(0, 1))
		assert.Equal(l.T, []float64{math.Inf(1), k, k, k, k, k, k, k}, raw.Read[float64](out))
	})
}

func TestMasksHideNaNInHalves(t *testing.T) {
	singleTrials(t, func(l linearTrial) {
		x, y := l.blank(raw.Float32, 1, 2), l.blank(raw.BFloat16, 2, 1)
		raw.Write(x, []float64{0, 3})
		raw.Write(y, []float64{math.NaN(), 2})
		l.check(kernel.MatMul{Masks: kernel.Masks{true}}, kernel.In{x, y}, kernel.Out{l.blank(raw.Float16, 1, 1)}, 0)
	})
}

// Where the machine has the bfloat16 dot products, these shapes take them through each tile and each way of pairing.
func TestBFloat16Products(t *testing.T) {
	shapes := [][3]int{{16, 16, 16}, {17, 83, 19}, {20, 40, 18}, {21, 49, 16}, {19, 64, 22}, {23, 17, 33}}
	if !testing.Short() {
		shapes = append(shapes, [3]int{100, 130, 600}, [3]int{16, 20, 9000})
	}
	singleTrials(t, func(l linearTrial) {
		halves := l.in(raw.BFloat16)
		for _, shape := range slices.Repeat(shapes, 2) {
			m, n, k := shape[0], shape[1], shape[2]
			in := kernel.In{l.eitherWay(halves.whole, m, k), l.eitherWay(halves.whole, k, n), l.maybeBias(n)}
			l.check(kernel.MatMul{ReLU: l.IntN(3) == 0}, in, kernel.Out{l.blank(raw.Float32, m, n)}, 0)
		}
		x, y := halves.whole(2, 1, 16, 17).Expand([]int{2, 2, 16, 17}), halves.whole(2, 16, 17).Transpose(1, 2).Expand([]int{2, 2, 17, 16})
		l.check(kernel.MatMul{}, kernel.In{x, y}, kernel.Out{l.blank(raw.BFloat16, 2, 2, 16, 16)}, 0)
	})
}
