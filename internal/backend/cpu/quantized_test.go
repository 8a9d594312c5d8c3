package cpu

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/isa"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/quant"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// integerTrials is singleTrials with and without the integer dot products, where the machine has them.
func integerTrials(t *testing.T, test func(linearTrial)) {
	singleTrials(t, func(l linearTrial) {
		test(l)
		if offered := &isa.Offered[isa.Active]; offered.IntegerDots {
			defer func() { offered.IntegerDots = true }()
			offered.IntegerDots = false
			test(l)
		}
	})
}

func (l linearTrial) rowMajor(dtype raw.DType, shape ...int) *raw.Tensor {
	size, _ := raw.Count(shape)
	return l.guarded(dtype, shape, nil, size)
}

// packed returns random weights. What lies between them has every bit set.
func (l linearTrial) packed(f quant.Format) *raw.Tensor {
	t, row := l.rowMajor(raw.Uint8, f.Size()), make([]float32, f.Columns)
	for i := range f.Rows {
		for k := range row {
			row[k] = float32(l.NormFloat64())
		}
		require.True(l.T, f.Row(t.Bytes(), i).Encode(row))
	}
	return t
}

// quantizedShapes reach every tile, with whole and short panels and groups, and several tasks.
func (l linearTrial) quantizedShapes(visit func(m int, f quant.Format)) {
	shapes := [][3]int{{1, 150, 70}, {15, 32, 64}, {3, 17, 172}, {2, 1, 1}}
	if !testing.Short() {
		shapes = append(shapes, [3]int{1, 333, 600}, [3]int{131, 40, 33}, [3]int{5, 290, 530}, [3]int{2, 20, 4200})
		for range 20 {
			shapes = append(shapes, [3]int{l.upTo(18), l.upTo(100), l.upTo(100)})
		}
	}
	for _, shape := range shapes {
		for _, bits := range []int{8, 4} {
			visit(shape[0], quant.Format{Bits: bits, Rows: shape[1], Columns: shape[2]})
		}
	}
}

func TestQuantizedProductsMatchReference(t *testing.T) {
	integerTrials(t, func(l linearTrial) {
		l.quantizedShapes(func(m int, f quant.Format) {
			in := kernel.In{l.filled(l.NormFloat64, m, f.Columns), l.packed(f), l.maybeBias(f.Rows)}
			out := l.rowMajor(raw.Float32, m, f.Rows)
			l.check(kernel.QuantizedMatMul{Format: f}, in, kernel.Out{out}, 2e-6*math.Sqrt(float64(f.Columns)+20))
			if f.Columns > 500 {
				l.checkThreads(kernel.QuantizedMatMul{Format: f}, in, out)
			}

			last := l.rowMajor(raw.Float32, 1, f.Rows)
			kernel.Compute(kernel.QuantizedMatMul{Format: f}, last, in[0].Slice(0, m-1, 1, 1), in[1], in[2])
			require.Equal(l.T, raw.Data[float32](out)[(m-1)*f.Rows:], raw.Data[float32](last), "a row alone")
		})
	})
}

// The largest codes against the largest inputs would saturate a careless 16-bit sum.
func TestQuantizedProductsAtTheExtremes(t *testing.T) {
	integerTrials(t, func(l linearTrial) {
		for _, bits := range []int{8, 4} {
			f := quant.Format{Bits: bits, Rows: 16, Columns: 64}
			packed := l.packed(f)
			copy(packed.Bytes()[f.ScaleBytes():], slices.Repeat([]byte{0xff}, f.Size()))
			rows := [][]float64{{127}, {-127}, {0}, {1e-42}, {1, 2, math.NaN(), 3}, {math.Inf(-1), 1}}
			x := l.rowMajor(raw.Float32, len(rows), f.Columns)
			for i, row := range rows {
				raw.Write(x.Slice(0, i, 1, 1), slices.Repeat(row, f.Columns))
			}
			l.check(kernel.QuantizedMatMul{Format: f}, kernel.In{x, packed}, kernel.Out{l.rowMajor(raw.Float32, len(rows), f.Rows)}, 0)
		}
	})
}

func TestDecodedWeightsMatchReference(t *testing.T) {
	singleTrials(t, func(l linearTrial) {
		l.quantizedShapes(func(m int, f quant.Format) {
			packed := l.packed(f)
			for transposed, sizes := range map[bool][2]int{false: {f.Rows, f.Columns}, true: {f.Columns, f.Rows}} {
				in, out := kernel.In{l.whole(m, sizes[0]), packed}, kernel.Out{l.rowMajor(raw.Float32, m, sizes[1])}
				l.check(kernel.DecodedMatMul{Format: f, Transposed: transposed}, in, out, 1e-5*math.Sqrt(float64(sizes[0])))
			}
			rows := l.in(raw.Int64).filled(func() float64 { return float64(l.IntN(f.Rows)) }, m)
			l.check(kernel.Dequantize{Format: f}, kernel.In{packed, rows}, kernel.Out{l.rowMajor(raw.Float32, m, f.Columns)}, 0)
		})
	})
}

func TestIntegerMatMulIsExact(t *testing.T) {
	integerTrials(t, func(l linearTrial) {
		l.quantizedShapes(func(m int, f quant.Format) {
			n, k, lead := f.Rows, f.Columns-l.IntN(2), []int{l.upTo(2), 2}[:l.IntN(3)]
			ends := l.IntN(2) == 0
			factor := func(rows, columns int, zeros ...int) (*raw.Tensor, *raw.Tensor) {
				dtype := []raw.DType{raw.Int8, raw.Uint8}[l.IntN(2)]
				least, _ := raw.IntegerRange(dtype)
				value := func() float64 {
					if ends {
						return float64(least) + float64(255*l.IntN(2))
					}
					return float64(least) + float64(l.IntN(256))
				}
				return l.in(dtype).filled(value, append(slices.Clone(lead), rows, columns)...), l.in(raw.Int32).filled(value, slices.Concat(lead, zeros)...)
			}
			a, aZeros := factor(m, k, m, 1)
			b, bZeros := factor(k, n, 1, n)
			if l.IntN(2) == 0 {
				b, bZeros = factor(n, k, 1, n)
				b = b.Transpose(len(lead), len(lead)+1)
			}
			l.check(kernel.IntegerMatMul{}, kernel.In{a, b, aZeros, bZeros}, kernel.Out{l.rowMajor(raw.Int32, append(lead, m, n)...)}, 0)
		})
	})
}
