package main

import (
	"fmt"
	"math"
)

// neonWords holds the instructions that Go's assembler lacks, as the Arm Architecture Reference
// Manual encodes them for four float32 lanes. One more bit makes that two float64 lanes.
var neonWords = map[string]uint32{
	"FADD": 0x4e20d400, "FSUB": 0x4ea0d400, "FMUL": 0x6e20dc00, "FDIV": 0x6e20fc00, "FSQRT": 0x6ea1f800, "FNEG": 0x6ea0f800,
	"FRINTN": 0x4e218800, "FRINTM": 0x4e219800, "FRINTP": 0x4ea18800, "FRINTZ": 0x4ea19800,
	"FCMEQ": 0x4e20e400, "FCMGE": 0x6e20e400, "FCMGT": 0x6ea0e400,
	"FCVTL": 0x0e217800, "FCVTL2": 0x4e217800, "FCVTN": 0x0e216800, "NOT": 0x6e205800, "BIC": 0x4e601c00,
}

var (
	neonArithmetic = map[operation]string{opAdd: "FADD", opSub: "FSUB", opMul: "FMUL", opDiv: "FDIV", opSqrt: "FSQRT"}
	neonLogic      = map[operation]string{opAnd: "VAND", opBoth: "VAND", opKeep: "VAND", opOr: "VORR", opEither: "VORR", opXor: "VEOR"}
	neonRoundings  = []string{"FRINTN", "FRINTM", "FRINTP", "FRINTZ"}
)

// word writes an instruction by its encoding. The registers are in Arm's order, the result first.
func (f *neonFile) word(name string, t Type, registers ...int) {
	bits, text := neonWords[name]|Pick[uint32](t, 0, 1<<22), name
	for i, register := range registers {
		bits |= uint32(register) << []int{0, 5, 16}[i]
		text += fmt.Sprint(" V", register)
	}
	f.line("WORD $0x%08x // %s", bits, text)
}

// three writes an instruction that Go's assembler has, with the registers in the same order as word.
func (f *neonFile) three(name, lanes string, dst, a, b int) {
	f.line("%s V%[5]d.%[2]s, V%[4]d.%[2]s, V%[3]d.%[2]s", name, lanes, dst, a, b)
}

func (f *neonFile) move(dst, src int) {
	if dst != src {
		f.line("VMOV V%d.B16, V%d.B16", src, dst)
	}
}

func (f *neonFile) choose(dst, mask, a, b int) {
	switch dst {
	case a:
		f.three("VBIF", "B16", dst, b, mask)
	case b:
		f.three("VBIT", "B16", dst, a, mask)
	default:
		f.move(dst, mask)
		f.three("VBSL", "B16", dst, a, b)
	}
}

func (f *neonFunction) encode(in instruction) {
	if f.encodeMemory(in) {
		return
	}
	t, dst, x, lanes := in.t, in.to, in.from, Pick(in.t, "S4", "D2")
	switch in.op {
	case opAdd, opSub, opMul, opDiv, opSqrt:
		f.word(neonArithmetic[in.op], t, append([]int{dst}, x...)...)
	case opAnd, opBoth, opKeep, opOr, opEither, opXor:
		f.three(neonLogic[in.op], "B16", dst, x[0], x[1])
	case opAndNot:
		f.word("BIC", F32, dst, x[1], x[0])
	case opAddBits:
		f.three("VADD", lanes, dst, x[0], x[1])
	case opSubBits:
		f.three("VSUB", lanes, dst, x[0], x[1])
	case opShiftLeft:
		f.line("VSHL $%d, V%d.%s, V%d.%[3]s", in.imm, x[0], lanes, dst)
	case opShiftRight:
		f.line("VUSHR $%d, V%d.%s, V%d.%[3]s", in.imm, x[0], lanes, dst)
	case opRound:
		f.word(neonRoundings[in.imm], t, dst, x[0])
	case opMax: // FMAX and FMIN have other rules for NaN and zeros
		f.word("FCMGT", t, neonScratch, x[0], x[1])
		f.choose(dst, neonScratch, x[0], x[1])
	case opMin:
		f.word("FCMGT", t, neonScratch, x[1], x[0])
		f.choose(dst, neonScratch, x[0], x[1])
	case opFMA, opFNMA:
		f.move(dst, x[2])
		f.three(map[operation]string{opFMA: "VFMLA", opFNMA: "VFMLS"}[in.op], lanes, dst, x[0], x[1])
	case opFMS:
		f.word("FNEG", t, dst, x[2])
		f.three("VFMLA", lanes, dst, x[0], x[1])
	case opCompare:
		f.compare(t, in.imm, dst, x[0], x[1])
	case opSelect:
		f.choose(dst, x[0], x[1], x[2])
	case opMaskToBits:
		f.move(dst, x[0])
	case opWiden:
		f.word([]string{"FCVTL", "FCVTL2"}[in.imm], F64, dst, x[0])
	case opNarrow:
		f.word("FCVTN", F64, dst, x[0])
	case opJoin:
		f.three("VZIP1", "D2", dst, x[0], x[1])
	default:
		panic(fmt.Sprintf("NEON has no operation %d", in.op))
	}
}

