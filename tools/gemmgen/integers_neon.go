package main

import "math"

// neonIntegers multiplies signed bytes, with SDOT if it has that. Flipping the top bit of an 8-bit
// code subtracts its zero, so only 4-bit codes need a record's offset.
type neonIntegers struct {
	*neonMachine
	sdot bool
	codes
}

func newNEONIntegers(sdot bool) *neonIntegers {
	m := &neonIntegers{neonMachine: newNEONMachine(), sdot: sdot}
	if sdot {
		m.suffix += "Dot"
	}
	return m
}

const neonMask = neonScratch - 1

var (
	sdotByLane = encoded{"sdot v%d.4s, v%d.16b, v%d.4b[0]", 0x4f80e000}
	smull      = encoded{"smull v%d.8h, v%d.8b, v%d.8b", 0x0e20c000}
	smull2     = encoded{"smull2 v%d.8h, v%d.16b, v%d.16b", 0x4e20c000}
	addPairs16 = encoded{"addp v%d.8h, v%d.8h, v%d.8h", 0x4e60bc00}
	addPairs32 = encoded{"addp v%d.4s, v%d.4s, v%d.4s", 0x4ea0bc00}
	saddlp     = encoded{"saddlp v%[1]d.4s, v%[2]d.8h", 0x4e602800}
	sadalp     = encoded{"sadalp v%[1]d.4s, v%[2]d.8h", 0x4e606800}
	scvtf      = encoded{"scvtf v%[1]d.4s, v%[2]d.4s", 0x4e21d800}
	fcvtns     = encoded{"fcvtns v%[1]d.4s, v%[2]d.4s", 0x4e21a800}
	fdiv       = encoded{"fdiv v%d, v%d, v%d", 0x6e20fc00}
	fsub       = encoded{"fsub v%d, v%d, v%d", 0x4ea0d400}
	umax       = encoded{"umax v%d.4s, v%d.4s, v%d.4s", 0x6ea06400}
	umaxPairs  = encoded{"umaxp v%d.4s, v%d.4s, v%d.4s", 0x6ea0a400}
)

func (m *neonIntegers) tallTile() integerTile { return integerTile{4, 1, 2} }

func (m *neonIntegers) useCodes(c codes) int {
	m.codes = c
	m.constant(neonMask, map[int]uint32{4: 0x0f0f0f0f, 8: 0x80808080}[c.bits])
	return recordData + groupSize
}

func (m *neonIntegers) unpack(w vreg, a address, line int) []int {
	if m.loadVector(w, a); m.bits == 8 {
		m.emit("VEOR V%d.B16, V%d.B16, V%[2]d.B16", neonMask, w)
		return []int{4 * line}
	}
	m.emit("VUSHR $4, V%d.B16, V%d.B16", w, w+1)
	m.combine(andBits, w, w, neonMask)
	return []int{8 * line, 8*line + 4}
}

func (m *neonIntegers) loadIntegers(x vreg, a address) {
	if m.sdot {
		m.emit("FMOVS %s, F%d", m.at(a), x)
	} else {
		m.broadcast(x, a)
	}
}

func (m *neonIntegers) startGroup(sum vreg, offset address) {
	if m.bits == 4 {
		m.broadcast(sum, offset)
	} else {
		m.zero(sum)
	}
}

func (m *neonIntegers) dot(sum, w, x, scratch vreg) {
	if m.sdot {
		m.word(sdotByLane, sum, w, x)
		return
	}
	m.word(smull, scratch, w, x)
	m.word(smull2, neonScratch, w, x)
	if !m.exact { // no rounded input is -128, so two products fit in 16 bits
		m.word(addPairs16, scratch, scratch, neonScratch)
		m.word(sadalp, sum, scratch, 0)
		return
	}
	m.word(saddlp, scratch, scratch, 0)
	m.word(saddlp, neonScratch, neonScratch, 0)
	m.word(addPairs32, scratch, scratch, neonScratch)
	m.combine(addInts, sum, sum, scratch)
}

func (m *neonIntegers) endGroup(vreg, address, vreg) {}

func (m *neonIntegers) toFloats(v vreg) { m.word(scvtf, v, v, 0) }

func (m *neonIntegers) shiftRight(to, from vreg, bits int) {
	if bits == 0 {
		m.combine(andBits, to, from, from)
	} else {
		m.emit("VUSHR $%d, V%d.S4, V%d.S4", bits, from, to)
	}
}

func (m *neonIntegers) roundInputs() {
	const left, x, out, offset, minusZero = gp(0), gp(1), gp(2), gp(3), gp(4)
	const extreme, t, u, magnitude, least, top = vreg(8), vreg(9), vreg(10), vreg(11), vreg(12), vreg(13)
	m.begin("round", "roundArgs")
	m.constant(magnitude, math.MaxInt32)
	m.constant(least, math.Float32bits(leastActivation))
	m.constant(top, math.Float32bits(127))
	m.load(x, "x")
	m.load(out, "out")
	m.load(minusZero, "minusZero")
	times(m, "groups", left, func() {
		for v := range extreme { // as integers, a NaN is the greatest
			m.loadVector(v, x.at(int(v)*neonBytes))
			m.combine(andBits, t, v, magnitude)
			m.word(umax, extreme, []vreg{least, extreme}[min(v, 1)], t)
		}
		m.word(umaxPairs, extreme, extreme, extreme)
		m.word(umaxPairs, extreme, extreme, extreme)
		m.word(fdiv, u, top, extreme)
		m.zero(t)
		for v := range extreme {
			m.combine(mulFloats, v, v, u)
			m.word(fcvtns, v, v, 0)
			m.combine(addInts, t, t, v)
		}
		m.word(addPairs32, t, t, t)
		m.word(addPairs32, t, t, t)
		m.emit("VMOV V%d.S[0], %s", t, m.r(offset))
		m.emit("MULW %s, %s", m.r(minusZero), m.r(offset))
		m.emit("MOVW %s, %s", m.r(offset), m.at(out.at(recordOffset)))

		m.word(fdiv, u, extreme, top)
		m.word(fsub, t, extreme, extreme)
		m.combine(addFloats, u, u, t)
		m.emit("FMOVS F%d, %s", u, m.at(out.at(0)))

		for v := 0; v < int(extreme); v += 4 { // keep the low byte of each lane
			m.emit("VUZP1 V%d.H8, V%d.H8, V%[2]d.H8", v+1, v)
			m.emit("VUZP1 V%d.H8, V%d.H8, V%[2]d.H8", v+3, v+2)
			m.emit("VUZP1 V%d.B16, V%d.B16, V%[2]d.B16", v+2, v)
			m.storeVector(out.at(recordData+4*v), vreg(v))
		}
		m.advance(x, 4*groupSize)
		m.addField(out, "outStride")
	})
	m.end()
}
