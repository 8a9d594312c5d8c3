package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// packRows emits the copy of a row-major matrix into panels. It reads the source in order.
func (g *x86) packRows() {
	g.begin("packRows")
	g.setMask()
	v, panelBytes := g.vector(0), g.tileVectors*g.bytes
	srcRow, dstRow, step := g.load("src"), g.load("dst"), g.load("panelStep")
	g.repeat("row", g.load("rows"), func() {
		src, dst := g.copyOf(srcRow), g.copyOf(dstRow)
		move := func(vectors int) {
			for i := range vectors {
				g.VMOVUPS(at(src, i*g.bytes), v)
				g.VMOVUPS(v, at(dst, i*g.bytes))
			}
			g.ADDQ(number(vectors*g.bytes), src)
		}
		panels := g.load("panels")
		g.unlessZero("rest", panels, func() {
			g.repeat("panel", panels, func() { move(g.tileVectors); g.ADDQ(step, dst) })
		})
		vectors := g.load("vectors")
		g.unlessZero("tail", vectors, func() {
			g.repeat("vector", vectors, func() { move(1); g.ADDQ(number(g.bytes), dst) })
		})
		g.unlessZero("copied", g.field("partial"), func() {
			g.maskedLoad(at(src, 0), v)
			g.VMOVUPS(v, at(dst, 0))
		})
		g.ADDQ(g.field("srcStride"), srcRow)
		g.ADDQ(number(panelBytes), dstRow)
	})
	g.end()
}

// transposeStrip emits the transposition of as many rows as a vector has lanes. It takes half a
// vector from each row at a time, and joins halves while loading, which saves a round of shuffles.
func (g *x86) transposeStrip() {
	g.begin("transposeStrip")
	half := g.bytes / g.size / 2
	upper, stride, dst, dstStride := g.load("src"), g.load("srcStride"), g.load("dst"), g.load("dstStride")
	stride3, lower := g.GP64(), g.GP64()
	g.LEAQ(indexed(stride, stride, 2), stride3)
	g.LEAQ(indexed(upper, stride, half), lower)
	row := func(base reg.Register, i int) operand.Mem {
		return []operand.Mem{at(base, 0), indexed(base, stride, 1), indexed(base, stride, 2), indexed(base, stride3, 1)}[i]
	}
	y := g.vector
	store := func(i int) {
		g.VMOVUPS(y(i), at(dst, 0))
		g.ADDQ(dstStride, dst)
	}
	g.repeat("block", g.load("blocks"), func() {
		for i := range half {
			g.VMOVUPS(row(upper, i), register(reg.S128, i))
			g.VINSERTF128(operand.Imm(1), row(lower, i), y(i), y(i))
		}
		pairs := [][2]int{{0, 1}} // registers whose 64-bit lanes interleave into two columns
		if g.size == 4 {
			g.VUNPCKLPS(y(1), y(0), y(4))
			g.VUNPCKLPS(y(3), y(2), y(5))
			g.VUNPCKHPS(y(1), y(0), y(6))
			g.VUNPCKHPS(y(3), y(2), y(7))
			pairs = [][2]int{{4, 5}, {6, 7}}
		}
		for _, p := range pairs {
			g.VUNPCKLPD(y(p[1]), y(p[0]), y(8))
			g.VUNPCKHPD(y(p[1]), y(p[0]), y(9))
			store(8)
			store(9)
		}
		g.ADDQ(number(g.bytes/2), upper)
		g.ADDQ(number(g.bytes/2), lower)
	})
	g.end()
}
