package cpu

import (
	"math"
	"slices"
	"unsafe"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/isa"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/vec"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/pool"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

type byFold [kernel.Min + 1]func(out, in *raw.Tensor)

var reductions = [...]byFold{
	raw.Bool: boolReductions(), raw.Uint8: integerReductions[uint8](raw.Uint8), raw.Int8: integerReductions[int8](raw.Int8),
	raw.Int16: integerReductions[int16](raw.Int16), raw.Int32: integerReductions[int32](raw.Int32),
	raw.Int64: integerReductions[int64](raw.Int64), raw.Float32: floatReductions[float32](), raw.Float64: floatReductions[float64](),
	raw.Float16: halfReductions(raw.Float16), raw.BFloat16: halfReductions(raw.BFloat16),
}

func newReduction[E pool.Plain, T element](first *folder[E, T], later *folder[T, T], finish func([]E, []T, int)) func(out, in *raw.Tensor) {
	return (&reduction[E, T]{first, later, finish}).reduce
}

func floatReductions[F vec.Float]() byFold {
	greatest := floatExtreme(math.Inf(-1), vec.Max[F], vec.Maximum[F])
	least := floatExtreme(math.Inf(1), vec.Min[F], vec.Minimum[F])
	return byFold{
		kernel.Sum:  newReduction(floatSum[F](), floatSum[float64](), finishFloatSum),
		kernel.Mean: newReduction(floatSum[F](), floatSum[float64](), finishMean),
		kernel.Prod: multiplyFloats[F],
		kernel.Max:  newReduction(greatest, greatest, finishTotal),
		kernel.Min:  newReduction(least, least, finishTotal),
	}
}

// halfReductions has no Prod, which is not vector code in float32 either.
func halfReductions(half raw.DType) byFold {
	greatest := floatExtreme(math.Inf(-1), vec.Max[float32], vec.Maximum[float32])
	least := floatExtreme(math.Inf(1), vec.Min[float32], vec.Minimum[float32])
	return byFold{
		kernel.Sum:  widenedReduction(half, floatSum[float32](), floatSum[float64](), finishFloatSum),
		kernel.Mean: widenedReduction(half, floatSum[float32](), floatSum[float64](), finishMean),
		kernel.Max:  widenedReduction(half, greatest, greatest, finishTotal),
		kernel.Min:  widenedReduction(half, least, least, finishTotal),
	}
}

// widenedReduction is newReduction for half floats, from the parts of a float32 reduction.
func widenedReduction[T element](half raw.DType, first *folder[float32, T], later *folder[T, T], finish func([]float32, []T, int)) func(out, in *raw.Tensor) {
	widened := &folder[uint16, T]{identity: first.identity}
	widened.run = func(x []uint16) T {
		w := widener{dtypes: dtypes{1: half}}
		defer w.release()
		return first.run(w.widenInput(x))
	}
	widened.rows = func(totals []T, x []uint16, stride int) {
		w := widener{dtypes: dtypes{1: half}}
		defer w.release()
		for start := 0; start < len(x); start += stride {
			first.rows(totals, w.widenInput(x[start:min(start+len(totals), len(x))]), stride)
		}
	}
	return newReduction(widened, later, func(dst []uint16, totals []T, count int) {
		w := widener{dtypes: dtypes{half}}
		defer w.release()
		finish(view[float32](w.widen(block{bytesOf(dst)})[0]), totals, count)
		w.narrow(bytesOf(dst))
	})
}

func integerReductions[I integer](dtype raw.DType) byFold {
	lowest, highest := raw.IntegerRange(dtype)
	greatest := &folder[I, I]{identity: I(lowest), run: slices.Max[[]I], rows: rowByRow(func(totals, x []I) {
		for i, v := range x {
			totals[i] = max(totals[i], v)
		}
	})}
	least := &folder[I, I]{identity: I(highest), run: slices.Min[[]I], rows: rowByRow(func(totals, x []I) {
		for i, v := range x {
			totals[i] = min(totals[i], v)
		}
	})}
	return byFold{
		kernel.Sum:  newReduction(integerSum[I](), integerSum[int64](), finishTotal),
		kernel.Mean: newReduction(integerSum[I](), integerSum[int64](), finishMean),
		kernel.Prod: newReduction(integerProduct[I](), integerProduct[int64](), finishTotal),
		kernel.Max:  newReduction(greatest, greatest, finishTotal),
		kernel.Min:  newReduction(least, least, finishTotal),
	}
}

// boolReductions has "any" for Sum and Max, and "all" for the rest.
func boolReductions() byFold {
	table := integerReductions[uint8](raw.Bool)
	table[kernel.Sum], table[kernel.Mean], table[kernel.Prod] = table[kernel.Max], table[kernel.Min], table[kernel.Min]
	return table
}

func finishTotal[E, T element](dst []E, totals []T, _ int) {
	for i, total := range totals {
		dst[i] = E(total)
	}
}

func finishFloatSum[F vec.Float](dst []F, totals []float64, count int) {
	if unsafe.Sizeof(dst[0]) == 4 && len(totals) >= shortRun {
		vec.Narrow(view[float32](bytesOf(dst)), totals)
	} else {
		finishTotal(dst, totals, count)
	}
}

func finishMean[E, T element](dst []E, totals []T, count int) {
	for i, total := range totals {
		dst[i] = E(total / T(count))
	}
}

// rowByRow makes a folder's rows from a function that folds one row into totals of its length.
func rowByRow[E, T element](row func(totals []T, x []E)) func([]T, []E, int) {
	return func(totals []T, x []E, stride int) {
		for start := 0; start < len(x); start += stride {
			n := min(len(totals), len(x)-start)
			row(totals[:n], x[start:start+n])
		}
	}
}

// sumPieces holds, by level, how many elements give each running sum of a kernel about 32 terms.
var sumPieces = [...]int{isa.Portable: 32, isa.NEON: 128, isa.AVX2: 512, isa.AVX512: 1024}

// sumByHalves adds the sums of the pieces of [lo, hi) pairwise, which keeps a long run accurate.
func sumByHalves(lo, hi int, sum func(lo, hi int) float64) float64 {
	piece := sumPieces[isa.Active]
	if hi-lo <= piece {
		return sum(lo, hi)
	}
	middle := lo + countPieces(hi-lo, 2*piece)*piece
	return sumByHalves(lo, middle, sum) + sumByHalves(middle, hi, sum)
}

func floatSum[F vec.Float]() *folder[F, float64] {
	run := vec.Sum[F]
	if unsafe.Sizeof(F(0)) == 8 { // a float32 has digits to spare in a float64 sum
		run = func(x []F) float64 {
			return sumByHalves(0, len(x), func(lo, hi int) float64 { return vec.Sum(x[lo:hi]) })
		}
	}
	return &folder[F, float64]{run: run, rows: addRows[F], shortRuns: addShortRuns[F]}
}

func addShortRuns[F vec.Float](totals []float64, x []F, n int) {
	for i := range totals {
		sum := 0.0
		for _, v := range x[i*n:][:n] {
			sum += float64(v)
		}
		totals[i] = sum
	}
}

func addRows[F vec.Float](totals []float64, x []F, stride int) {
	start := 0
	for ; start+3*stride+len(totals) <= len(x); start += 4 * stride {
		vec.AddFourRows(totals, x[start:], x[start+stride:], x[start+2*stride:], x[start+3*stride:])
	}
	for ; start < len(x); start += stride {
		vec.AddRow(totals[:min(len(totals), len(x)-start)], x[start:])
	}
}

func floatExtreme[F vec.Float](identity float64, run func([]F) (float64, bool), pair func(dst, x, y []F)) *folder[F, F] {
	return &folder[F, F]{identity: F(identity), run: func(x []F) F {
		extreme, nan := run(x)
		if nan {
			return F(math.NaN())
		}
		return F(extreme)
	}, rows: rowByRow(func(totals, x []F) { pair(totals, totals, x) })}
}

func integerSum[I integer]() *folder[I, int64] {
	return &folder[I, int64]{run: func(x []I) (sum int64) {
		for _, v := range x {
			sum += int64(v)
		}
		return sum
	}, rows: rowByRow(func(totals []int64, x []I) {
		for i, v := range x {
			totals[i] += int64(v)
		}
	})}
}

func integerProduct[I integer]() *folder[I, int64] {
	return &folder[I, int64]{identity: 1, run: func(x []I) int64 {
		product := int64(1)
		for _, v := range x {
			product *= int64(v)
		}
		return product
	}, rows: rowByRow(func(totals []int64, x []I) {
		for i, v := range x {
			totals[i] *= int64(v)
		}
	})}
}