func (f *neonFunction) compare(t Type, predicate uint64, dst, a, b int) {
	invert := predicate&negated != 0
	switch predicate &^ negated {
	case equal:
		f.word("FCMEQ", t, dst, a, b)
	case less:
		f.word("FCMGT", t, dst, b, a)
	case lessEqual:
		f.word("FCMGE", t, dst, b, a)
	case unordered:
		if a == b {
			f.word("FCMEQ", t, dst, a, a)
		} else {
			f.word("FCMEQ", t, neonScratch, a, a)
			f.word("FCMEQ", t, dst, b, b)
			f.three("VAND", "B16", dst, dst, neonScratch)
		}
		invert = !invert
	}
	if invert {
		f.word("NOT", F32, dst, dst)
	}
}

// encodeMemory writes the instructions that touch memory, and reports whether in is one.
func (f *neonFunction) encodeMemory(in instruction) bool {
	pointer, part, lanes, moveOne := f.pointers[in.name], int(in.imm), Pick(in.t, "S4", "D2"), Pick(in.t, "FMOVS", "FMOVD")
	switch {
	case in.op == opConstant:
		bits := Pick(in.t, in.imm<<32|in.imm, in.imm)
		f.loadConstant([2]uint64{bits, bits}, in.to)
	case in.op == opTailMask && part == 0:
		f.loadConstant([2]uint64{Pick[uint64](in.t, math.MaxUint32, math.MaxUint64)}, in.to)
	case in.op == opTailMask:
		f.loadConstant([2]uint64{}, in.to)
	case in.op == opScalar:
		f.line("%s %s, F%d", moveOne, f.arguments[in.name], in.to)
		f.line("VDUP V%d.%c[0], V%[1]d.%[3]s", in.to, lanes[0], lanes)
	case in.op == opLoad && len(in.args) == 0:
		f.line("FMOVQ %d(%s), F%d", 16*part, pointer, in.to)
	case in.op == opLoad:
		f.line("VLD1R (%s), [V%d.%s]", pointer, in.to, lanes)
	case in.op == opLoadWide:
		f.line("FMOVD %d(%s), F%d", 8*part, pointer, in.to)
		f.word("FCVTL", F64, in.to, in.to)
	case in.op == opStore && len(in.args) == 1:
		f.line("FMOVQ F%d, %d(%s)", in.from[0], 16*part, pointer)
	case in.op == opStore:
		if part == 0 {
			f.line("%s F%d, (%s)", moveOne, in.from[0], pointer)
		}
	case in.op == opSpill:
		f.line("FMOVQ F%d, %d(RSP)", in.from[0], neonFirstSlot+16*part)
	case in.op == opReload:
		f.line("FMOVQ %d(RSP), F%d", neonFirstSlot+16*part, in.to)
	default:
		return false
	}
	return true
}
