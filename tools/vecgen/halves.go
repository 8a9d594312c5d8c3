package main

import (
	"os"
	"path/filepath"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
)

// The casts between float32 and the half floats change the width of a lane, which no formula can say,
// so they are written out here. Each takes one or more blocks of two float32 vectors; vec does the rest.

// halfCast is one conversion. Its x86 and neon functions write the body of the loop.
type halfCast struct {
	name     string
	from, to int // the bytes in an element
	x86      func(c x86Cast)
	neon     func(f *neonFile)
}

var halfCasts = []halfCast{
	{"fromFloat16", 2, 4, x86Cast.fromFloat16, neonFromFloat16},
	{"toFloat16", 4, 2, x86Cast.toFloat16, neonToFloat16},
	{"fromBFloat16", 2, 4, x86Cast.fromBFloat16, neonFromBFloat16},
	{"toBFloat16", 4, 2, x86Cast.toBFloat16, neonToBFloat16},
}

// A bfloat16 is the upper half of a float32. Adding just under half a step, plus the last bit that
// stays, rounds to nearest even. That would spoil a NaN, which is made quiet instead.
const (
	lastBit, almostHalf, quietBit = 13, 14, 15 // the registers that hold these constants
)

var roundingConstants = []struct {
	register int
	bits     uint32
}{{lastBit, 1}, {almostHalf, 0x7fff}, {quietBit, 1 << 22}}

func writeHalfCasts(folder string) error {
	c, file := build.NewContext(), &neonFile{}
	c.ConstraintExpr("!purego")
	file.WriteString(header + "//go:build !purego\n\n#include \"textflag.h\"\n")
	for _, cast := range halfCasts {
		cast.writeX86(c, avx512)
		cast.writeX86(c, avx2)
		cast.writeNEON(file)
	}
	text, err := assemble(c)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(folder, "half_gen_amd64.s"), text, 0o644); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, "half_gen_arm64.s"), []byte(file.String()), 0o644)
}

// x86Cast writes one turn of a cast's loop.
type x86Cast struct {
	*avo
	*target
	dst, src op.Mem
}

func (c x86Cast) v(number int) op.Op { return vector(c.bytes, number) }

func (cast halfCast) writeX86(context *avo, t *target) {
	const cacheLine, ahead = 64, 2048
	c := x86Cast{avo: context, target: t}
	c.Function(cast.name + t.name)
	c.Attributes(attr.NOSPLIT)
	c.SignatureExpr("func(dst, src *byte, blocks int)")
	c.dst.Base, c.src.Base = c.Load(c.Param("dst"), c.GP64()), c.Load(c.Param("src"), c.GP64())
	left := c.Load(c.Param("blocks"), c.GP64())
	if cast.name == "toBFloat16" {
		for _, constant := range roundingConstants {
			bits := c.GP32()
			c.MOVL(op.U32(constant.bits), bits)
			c.VMOVD(bits, vector(16, constant.register))
			c.VPBROADCASTD(vector(16, constant.register), c.v(constant.register))
		}
	}
	c.Label("loop")
	block := t.bytes / 2
	for line := 0; line < block*cast.from; line += cacheLine {
		c.PREFETCHT0(c.src.Offset(ahead + line))
	}
	for line := 0; line < block*cast.to; line += cacheLine {
		c.PREFETCHT0(c.dst.Offset(ahead + line))
	}
	cast.x86(c)
	c.ADDQ(op.U32(block*cast.from), c.src.Base)
	c.ADDQ(op.U32(block*cast.to), c.dst.Base)
	c.DECQ(left)
	c.JNE(op.LabelRef("loop"))
	c.VZEROUPPER()
	c.RET()
}

func (c x86Cast) fromFloat16() {
	for i := range 2 {
		c.VCVTPH2PS(c.src.Offset(i*c.bytes/2), c.v(i))
		c.VMOVUPS(c.v(i), c.dst.Offset(i*c.bytes))
	}
}

func (c x86Cast) toFloat16() {
	const nearestEven = 0
	for i := range 2 {
		c.VMOVUPS(c.src.Offset(i*c.bytes), c.v(i))
		c.VCVTPS2PH(op.U8(nearestEven), c.v(i), c.dst.Offset(i*c.bytes/2))
	}
}

