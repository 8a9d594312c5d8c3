package vec

import (
	"math"
	"unsafe"

	"github.com/x448/float16"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/isa"
)

// These casts round to nearest, ties to even. Their slices must not overlap.

// FromFloat16 sets dst to the float16 numbers whose bits are in x.
func FromFloat16(dst []float32, x []uint16) {
	loops := &halfLoops[isa.Active]
	for i, bits := range castBlocks(dst, x, loops.block, loops.fromFloat16) {
		dst[i] = float16.Frombits(bits).Float32()
	}
}

// ToFloat16 sets dst to the bits of x as float16.
func ToFloat16(dst []uint16, x []float32) {
	loops := &halfLoops[isa.Active]
	for i, v := range castBlocks(dst, x, loops.block, loops.toFloat16) {
		dst[i] = float16.Fromfloat32(v).Bits()
	}
}

// FromBFloat16 sets dst to the bfloat16 numbers whose bits are in x.
func FromBFloat16(dst []float32, x []uint16) {
	loops := &halfLoops[isa.Active]
	for i, bits := range castBlocks(dst, x, loops.block, loops.fromBFloat16) {
		dst[i] = math.Float32frombits(uint32(bits) << 16)
	}
}

// ToBFloat16 sets dst to the bits of x as bfloat16.
func ToBFloat16(dst []uint16, x []float32) {
	const infinity, sign, quiet = 0xff << 23, 1 << 31, 1 << 22
	loops := &halfLoops[isa.Active]
	for i, v := range castBlocks(dst, x, loops.block, loops.toBFloat16) {
		bits := math.Float32bits(v)
		rounded := bits + 0x7fff + bits>>16&1
		if bits&^sign > infinity {
			rounded = bits | quiet
		}
		dst[i] = uint16(rounded >> 16)
	}
}

// castLoop converts at least one whole block.
type castLoop func(dst, src *byte, blocks int)

// castLoops is the assembly of one level. The portable level has none.
type castLoops struct {
	block                                            int // in elements
	fromFloat16, toFloat16, fromBFloat16, toBFloat16 castLoop
}

// castBlocks converts all of x if the assembly can, and otherwise returns it for Go to convert.
func castBlocks[To, From uint16 | float32](dst []To, x []From, block int, loop castLoop) (undone []From) {
	n := len(dst)
	if len(x) < n {
		panic(shortSlice + "a cast")
	}
	if loop == nil || n < block {
		return x[:n]
	}
	loop((*byte)(unsafe.Pointer(&dst[0])), (*byte)(unsafe.Pointer(&x[0])), n/block)
	if n%block != 0 { // the last block overlaps the one before it
		loop((*byte)(unsafe.Pointer(&dst[n-block])), (*byte)(unsafe.Pointer(&x[n-block])), 1)
	}
	return nil
}
