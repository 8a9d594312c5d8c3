package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The matrices of Winograd's F(2×2, 3×3), after Lavin and Gray (2016). A transform is M·X·Mᵀ.
// In each row the coefficients that are not zero have one magnitude, and one of them is positive.
var (
	inputMatrix  = [][]float64{{1, 0, -1, 0}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, 1, 0, -1}}
	filterMatrix = [][]float64{{1, 0, 0}, {.5, .5, .5}, {.5, -.5, .5}, {0, 0, 1}}
	outputMatrix = [][]float64{{1, 1, 1, 0}, {0, 1, -1, -1}}
)

// Registers 0 to 3 hold a row of M·X.
const resultRegister, halfRegister, zeroRegister, faultRegister = 4, 5, 6, 7

func (g *x86) winograd() {
	if g.size != 4 {
		return
	}
	g.transform("transformInput", inputMatrix, nil)
	g.end()
	g.transform("transformFilter", filterMatrix, nil)
	g.end()

	zero, fault := g.vector(zeroRegister), g.vector(faultRegister)
	g.transform("transformOutput", outputMatrix, func(y, offset reg.Register) {
		g.add(indexed(g.load("bias"), offset, 1), y)
		g.fma(y, zero, fault) // NaN unless y is finite
		g.unlessZero("rectified", g.field("relu"), func() { g.VMAXPS(y, zero, y) })
	})
	g.VMOVUPS(fault, g.field("fault"))
	g.end()
}

// transform emits the loops over a row of tiles and the channels of each.
func (g *x86) transform(name string, matrix [][]float64, finish func(y, offset reg.Register)) {
	g.begin(name)
	g.argsType = "transformArgs"
	g.zero(g.vector(zeroRegister))
	g.zero(g.vector(faultRegister))
	g.VMOVQ(g.copyOf(operand.U32(math.Float32bits(.5))), register(reg.S128, halfRegister))
	g.broadcast(register(reg.S128, halfRegister), g.vector(halfRegister))

	src, dst := g.load("src"), g.load("dst")
	srcCol, dstCol, srcCol3 := g.load("srcCol"), g.load("dstCol"), g.GP64()
	g.LEAQ(indexed(srcCol, srcCol, 2), srcCol3)
	g.repeat("tile", g.field("tiles"), func() {
		offset, next := g.copyOf(number(0)), g.newLabel("vector")
		g.place(next)
		rows := make([]reg.Register, len(matrix[0]))
		for a := range rows {
			if a == 0 {
				rows[a] = g.copyOf(src)
				g.ADDQ(offset, rows[a])
			} else {
				rows[a] = g.copyOf(rows[a-1])
				g.ADDQ(g.field("srcRow"), rows[a])
			}
		}
		outRow := g.copyOf(dst)
		g.ADDQ(offset, outRow)
		for _, down := range matrix {
			for b := range rows {
				g.combine(g.vector(b), down, func(a int) operand.Op {
					base := rows[a]
					return []operand.Mem{at(base, 0), indexed(base, srcCol, 1), indexed(base, srcCol, 2), indexed(base, srcCol3, 1)}[b]
				})
			}
			out, y := g.copyOf(outRow), g.vector(resultRegister)
			for _, across := range matrix {
				g.combine(y, across, func(b int) operand.Op { return g.vector(b) })
				if finish != nil {
					finish(y, offset)
				}
				g.VMOVUPS(y, at(out, 0))
				g.ADDQ(dstCol, out)
			}
			g.ADDQ(g.field("dstRow"), outRow)
		}
		g.ADDQ(number(g.bytes), offset)
		g.CMPQ(offset, g.field("channelBytes"))
		g.JLT(next)
		g.ADDQ(g.field("srcStep"), src)
		g.ADDQ(g.field("dstStep"), dst)
	})
}

// combine sets y to Σ coefficients[i]·term(i).
func (g *x86) combine(y reg.Register, coefficients []float64, term func(int) operand.Op) {
	first := 0
	for coefficients[first] <= 0 {
		first++
	}
	g.VMOVUPS(term(first), y)
	for i, c := range coefficients {
		if c > 0 && i != first {
			g.add(term(i), y)
		} else if c < 0 {
			g.VSUBPS(term(i), y, y)
		}
	}
	if coefficients[first] == .5 {
		g.VMULPS(g.vector(halfRegister), y, y)
	}
}
