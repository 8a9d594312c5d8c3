package raw

import (
	"math"

	"github.com/x448/float16"
)

// HalfToFloat widens the bits of a Float16 or BFloat16.
func HalfToFloat(d DType, bits uint16) float32 {
	if d == Float16 {
		return float16.Frombits(bits).Float32()
	}
	return math.Float32frombits(uint32(bits) << 16)
}

// FloatToHalf rounds to the nearest Float16 or BFloat16, ties to even.
func FloatToHalf(d DType, v float64) uint16 {
	single := roundToOdd(v)
	if d == Float16 {
		return float16.Fromfloat32(single).Bits()
	}
	bits := math.Float32bits(single)
	if math.IsNaN(v) {
		return uint16(bits>>16) | 0x40
	}
	return uint16((bits + 0x7fff + bits>>16&1) >> 16)
}

// roundToOdd narrows v so that rounding it again gives what rounding once would.
func roundToOdd(v float64) float32 {
	single := float32(v)
	if float64(single) == v || math.IsNaN(v) {
		return single
	}
	bits := math.Float32bits(single)
	if math.Abs(float64(single)) > math.Abs(v) {
		bits--
	}
	return math.Float32frombits(bits | 1)
}
