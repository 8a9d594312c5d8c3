package main

// These kernels take a few rows of A through a B that they read once, where it lies, and widen in
// registers. Memory is their limit, so they ask for B's lines well ahead.

func fewRowKernels(m machine) {
	for _, f := range []floatFormat{single, float16, bfloat16} {
		crossDots(m, f)
		addRows(m, f)
		if f != single {
			widenRuns(m, f)
		}
	}
}

// fewRows is the most rows of A in one call.
func fewRows(m machine) int {
	if m.common().vectors > 16 {
		return 4
	}
	return 3
}

// crossDots emits the dot products of each row of A with the columns of B, four columns at a time.
func crossDots(m machine, f floatFormat) {
	const (
		columns                             = 4
		left, fours, next, out, ahead, b, a = gp(0), gp(1), gp(2), gp(3), gp(4), gp(5), gp(5 + columns)
	)
	lanes := m.common().lanes()
	m.begin("crossDots"+f.name, "crossDotsArgs")
	forEachCase(m, "rows", fewRows(m), func(i int) {
		rows := i + 1
		sum := func(row, column int) vreg { return vreg(row*columns + column) }
		fromA, fromB := sum(rows, 0), sum(rows, rows)
		step := func(vector int, masked bool) {
			for row := range rows {
				if m.loadVector(fromA+vreg(row), (a + gp(row)).at(4*vector*lanes)); masked {
					m.combineMemory(andBits, fromA+vreg(row), left.at(0))
				}
			}
			for column := range columns {
				if m.widen(fromB, f, (b + gp(column)).at(f.size*vector*lanes)); masked {
					m.combineMemory(andBits, fromB, left.at(0))
				}
				for row := range rows {
					m.fma(sum(row, column), fromA+vreg(row), fromB)
				}
			}
		}
		steps := func(vectors int) {
			for vector := range vectors {
				step(vector, false)
			}
			for column := range gp(columns) {
				m.prefetch((b + column).at(0).plus(ahead))
				m.advance(b+column, f.size*vectors*lanes)
			}
			for row := range gp(rows) {
				m.advance(a+row, 4*vectors*lanes)
			}
		}
		m.load(next, "b")
		m.load(out, "out")
		m.load(ahead, "ahead")
		times(m, "fours", fours, func() {
			for column := range gp(columns) {
				m.move(b+column, next)
				m.addField(next, "bStride")
			}
			m.load(a, "a")
			for row := range gp(rows - 1) {
				m.move(a+row+1, a+row)
				m.addField(a+row+1, "aStride")
			}
			for v := range fromA {
				m.zero(v)
			}
			times(m, "lines", left, func() { steps(cacheLine / f.size / lanes) })
			times(m, "vectors", left, func() { steps(1) })
			when(m, "mask", left, func() { // the last vector overlaps the one before it
				for column := range gp(columns) {
					m.addField(b+column, "bBack")
				}
				for row := range gp(rows) {
					m.addField(a+row, "aBack")
				}
				step(0, true)
			})
			m.move(left, out)
			for row := range rows {
				m.storeTotals(left.at(0), [4]vreg{sum(row, 0), sum(row, 1), sum(row, 2), sum(row, 3)}, fromB)
				m.addField(left, "outStride")
			}
			m.advance(out, 4*columns)
		})
	})
}

// addRows emits C += A·B for a few rows of B, one panel of columns at a time. A's rows are interleaved.
func addRows(m machine, f floatFormat) {
	const left, panels, panel, c, ahead, b, a, rowOfC = gp(0), gp(1), gp(2), gp(3), gp(4), gp(5), gp(6), gp(7)
	l := m.common()
	vectors := 4
	if l.vectors <= 16 {
		vectors = 2
	}
	m.begin("addRows"+f.name, "addRowsArgs")
	forEachCase(m, "rows", 4, func(i int) {
		rows := i + 1
		sum := func(row, v int) vreg { return vreg(row*vectors + v) }
		fromB, fromA := sum(rows, 0), sum(rows+1, 0)
		eachOfC := func(body func(v vreg, at address)) {
			m.move(rowOfC, c)
			for row := range rows {
				for v := range vectors {
					body(sum(row, v), rowOfC.at(v*l.vectorBytes))
				}
				m.addField(rowOfC, "cStride")
			}
		}
		m.load(panel, "b")
		m.load(c, "c")
		m.load(ahead, "ahead")
		times(m, "panels", panels, func() {
			for v := range fromB {
				m.zero(v)
			}
			m.move(b, panel)
			m.load(a, "a")
			times(m, "depth", left, func() {
				for v := range vectors {
					at := b.at(v * l.lanes() * f.size)
					if m.widen(fromB+vreg(v), f, at); at.offset%cacheLine == 0 {
						m.prefetch(at.plus(ahead))
					}
				}
				for row := range rows {
					m.broadcast(fromA, a.at(4*row))
					for v := range vectors {
						m.fma(sum(row, v), fromA, fromB+vreg(v))
					}
				}
				m.advance(a, 4*rows)
				m.addField(b, "bStride")
			})
			eachOfC(func(v vreg, at address) {
				m.combineMemory(addFloats, v, at)
				m.storeVector(at, v)
			})
			m.advance(panel, vectors*l.lanes()*f.size)
			m.advance(c, vectors*l.vectorBytes)
		})
	})
}

// widenRuns emits the conversion of a piece of half floats for packing, and fetches the next piece meanwhile.
func widenRuns(m machine, f floatFormat) {
	const left, runs, fromRun, toRun, ahead, from, to = gp(0), gp(1), gp(2), gp(3), gp(4), gp(5), gp(6)
	l := m.common()
	m.begin("widenRuns"+f.name, "widenRunsArgs")
	m.load(fromRun, "from")
	m.load(toRun, "to")
	m.load(ahead, "ahead")
	times(m, "runs", runs, func() {
		m.move(from, fromRun)
		m.move(to, toRun)
		times(m, "lines", left, func() {
			m.prefetch(from.at(0).plus(ahead))
			for v := range 2 * cacheLine / l.vectorBytes {
				m.widen(0, f, from.at(v*l.vectorBytes/2))
				m.storeVector(to.at(v*l.vectorBytes), 0)
			}
			m.advance(from, cacheLine)
			m.advance(to, 2*cacheLine)
		})
		m.advance(from, -1)
		m.prefetch(from.at(0).plus(ahead)) // a run seldom starts on a line
		m.addField(fromRun, "fromStride")
		m.addField(toRun, "toStride")
	})
	m.end()
}
