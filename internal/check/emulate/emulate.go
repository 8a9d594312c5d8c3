// Package emulate lets tests run x86's dot-product instructions on a processor that lacks them.
//
// The test starts itself again under ptrace. Each time that copy meets an illegal instruction, this
// package decodes its bytes and computes its result, as Intel's manual describes. All else runs for real.
package emulate

import (
	"encoding/binary"
	"fmt"
	"math"
)

// An Instruction is VPDPBUSD or VDPBF16PS on three registers.
type Instruction struct {
	Encoding    string // its bytes
	floats      bool
	vectorBytes int
	sum, x, y   int
}

// String spells the instruction as objdump does in Intel's syntax.
func (i Instruction) String() string {
	name, register := "vpdpbusd", "zmm"
	if i.floats {
		name = "vdpbf16ps"
	}
	if i.vectorBytes == 32 {
		name, register = "{vex} "+name, "ymm"
	}
	return fmt.Sprintf("%s %s%d,%[2]s%[4]d,%[2]s%[5]d", name, register, i.sum, i.x, i.y)
}

func decode(code [8]byte) (i Instruction, ok bool) {
	inverted := func(at, bit int) int { return int(^code[at] >> bit & 1) }
	var modRM byte
	switch prefix := code[2] & 0x87; {
	case code[0] == 0xc4 && code[1]&0x1f == 2 && prefix == 5 && code[3] == 0x50:
		i, modRM = Instruction{Encoding: string(code[:5]), vectorBytes: 32}, code[4]
	case code[0] == 0x62 && code[1]&0xf == 2 && code[3]&^8 == 0x40 && (prefix == 5 && code[4] == 0x50 || prefix == 6 && code[4] == 0x52):
		i, modRM = Instruction{string(code[:6]), prefix == 6, 64, inverted(1, 4) << 4, inverted(3, 3) << 4, inverted(1, 6) << 4}, code[5]
	default:
		return i, false
	}
	i.sum |= inverted(1, 7)<<3 | int(modRM>>3&7)
	i.x |= int(^code[2] >> 3 & 15)
	i.y |= inverted(1, 5)<<3 | int(modRM&7)
	return i, modRM>>6 == 3
}

// run changes the registers, which are in the standard layout of XSAVE on Intel's processors.
func (i Instruction) run(state []byte) {
	const inUse, xmm, ymm, zmm, upperZMM = 512, 160, 576, 1152, 1664
	lane := func(register, at int) []byte {
		switch {
		case register >= 16:
			return state[upperZMM+64*(register-16)+at:]
		case at < 16:
			return state[xmm+16*register+at:]
		case at < 32:
			return state[ymm+16*register+at-16:]
		}
		return state[zmm+32*register+at-32:]
	}
	for at := 0; at < i.vectorBytes; at += 4 {
		sum := lane(i.sum, at)
		binary.LittleEndian.PutUint32(sum, i.dot(binary.LittleEndian.Uint32(sum), lane(i.x, at), lane(i.y, at)))
	}
	if state[inUse] |= 0b110; i.vectorBytes == 64 {
		state[inUse] |= 0b11000000
	}
}

func (i Instruction) dot(sum uint32, x, y []byte) uint32 {
	if !i.floats {
		for k := range 4 {
			sum += uint32(int32(x[k]) * int32(int8(y[k])))
		}
		return sum
	}
	value := func(bits uint32) float64 { // a subnormal counts as zero
		if bits>>23&0xff == 0 {
			bits &= 1 << 31
		}
		return float64(math.Float32frombits(bits))
	}
	for _, at := range []int{2, 0} {
		product := value(uint32(binary.LittleEndian.Uint16(x[at:]))<<16) * value(uint32(binary.LittleEndian.Uint16(y[at:]))<<16)
		sum = math.Float32bits(float32(value(math.Float32bits(float32(value(sum) + product)))))
	}
	return sum
}