func (c x86Cast) fromBFloat16() {
	for i := range 2 {
		c.VPMOVZXWD(c.src.Offset(i*c.bytes/2), c.v(i))
		c.VPSLLD(op.U8(16), c.v(i), c.v(i))
		c.VMOVUPS(c.v(i), c.dst.Offset(i*c.bytes))
	}
}

func (c x86Cast) toBFloat16() {
	x, isNaN := c.v(2), c.v(3)
	for i := range 2 {
		y := c.v(i)
		c.VMOVUPS(c.src.Offset(i*c.bytes), x)
		c.VPSRLD(op.U8(16), x, y)
		c.VANDPS(c.v(lastBit), y, y)
		c.VPADDD(c.v(almostHalf), y, y)
		c.VPADDD(x, y, y)
		if c.target == avx512 {
			mask := c.K()
			c.VCMPPS(op.U8(unordered), x, x, mask)
			c.VORPS(c.v(quietBit), x, mask, y)
		} else {
			c.VCMPPS(op.U8(unordered), x, x, isNaN)
			c.VORPS(c.v(quietBit), x, x)
			c.VBLENDVPS(isNaN, x, y, y)
		}
		c.VPSRLD(op.U8(16), y, y)
		if c.target == avx512 {
			c.VPMOVDW(y, c.dst.Offset(i*c.bytes/2))
		}
	}
	if c.target == avx2 { // packing interleaves the halves of its operands, and the permutation undoes that
		c.VPACKUSDW(c.v(1), c.v(0), c.v(0))
		c.VPERMQ(op.U8(0b11_01_10_00), c.v(0), c.v(0))
		c.VMOVUPS(c.v(0), c.dst)
	}
}

// writeNEON has the body turn V0 into V0 and V1, or the reverse.
func (cast halfCast) writeNEON(f *neonFile) {
	registers := map[int]string{2: "[V0.B16]", 4: "[V0.B16, V1.B16]"}
	f.printf("\nTEXT ·%sNEON(SB), NOSPLIT, $0-24\n", cast.name)
	f.line("MOVD dst+0(FP), R0")
	f.line("MOVD src+8(FP), R1")
	f.line("MOVD blocks+16(FP), R2")
	if cast.name == "toBFloat16" {
		for _, constant := range roundingConstants {
			f.line("MOVD $%#x, R3", constant.bits)
			f.line("VDUP R3, V%d.S4", constant.register)
		}
	}
	f.printf("\nloop:\n")
	f.line("VLD1.P %d(R1), %s", 8*cast.from, registers[cast.from])
	cast.neon(f)
	f.line("VST1.P %s, %d(R0)", registers[cast.to], 8*cast.to)
	f.line("SUBS $1, R2")
	f.line("BNE loop")
	f.line("RET")
}

func neonFromFloat16(f *neonFile) {
	f.word("FCVTL2", F32, 1, 0)
	f.word("FCVTL", F32, 0, 0)
}

func neonToFloat16(f *neonFile) {
	f.word("FCVTN", F32, 0, 0)
	f.word("FCVTN", F32, 1, 1)
	f.three("VZIP1", "D2", 0, 0, 1)
}

func neonFromBFloat16(f *neonFile) {
	const zero = 2
	f.three("VEOR", "B16", zero, zero, zero)
	f.three("VZIP2", "H8", 1, zero, 0)
	f.three("VZIP1", "H8", 0, zero, 0)
}

func neonToBFloat16(f *neonFile) {
	const rounded, isNumber = 2, 3
	for x := range 2 {
		f.line("VUSHR $16, V%d.S4, V%d.S4", x, rounded)
		f.three("VAND", "B16", rounded, rounded, lastBit)
		f.three("VADD", "S4", rounded, rounded, almostHalf)
		f.three("VADD", "S4", rounded, rounded, x)
		f.word("FCMEQ", F32, isNumber, x, x)
		f.three("VORR", "B16", x, x, quietBit)
		f.choose(x, isNumber, rounded, x)
	}
	f.three("VUZP2", "H8", 0, 0, 1)
}
