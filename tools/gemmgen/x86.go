package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	tileRows  = 6
	cacheLine = 64
	word      = 8
)

// An instructionSet holds all that differs between the vector widths, but for masks.
type instructionSet struct {
	name        string
	width       reg.Spec
	bytes       int // in a vector
	registers   int
	tileVectors int // across the widest tile
}

var (
	avx2   = instructionSet{"AVX2", reg.S256, 32, 16, 2}
	avx512 = instructionSet{"AVX512", reg.S512, 64, 32, 4}
)

// x86 emits kernels for one instruction set and one float type.
type x86 struct {
	*build.Context
	instructionSet
	size  int  // of an element
	pairs bool // the factors' lanes hold two bfloat16 each

	args     reg.Register
	argsType string
	labels   int
}

// begin starts a function whose one argument points to a struct named name+"Args".
func (g *x86) begin(name string) {
	g.Function(name + g.name + typeName(g.size, g.pairs))
	g.Attributes(attr.NOSPLIT)
	g.SignatureExpr("func(args *struct{})")
	g.args, g.argsType, g.labels = g.Load(g.Param("args"), g.GP64()), name+"Args", 0
}

func typeName(size int, pairs bool) string {
	if pairs {
		return "Pairs"
	}
	return fmt.Sprint("F", 8*size)
}

func (g *x86) end() {
	g.VZEROUPPER()
	g.RET()
}

func (g *x86) field(name string) operand.Mem {
	return operand.Mem{Symbol: operand.Symbol{Name: g.argsType + "_" + name}, Base: g.args}
}

// copyOf puts a value in a fresh register.
func (g *x86) copyOf(value operand.Op) reg.GPVirtual {
	r := g.GP64()
	g.MOVQ(value, r)
	return r
}

func (g *x86) load(name string) reg.GPVirtual { return g.copyOf(g.field(name)) }

// local puts a value in a fresh stack slot.
func (g *x86) local(slot operand.Mem, name string) operand.Mem {
	g.MOVQ(g.load(name), slot)
	return slot
}

func (g *x86) newLabel(name string) operand.LabelRef {
	g.labels++
	return operand.LabelRef(fmt.Sprintf("%s%d", name, g.labels))
}

func (g *x86) place(label operand.LabelRef) { g.Label(string(label)) }

// repeat emits a loop that counts down a positive counter.
func (g *x86) repeat(name string, counter operand.Op, body func()) {
	top := g.newLabel(name)
	g.place(top)
	body()
	g.DECQ(counter)
	g.JNZ(top)
}

// unlessZero emits code that is skipped where value is 0.
func (g *x86) unlessZero(name string, value operand.Op, body func()) {
	skip := g.newLabel(name)
	g.CMPQ(value, operand.Imm(0))
	g.JEQ(skip)
	body()
	g.place(skip)
}

func at(base reg.Register, offset int) operand.Mem { return operand.Mem{Base: base, Disp: offset} }

func indexed(base, index reg.Register, scale int) operand.Mem {
	return operand.Mem{Base: base, Index: index, Scale: uint8(scale)}
}

func number(n int) operand.Op { return operand.U32(n) }

func register(width reg.Spec, i int) reg.Register { return reg.Vector.Lookup(reg.Index(i), width) }

func (g *x86) vector(i int) reg.Register { return register(g.width, i) }

// pick chooses an instruction's single- or double-precision form.
func pick[F any](g *x86, single, double F) F {
	if g.size == 4 {
		return single
	}
	return double
}

func (g *x86) zero(v reg.Register)       { g.VXORPS(v, v, v) }
func (g *x86) add(x, to operand.Op)      { pick(g, g.VADDPS, g.VADDPD)(x, to, to) }
func (g *x86) fma(x, y, to operand.Op)   { pick(g, g.VFMADD231PS, g.VFMADD231PD)(x, y, to) }
func (g *x86) broadcast(x, v operand.Op) { pick(g, g.VBROADCASTSS, g.VBROADCASTSD)(x, v) }

// dotPairs emits VDPBF16PS, which Go's assembler cannot spell.
func (g *x86) dotPairs(x, y, to reg.Register) {
	index := func(r reg.Register) uint32 { return uint32(r.ID().Index()) }
	sum, first, second := index(to), index(x), index(y)
	prefix := 0x62 | (^sum&8<<4|^second&24<<2|^sum&16|2)<<8 | (^first&15<<3|6)<<16 | (0x40|^first&16>>1)<<24
	g.Instruction(&ir.Instruction{Opcode: fmt.Sprintf("LONG $%#x; WORD $%#x // VDPBF16PS Z%d, Z%d, Z%d", prefix, 0x52|(0xc0|sum&7<<3|second&7)<<8, second, first, sum)})
}

// setMask reads the lanes that masked moves touch from the field "mask".
// It uses the last vector register, which AVX2 must then leave alone.
func (g *x86) setMask() {
	last := g.vector(g.registers - 1)
	g.VMOVUPS(at(g.load("mask"), 0), last)
	if g.instructionSet == avx512 {
		pick(g, g.VPMOVD2M, g.VPMOVQ2M)(last, reg.K1)
	}
}

// maskedLoad fills the other lanes with zeros.
func (g *x86) maskedLoad(from operand.Mem, v reg.Register) {
	if g.instructionSet == avx512 {
		pick(g, g.VMOVUPS_Z, g.VMOVUPD_Z)(from, reg.K1, v)
		return
	}
	pick(g, g.VMASKMOVPS, g.VMASKMOVPD)(from, g.vector(g.registers-1), v)
}

func (g *x86) maskedStore(v reg.Register, to operand.Mem) {
	if g.instructionSet == avx512 {
		pick(g, g.VMOVUPS, g.VMOVUPD)(v, reg.K1, to)
		return
	}
	pick(g, g.VMASKMOVPS, g.VMASKMOVPD)(v, g.vector(g.registers-1), to)
}
