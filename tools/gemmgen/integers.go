package main

import "fmt"

// These kernels read the panels of internal/core/quant, and inputs that are rounded to 8 bits.
// Each group of an input is a record: its scale, an offset that undoes the codes' zero, and the integers.

const (
	panelRows                = 16
	groupSize                = 32
	recordOffset, recordData = 4, 8
	// streamAhead is how far ahead of a kernel its weights are fetched, in bytes.
	streamAhead = 1536
)

// An integerMachine also has the integer dot products, which differ most between processors.
type integerMachine interface {
	machine
	// tallTile returns the largest tile for several rows.
	tallTile() integerTile
	// useCodes sets up the last two registers for codes of some bits, and returns the size of a record.
	useCodes(c codes) (recordBytes int)
	// unpack loads a vector of a line of codes. It returns, for each register from w on that it has
	// filled, where in a record's data the integers lie that multiply it.
	unpack(w vreg, a address, line int) []int
	// loadIntegers reads four bytes of a record, for dot.
	loadIntegers(x vreg, a address)
	// startGroup, dot and endGroup leave in each lane of sum that of (code − zero)·integer.
	// They may spoil scratch.
	startGroup(sum vreg, offset address)
	dot(sum, w, x, scratch vreg)
	endGroup(sum vreg, offset address, scratch vreg)

	toFloats(v vreg)
	shiftRight(to, from vreg, bits int)
	// roundInputs emits the kernel that makes records of floats.
	roundInputs()
}

// codes says what a kernel multiplies. Exact codes have no scales, and their sums stay integers.
type codes struct {
	name  string
	bits  int
	exact bool
}

// An integerTile is some rows of the input against some vectors of each of some panels.
type integerTile struct{ rows, panels, vectors int }

func integerKernels(m integerMachine) {
	for _, c := range []codes{{"8", 8, false}, {"4", 4, false}, {"Exact", 8, true}} {
		// One row is bound by memory, which serves several streams faster than one.
		perPanel := panelRows / m.common().lanes()
		tiles := []integerTile{{1, 4 / perPanel, perPanel}}
		for tile := m.tallTile(); 1<<len(tiles) <= tile.rows; {
			tiles = append(tiles, integerTile{1 << len(tiles), 1, tile.vectors})
		}
		m.begin("tiles"+c.name, "tilesArgs")
		forEachCase(m, "shape", len(tiles), func(i int) { tiles[i].emit(m, c) })
	}
}

