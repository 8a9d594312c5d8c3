package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

type (
	avo      = build.Context
	mnemonic = func(*avo, ...op.Op)
)

// plain lists, for float32 and float64, the instructions that both targets spell alike.
var plain = map[operation][2]mnemonic{
	opAdd:        {(*avo).VADDPS, (*avo).VADDPD},
	opSub:        {(*avo).VSUBPS, (*avo).VSUBPD},
	opMul:        {(*avo).VMULPS, (*avo).VMULPD},
	opDiv:        {(*avo).VDIVPS, (*avo).VDIVPD},
	opMax:        {(*avo).VMAXPS, (*avo).VMAXPD},
	opMin:        {(*avo).VMINPS, (*avo).VMINPD},
	opSqrt:       {(*avo).VSQRTPS, (*avo).VSQRTPD},
	opAnd:        {(*avo).VANDPS, (*avo).VANDPD},
	opOr:         {(*avo).VORPS, (*avo).VORPD},
	opXor:        {(*avo).VXORPS, (*avo).VXORPD},
	opAndNot:     {(*avo).VANDNPS, (*avo).VANDNPD},
	opAddBits:    {(*avo).VPADDD, (*avo).VPADDQ},
	opSubBits:    {(*avo).VPSUBD, (*avo).VPSUBQ},
	opShiftLeft:  {(*avo).VPSLLD, (*avo).VPSLLQ},
	opShiftRight: {(*avo).VPSRLD, (*avo).VPSRLQ},
	opCompare:    {(*avo).VCMPPS, (*avo).VCMPPD},
}

// fused lists the forms that overwrite a factor, then those that overwrite the addend.
var fused = map[operation][2][2]mnemonic{
	opFMA:  {{(*avo).VFMADD213PS, (*avo).VFMADD213PD}, {(*avo).VFMADD231PS, (*avo).VFMADD231PD}},
	opFMS:  {{(*avo).VFMSUB213PS, (*avo).VFMSUB213PD}, {(*avo).VFMSUB231PS, (*avo).VFMSUB231PD}},
	opFNMA: {{(*avo).VFNMADD213PS, (*avo).VFNMADD213PD}, {(*avo).VFNMADD231PS, (*avo).VFNMADD231PD}},
}

// quietRounding keeps a rounding instruction from raising the inexact exception.
const quietRounding = 8

func vector(bytes, number int) reg.Physical {
	spec := map[int]reg.Spec{16: reg.S128, 32: reg.S256, 64: reg.S512}[bytes]
	return reg.Vector.Lookup(reg.Index(number), spec)
}

func address(c gotypes.Component) op.Mem {
	resolved, err := c.Resolve()
	if err != nil {
		panic(err)
	}
	return resolved.Addr
}

func (f *function) register(v *value, number int) op.Op {
	if v != nil && v.mask && f.masks > 0 {
		return reg.Opmask.Lookup(reg.Index(number+1), reg.S64) // K0 cannot serve as a mask
	}
	return vector(f.bytes, number)
}

// element addresses the part of a slice that an instruction touches.
func (f *function) element(in instruction, t Type, partBytes int) op.Mem {
	return op.Mem{Base: f.pointers[in.name], Index: f.index, Scale: uint8(t), Disp: int(in.imm) * partBytes}
}

func (f *function) encodeAll(code []instruction) {
	for _, in := range code {
		f.encode(in)
	}
}

// encode writes one instruction. Go's assembler takes the operands in reverse, the result last.
func (f *function) encode(in instruction) {
	dst := f.register(in.dst, in.to)
	var x [3]op.Op
	for i, v := range in.args {
		x[i] = f.register(v, in.from[i])
	}
	specific := f.encodeAVX2
	if f.target == avx512 {
		specific = f.encodeAVX512
	}
	if specific(in, dst, x) {
		return
	}
	emit := func(pair [2]mnemonic, operands ...op.Op) { Pick(in.t, pair[0], pair[1])(f.Context, operands...) }
	broadcast := [2]mnemonic{(*avo).VBROADCASTSS, (*avo).VBROADCASTSD}
	switch in.op {
	case opConstant:
		emit(broadcast, f.constant(in.imm), dst)
	case opScalar:
		emit(broadcast, address(f.Param(in.name)), dst)
	case opLoad:
		f.VMOVUPS(f.element(in, in.t, f.bytes), dst)
	case opStore:
		f.VMOVUPS(x[0], f.element(in, in.t, f.bytes))
	case opLoadWide:
		f.VCVTPS2PD(f.element(in, F32, f.bytes/2), dst)
	case opSpill:
		f.VMOVUPS(x[0], f.frame.Offset(int(in.imm)*f.bytes))
	case opReload:
		f.VMOVUPS(f.frame.Offset(int(in.imm)*f.bytes), dst)
	case opSqrt:
		emit(plain[in.op], x[0], dst)
	case opShiftLeft, opShiftRight:
		emit(plain[in.op], op.U8(in.imm), x[0], dst)
	case opCompare:
		emit(plain[in.op], op.U8(in.imm), x[1], x[0], dst)
	case opFMA, opFMS, opFNMA:
		switch forms := fused[in.op]; dst {
		case x[0]:
			emit(forms[0], x[2], x[1], dst)
		case x[1]:
			emit(forms[0], x[2], x[0], dst)
		default:
			if dst != x[2] {
				f.VMOVAPS(x[2], dst)
			}
			emit(forms[1], x[1], x[0], dst)
		}
	default:
		if plain[in.op][0] == nil {
			panic(fmt.Sprintf("%s has no operation %d", f.name, in.op))
		}
		emit(plain[in.op], x[1], x[0], dst)
	}
}

