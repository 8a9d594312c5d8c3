package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const dotRows = 4

// dots emits out[i] = Σₖ A[i, k]·x[k], four rows at a time and then singly.
// A row's sum is taken in the same order either way.
func (g *x86) dots() {
	g.begin("dots")
	g.setMask()
	a, out := g.load("a"), g.load("out")
	for _, part := range []struct {
		count string
		rows  int
	}{{"fours", dotRows}, {"ones", 1}} {
		left := g.load(part.count)
		g.unlessZero("done", left, func() {
			g.repeat("rows", left, func() { g.dotRows(part.rows, a, out) })
		})
	}
	g.end()
}

func (g *x86) dotRows(n int, a, out reg.Register) {
	sum := func(row, half int) reg.Register { return g.vector(2*row + half) }
	fromX, fromA := g.vector(2*dotRows), g.vector(2*dotRows+1)
	rows := make([]reg.Register, n)
	for i := range rows {
		rows[i] = g.copyOf(a)
		g.ADDQ(g.field("aStride"), a)
		g.zero(sum(i, 0))
		g.zero(sum(i, 1))
	}
	x, k := g.load("x"), g.copyOf(number(0))
	whole := func(vectors int) {
		for half := range vectors {
			g.VMOVUPS(indexed(x, k, 1).Offset(half*g.bytes), fromX)
			for i, row := range rows {
				g.fma(indexed(row, k, 1).Offset(half*g.bytes), fromX, sum(i, half))
			}
		}
		g.ADDQ(number(vectors*g.bytes), k)
	}
	pairs := g.load("pairs")
	g.unlessZero("paired", pairs, func() { g.repeat("pair", pairs, func() { whole(2) }) })
	g.unlessZero("even", g.field("odd"), func() { whole(1) })
	g.unlessZero("whole", g.field("partial"), func() {
		g.maskedLoad(indexed(x, k, 1), fromX)
		for i, row := range rows {
			g.maskedLoad(indexed(row, k, 1), fromA)
			g.fma(fromA, fromX, sum(i, 1))
		}
	})
	for i := range rows {
		g.add(sum(i, 1), sum(i, 0))
		g.storeTotal(2*i, 2*i+1, at(out, i*g.size))
	}
	g.ADDQ(number(n*g.size), out)
}

// storeTotal adds up the lanes of a register, halving its width each time.
func (g *x86) storeTotal(index, scratch int, to operand.Mem) {
	if g.instructionSet == avx512 {
		g.VEXTRACTF64X4(operand.Imm(1), register(reg.S512, index), register(reg.S256, scratch))
		g.add(register(reg.S256, scratch), register(reg.S256, index))
	}
	low, high := register(reg.S128, index), register(reg.S128, scratch)
	g.VEXTRACTF128(operand.Imm(1), register(reg.S256, index), high)
	g.add(high, low)
	g.VUNPCKHPD(low, low, high)
	g.add(high, low)
	if g.size == 4 {
		g.VMOVSHDUP(low, high)
		g.add(high, low)
	}
	pick(g, g.VMOVSS, g.VMOVSD)(low, to)
}