func (t integerTile) emit(m integerMachine, c codes) {
	const left, panels, panel, out, x, bias, scales, lines = gp(0), gp(1), gp(2), gp(3), gp(4), gp(5), gp(6), gp(7)
	const stream, stream3, pointer = gp(8), gp(9), gp(10)
	l, record, width := m.common(), m.useCodes(c), t.panels*t.vectors
	total := func(row, v int) vreg { return vreg(row*width + v) }
	sum := func(row, v int) vreg { return total(t.rows+row, v) }
	fromX, scratch, w := sum(t.rows, 0), sum(t.rows, 1), sum(t.rows, 2)
	// in returns vector v of what lies at base in the first panel, where a vector covers so many bytes.
	in := func(base gp, offset, v, bytes int) address {
		a := address{base: base, offset: offset + v%t.vectors*bytes}
		a.index, a.scale = [...]gp{0, stream, stream, stream3}[v/t.vectors], [...]int{0, 1, 2, 1}[v/t.vectors]
		return a
	}
	eachSum := func(body func(row, v int)) {
		for i := range t.rows * width {
			body(i/width, i%width)
		}
	}
	line := func(i int) {
		together := width // vectors that are unpacked at once, to share the loads of the input
		if l.vectors <= 16 {
			together = 1
		}
		for first := 0; first < width; first += together {
			var parts []int
			for v := first; v < first+together; v++ {
				if v%t.vectors == 0 {
					m.prefetch(in(lines, i*cacheLine+streamAhead, v, 0))
				}
				parts = m.unpack(w+vreg(2*(v-first)), in(lines, i*cacheLine, v, l.vectorBytes), i)
			}
			for part, offset := range parts {
				for row := range t.rows {
					m.loadIntegers(fromX, x.at(row*record+recordData+offset))
					for v := first; v < first+together; v++ {
						m.dot(sum(row, v), w+vreg(2*(v-first)+part), fromX, scratch)
					}
				}
			}
		}
	}
	group := func() {
		eachSum(func(row, v int) { m.startGroup(sum(row, v), x.at(row*record+recordOffset)) })
		for i := range c.bits {
			line(i)
		}
		for v := range width {
			if !c.exact {
				m.widen(w, bfloat16, in(scales, 0, v, l.vectorBytes/2))
			}
			if !c.exact && v%t.vectors == 0 {
				m.prefetch(in(scales, streamAhead, v, 0))
			}
			for row := range t.rows {
				if m.endGroup(sum(row, v), x.at(row*record+recordOffset), scratch); c.exact {
					m.combine(addInts, total(row, v), total(row, v), sum(row, v))
					continue
				}
				m.toFloats(sum(row, v))
				m.broadcast(fromX, x.at(row*record))
				m.combine(mulFloats, fromX, fromX, w)
				m.fma(total(row, v), sum(row, v), fromX)
			}
		}
		m.advance(scales, 2*panelRows)
		m.advance(lines, c.bits*cacheLine)
		m.addField(x, "xStride")
	}
	useStreams := func(field string) {
		if t.panels > 1 {
			m.load(stream, field)
			m.move(stream3, stream)
			m.addField(stream3, field)
			m.addField(stream3, field)
		}
	}

	m.load(panel, "scales")
	m.load(out, "out")
	m.load(bias, "bias")
	times(m, "panels", panels, func() {
		eachSum(func(row, v int) { m.zero(total(row, v)) })
		m.load(x, "x")
		m.move(scales, panel)
		m.move(lines, panel)
		m.addField(lines, "toCodes")
		useStreams("stream")
		times(m, "groups", left, group)
		useStreams("outStream")
		if !c.exact {
			when(m, "bias", left, func() {
				eachSum(func(row, v int) { m.combineMemory(addFloats, total(row, v), in(bias, 0, v, l.vectorBytes)) })
			})
		}
		m.move(pointer, out)
		eachSum(func(row, v int) {
			if m.storeVector(in(pointer, 0, v, l.vectorBytes), total(row, v)); v == width-1 {
				m.addField(pointer, "outStride")
			}
		})
		m.addField(panel, "panelStride")
		m.advance(out, 4*panelRows)
		m.advance(bias, 4*panelRows)
	})
}

// decodeKernels emits the conversion of a panel's groups to float32, with a row of 16 for each column.
func decodeKernels(m integerMachine) {
	const left, scales, lines, out = gp(0), gp(1), gp(2), gp(3)
	const mask, minusZero, t, scale, packed = vreg(0), vreg(1), vreg(2), vreg(3), vreg(7)
	l := m.common()
	for _, bits := range []int{8, 4} {
		m.begin(fmt.Sprint("decode", bits), "decodeArgs")
		m.constant(mask, 1<<bits-1)
		m.constant(minusZero, -(uint32(1) << (bits - 1)))
		m.load(scales, "scales")
		m.load(lines, "codes")
		m.load(out, "out")
		vectors := panelRows / l.lanes()
		times(m, "groups", left, func() {
			for v := range vectors {
				m.widen(scale+vreg(v), bfloat16, scales.at(v*l.vectorBytes/2))
			}
			m.advance(scales, 2*panelRows)
			times(m, "bits", gp(4), func() { // a group has as many lines as a code has bits
				for v := range vectors {
					m.loadVector(packed+vreg(v), lines.at(v*l.vectorBytes))
				}
				for column := range 32 / bits {
					for v := range vectors {
						m.shiftRight(t, packed+vreg(v), column%4*8+column/4*4)
						m.combine(andBits, t, t, mask)
						m.combine(addInts, t, t, minusZero)
						m.toFloats(t)
						m.combine(mulFloats, t, t, scale+vreg(v))
						m.storeVector(out.at(v*l.vectorBytes), t)
					}
					m.addField(out, "outStride")
				}
				m.advance(lines, cacheLine)
			})
		})
		m.end()
	}
}
