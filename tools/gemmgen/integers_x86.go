package main

import (
	"math"
)

// x86Integers multiplies bytes with VNNI if it has that. Otherwise 4-bit codes use VPMADDUBSW, whose
// 16-bit sums they cannot overflow within a group, and 8-bit ones are widened for VPMADDWD.
type x86Integers struct {
	*x86Machine
	vnni bool
	codes
}

func newX86Integers(set instructionSet, vnni bool) *x86Integers {
	m := &x86Integers{x86Machine: newX86Machine(set), vnni: vnni}
	if vnni {
		m.suffix += "VNNI"
	}
	return m
}

func (m *x86Integers) mask() vreg { return vreg(m.vectors - 1) }
func (m *x86Integers) ones() vreg { return vreg(m.vectors - 2) }

func (m *x86Integers) tallTile() integerTile { return integerTile{m.vectors / 4, 1, 1} }

func (m *x86Integers) useCodes(c codes) int {
	switch m.codes = c; {
	case c.bits == 4:
		m.constant(m.mask(), 0x0f0f0f0f)
		m.constant(m.ones(), 0x00010001)
	case !m.vnni:
		m.constant(m.mask(), 0x00ff00ff)
		return recordData + 2*groupSize
	}
	return recordData + groupSize
}

func (m *x86Integers) unpack(w vreg, a address, line int) []int {
	if m.loadVector(w, a); m.bits == 8 && m.vnni {
		return []int{4 * line}
	}
	m.emit("VPSRLW $%d, %s, %s", m.bits, m.v(w), m.v(w+1))
	m.combine(andBits, w, w, m.mask())
	if m.bits == 8 {
		return []int{4 * line, groupSize + 4*line}
	}
	m.combine(andBits, w+1, w+1, m.mask())
	return []int{8 * line, 8*line + 4}
}

func (m *x86Integers) loadIntegers(x vreg, a address) { m.broadcast(x, a) }

func (m *x86Integers) shortSums() bool { return m.bits == 4 && !m.vnni }

func (m *x86Integers) startGroup(sum vreg, offset address) {
	if m.shortSums() {
		m.zero(sum)
	} else {
		m.broadcast(sum, offset)
	}
}

func (m *x86Integers) dot(sum, w, x, scratch vreg) {
	switch {
	case m.vnni && m.vectorBytes == avx512.bytes:
		m.three("VPDPBUSD", sum, w, x)
	case m.vnni: // Go's assembler knows only the AVX-512 encoding
		m.emit("LONG $0x%02x%02x%02xc4; BYTE $0x%02x // {vex} vpdpbusd ymm%d,ymm%d,ymm%d",
			0x50, int(^w&15<<3|5), int(^sum&8<<4|0x40|^x&8<<2|2), int(0xc0|sum&7<<3|x&7), sum, w, x)
	case m.shortSums():
		m.three("VPMADDUBSW", scratch, w, x)
		m.three("VPADDW", sum, sum, scratch)
	default:
		m.three("VPMADDWD", scratch, w, x)
		m.three("VPADDD", sum, sum, scratch)
	}
}

func (m *x86Integers) endGroup(sum vreg, offset address, scratch vreg) {
	if m.shortSums() {
		m.three("VPMADDWD", sum, sum, m.ones())
		m.broadcast(scratch, offset)
		m.combine(addInts, sum, sum, scratch)
	}
}

func (m *x86Integers) toFloats(v vreg) { m.emit("VCVTDQ2PS %s, %[1]s", m.v(v)) }

func (m *x86Integers) shiftRight(to, from vreg, bits int) {
	m.emit("VPSRLD $%d, %s, %s", bits, m.v(from), m.v(to))
}

// roundInputs is written for AVX2, which serves AVX-512 as well.
func (m *x86Integers) roundInputs() {
	const left, x, out, wide = gp(0), gp(1), gp(2), gp(3)
	const extreme, t, u, magnitude, least, top = vreg(4), vreg(5), vreg(6), vreg(7), vreg(8), vreg(9)
	acrossLanes := func(name string, v vreg) {
		for _, shuffle := range []string{"VPERMQ $0x4e", "VPSHUFD $0x4e", "VPSHUFD $0xb1"} {
			m.emit("%s, %s, %s", shuffle, m.v(v), m.v(t))
			m.three(name, v, v, t)
		}
	}
	pack := func(name string, to, high vreg) {
		m.three(name, to, to, high)
		m.emit("VPERMQ $0xd8, %s, %[1]s", m.v(to))
	}
	m.begin("round", "roundArgs")
	m.constant(magnitude, math.MaxInt32)
	m.constant(least, math.Float32bits(leastActivation))
	m.constant(top, math.Float32bits(127))
	m.load(x, "x")
	m.load(out, "out")
	times(m, "groups", left, func() {
		for v := range vreg(4) { // as integers, a NaN is the greatest
			m.loadVector(v, x.at(int(v)*m.vectorBytes))
			m.combine(andBits, t, v, magnitude)
			m.three("VPMAXSD", extreme, []vreg{least, extreme}[min(v, 1)], t)
		}
		acrossLanes("VPMAXSD", extreme)
		m.three("VDIVPS", u, top, extreme)
		for v := range vreg(4) {
			m.combine(mulFloats, v, v, u)
			m.emit("VCVTPS2DQ %s, %[1]s", m.v(v))
		}
		m.emit("VDIVSS X%d, X%d, X%d", top, extreme, u)
		m.three("VSUBPS", t, extreme, extreme)
		m.combine(addFloats, u, u, t)
		m.emit("VMOVSS X%d, %s", u, m.at(out.at(0)))

		m.combine(addInts, u, 0, 1)
		m.combine(addInts, t, 2, 3)
		m.combine(addInts, u, u, t)
		acrossLanes("VPADDD", u)
		m.emit("VMOVD X%d, R8", u)
		m.emit("IMULL %s, R8", m.field("minusZero"))
		m.emit("MOVL R8, %s", m.at(out.at(recordOffset)))

		pack("VPACKSSDW", 0, 1)
		pack("VPACKSSDW", 2, 3)
		pack("VPACKSSWB", 0, 2)
		when(m, "widened", wide, func() { // the even bytes and then the odd ones, each in 16 bits
			m.emit("VPSRAW $8, Y0, Y1")
			m.storeVector(out.at(recordData+groupSize), 1)
			m.emit("VPSLLW $8, Y0, Y0")
			m.emit("VPSRAW $8, Y0, Y0")
		})
		m.storeVector(out.at(recordData), 0)
		m.advance(x, 4*groupSize)
		m.addField(out, "outStride")
	})
	m.end()
}

// leastActivation is quant.LeastActivation.
const leastActivation = 0x1p-100
