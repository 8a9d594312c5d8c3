package bridge

import (
	"encoding/binary"
	"math"

	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/format/array"
)

// widenFloat8 converts 8-bit floats to little-endian bfloat16, which holds each of them exactly.
func widenFloat8(t array.Type, data []byte) []byte {
	var wider [256]uint16
	for b := range wider {
		wider[b] = raw.FloatToHalf(raw.BFloat16, float8Value(t, byte(b)))
	}
	wide := make([]byte, 2*len(data))
	for i, b := range data {
		binary.LittleEndian.PutUint16(wide[2*i:], wider[b])
	}
	return wide
}

func float8Value(t array.Type, b byte) float64 {
	magnitude := b & 0x7f
	switch {
	case t == array.Float8E4M3 && magnitude == 0x7f,
		t == array.Float8E5M2 && magnitude > 0x7c,
		(t == array.Float8E4M3FNUZ || t == array.Float8E5M2FNUZ) && b == 0x80,
		t == array.Float8E8M0 && b == 0xff:
		return math.NaN()
	case t == array.Float8E5M2 && magnitude == 0x7c:
		return math.Inf(int(int8(b)))
	case t == array.Float8E4M3:
		return finiteFloat8(b, 3, 7)
	case t == array.Float8E4M3FNUZ:
		return finiteFloat8(b, 3, 8)
	case t == array.Float8E5M2:
		return finiteFloat8(b, 2, 15)
	case t == array.Float8E5M2FNUZ:
		return finiteFloat8(b, 2, 16)
	}
	return math.Ldexp(1, int(b)-127)
}

// finiteFloat8 decodes a sign bit, a biased exponent and a fraction.
func finiteFloat8(b byte, fractionBits, bias int) float64 {
	exponent, significand := int(b&0x7f)>>fractionBits, int(b)&(1<<fractionBits-1)
	if exponent > 0 {
		significand += 1 << fractionBits
	}
	return math.Copysign(math.Ldexp(float64(significand), max(exponent, 1)-bias-fractionBits), float64(int8(b)))
}
