package cpu

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/vec"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

func init() {
	kernel.Register(Backend, func(_ kernel.Copy, a kernel.Args) bool {
		copyTensor(a.Out[0], a.In[0])
		return true
	})
	kernel.Register(Backend, func(k kernel.Fill, a kernel.Args) bool {
		f := formula{apply: fillBlock, wordWidth: a.Out[0].DType().Size(), word: encodeWord(k.Value, a.Out[0].DType())}
		runSweep(f, memoryGrain, a.Out[0])
		return true
	})
}

func copyTensor(dst, src *raw.Tensor) {
	var f formula
	if dst.DType() != src.DType() {
		f.apply = casts[src.DType()][dst.DType()]
	}
	runSweep(f, memoryGrain, dst, src)
}

// casts holds the conversions by source dtype, then by destination.
var casts = [...]byDType{
	raw.Bool: castsFrom[uint8](), raw.Uint8: castsFrom[uint8](), raw.Int8: castsFrom[int8](),
	raw.Int16: castsFrom[int16](), raw.Int32: castsFrom[int32](), raw.Int64: castsFrom[int64](),
	raw.Float32: castsFrom[float32](), raw.Float64: castsFrom[float64](),
}

func init() {
	casts[raw.Float32][raw.Float64] = func(_ formula, b block) { vec.Widen(view[float64](b[0]), view[float32](b[1])) }
	casts[raw.Float64][raw.Float32] = func(_ formula, b block) { vec.Narrow(view[float32](b[0]), view[float64](b[1])) }
	halves := []raw.DType{raw.Float16, raw.BFloat16}
	for _, half := range halves {
		casts[raw.Float32][half] = func(_ formula, b block) { narrowRun(half, view[uint16](b[0]), view[float32](b[1])) }
	}
	for _, half := range halves {
		for dtype, onward := range casts[raw.Float32] { // float32 holds every half float exactly
			casts[half][dtype] = func(f formula, b block) {
				w := widener{dtypes: dtypes{1: half}}
				onward(f, w.widen(b))
				w.release()
			}
		}
		casts[half][raw.Float32] = func(_ formula, b block) { widenRun(half, view[float32](b[0]), view[uint16](b[1])) }
	}
}

func castsFrom[E element]() byDType {
	toHalf := func(half raw.DType) func(formula, block) {
		return func(_ formula, b block) {
			dst := view[uint16](b[0])
			for i, v := range view[E](b[1]) {
				dst[i] = raw.FloatToHalf(half, float64(v))
			}
		}
	}
	return byDType{
		raw.Bool: castToBool[E], raw.Uint8: cast[uint8, E], raw.Int8: cast[int8, E],
		raw.Int16: cast[int16, E], raw.Int32: cast[int32, E], raw.Int64: cast[int64, E],
		raw.Float16: toHalf(raw.Float16), raw.BFloat16: toHalf(raw.BFloat16),
		raw.Float32: cast[float32, E], raw.Float64: cast[float64, E],
	}
}

func cast[To, From element](_ formula, b block) {
	dst := view[To](b[0])
	for i, v := range view[From](b[1])[:len(dst)] {
		dst[i] = raw.Convert[To](v)
	}
}

func castToBool[E element](_ formula, b block) {
	dst := view[bool](b[0])
	for i, v := range view[E](b[1])[:len(dst)] {
		dst[i] = v != 0
	}
}

// encodeWord returns the bits of a value in a dtype.
func encodeWord(value float64, dtype raw.DType) uint64 {
	switch dtype {
	case raw.Bool:
		if value != 0 {
			return 1
		}
		return 0
	case raw.Float16, raw.BFloat16:
		return uint64(raw.FloatToHalf(dtype, value))
	case raw.Float32:
		return uint64(math.Float32bits(float32(value)))
	case raw.Float64:
		return math.Float64bits(value)
	}
	return uint64(raw.Convert[int64](value))
}

func fillBlock(f formula, b block) {
	switch {
	case f.word == 0:
		clear(b[0])
	case f.wordWidth == 1:
		fillWords(b[0], uint8(f.word))
	case f.wordWidth == 2:
		fillWords(view[uint16](b[0]), uint16(f.word))
	case f.wordWidth == 4:
		fillWords(view[uint32](b[0]), uint32(f.word))
	default:
		fillWords(view[uint64](b[0]), f.word)
	}
}