// encodeAVX2 writes the instructions that are particular to AVX2, and reports whether in is one.
func (f *function) encodeAVX2(in instruction, dst op.Op, x [3]op.Op) bool {
	switch {
	case in.op == opTailMask:
		f.VMOVUPS(op.Mem{Base: f.edge, Index: f.live, Scale: uint8(in.t), Disp: int(in.imm) * f.bytes}, dst)
	case in.op == opLoad && x[0] != nil:
		Pick(in.t, f.VMASKMOVPS, f.VMASKMOVPD)(f.element(in, in.t, f.bytes), x[0], dst)
	case in.op == opStore && x[1] != nil:
		Pick(in.t, f.VMASKMOVPS, f.VMASKMOVPD)(x[0], x[1], f.element(in, in.t, f.bytes))
	case in.op == opRound:
		Pick(in.t, f.VROUNDPS, f.VROUNDPD)(op.U8(in.imm|quietRounding), x[0], dst)
	case in.op == opBoth, in.op == opKeep:
		f.VANDPS(x[1], x[0], dst)
	case in.op == opEither:
		f.VORPS(x[1], x[0], dst)
	case in.op == opSelect:
		Pick(in.t, f.VBLENDVPS, f.VBLENDVPD)(x[0], x[1], x[2], dst)
	case in.op == opMaskToBits:
		if x[0] != dst {
			f.VMOVAPS(x[0], dst)
		}
	case in.op == opWiden:
		half := vector(16, in.from[0])
		if in.imm == 1 {
			half = vector(16, in.to)
			f.VEXTRACTF128(op.U8(1), x[0], half)
		}
		f.VCVTPS2PD(half, dst)
	case in.op == opNarrow:
		f.VCVTPD2PSY(x[0], vector(16, in.to))
	case in.op == opJoin:
		f.VINSERTF128(op.U8(1), vector(16, in.from[1]), x[0], dst)
	default:
		return false
	}
	return true
}

// encodeAVX512 is the twin of encodeAVX2.
func (f *function) encodeAVX512(in instruction, dst op.Op, x [3]op.Op) bool {
	switch {
	case in.op == opTailMask:
		f.KMOVW(f.live.As32(), dst)
		if in.imm == 1 {
			f.KSHIFTRW(op.U8(8), dst, dst)
		}
	case in.op == opLoad && x[0] != nil:
		Pick(in.t, f.VMOVUPS_Z, f.VMOVUPD_Z)(f.element(in, in.t, f.bytes), x[0], dst)
	case in.op == opStore && x[1] != nil:
		Pick(in.t, f.VMOVUPS, f.VMOVUPD)(x[0], x[1], f.element(in, in.t, f.bytes))
	case in.op == opRound:
		Pick(in.t, f.VRNDSCALEPS, f.VRNDSCALEPD)(op.U8(in.imm|quietRounding), x[0], dst)
	case in.op == opBoth:
		f.KANDW(x[1], x[0], dst)
	case in.op == opKeep:
		Pick(in.t, f.VMOVAPS_Z, f.VMOVAPD_Z)(x[1], x[0], dst)
	case in.op == opEither:
		f.KORW(x[1], x[0], dst)
	case in.op == opSelect:
		Pick(in.t, f.VBLENDMPS, f.VBLENDMPD)(x[1], x[2], x[0], dst)
	case in.op == opMaskToBits:
		Pick(in.t, f.VPMOVM2D, f.VPMOVM2Q)(x[0], dst)
	case in.op == opWiden:
		half := vector(32, in.from[0])
		if in.imm == 1 {
			half = vector(32, in.to)
			f.VEXTRACTF64X4(op.U8(1), x[0], half)
		}
		f.VCVTPS2PD(half, dst)
	case in.op == opNarrow:
		f.VCVTPD2PS(x[0], vector(32, in.to))
	case in.op == opJoin:
		f.VINSERTF64X4(op.U8(1), vector(32, in.from[1]), x[0], dst)
	case in.op == opSpill && in.args[0].mask:
		f.KMOVW(x[0], f.frame.Offset(int(in.imm)*f.bytes))
	case in.op == opReload && in.dst.mask:
		f.KMOVW(f.frame.Offset(int(in.imm)*f.bytes), dst)
	default:
		return false
	}
	return true
}
