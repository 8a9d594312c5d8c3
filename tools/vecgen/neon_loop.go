package main

import (
	"fmt"
	"slices"
)

// neon leaves its last two registers to the encoder.
var neon = &target{name: "NEON", arch: "arm64", bytes: 16, vectors: 30, interleaves: []int{2, 1}, overwritesAddend: true}

const (
	neonOther, neonScratch   = 30, 31
	neonCount, neonConstants = "R19", "R20"
	neonFirstSlot            = 16 // past the saved link register
)

// neonFile writes one group's file. Avo has no arm64, so this is plain text.
type neonFile struct {
	source
	constants [][2]uint64
}

// neonFunction writes one kernel. NEON has no masked loads, so the tail goes one element at a
// time: each is loaded into every lane, and the first lane is stored.
type neonFunction struct {
	*neonFile
	plan
	pointers  map[string]string
	arguments map[string]string
	size      int // of the arguments and results
}

func neonAssembly(g *Group) []byte {
	file := &neonFile{}
	file.WriteString(header + "//go:build !purego\n\n#include \"textflag.h\"\n")
	for _, family := range g.families {
		for _, k := range family.kernels {
			f := &neonFunction{neonFile: file, plan: planLoop(k, neon), pointers: map[string]string{}, arguments: map[string]string{}}
			f.write()
		}
	}
	file.WriteString("\n")
	for i, pair := range file.constants {
		file.printf("DATA constants<>+%d(SB)/8, $%#x\nDATA constants<>+%d(SB)/8, $%#x\n", 16*i, pair[0], 16*i+8, pair[1])
	}
	file.printf("GLOBL constants<>(SB), RODATA|NOPTR, $%d\n", 16*max(len(file.constants), 1))
	return []byte(file.String())
}

func (f *neonFile) line(format string, args ...any) { f.printf("\t"+format+"\n", args...) }

func (f *neonFile) loadConstant(pair [2]uint64, register int) {
	if !slices.Contains(f.constants, pair) {
		f.constants = append(f.constants, pair)
	}
	f.line("FMOVQ %d(%s), F%d", 16*slices.Index(f.constants, pair), neonConstants, register)
}

// declare gives an argument or a result its place on the stack.
func (f *neonFunction) declare(name string, size, alignment int) {
	f.size = (f.size + alignment - 1) / alignment * alignment
	f.arguments[name] = fmt.Sprintf("%s+%d(FP)", name, f.size)
	f.size += size
}

func (f *neonFunction) prologue() {
	k := f.kernel
	for _, p := range k.slices() {
		f.declare(p.name, 8, 8)
	}
	f.declare("n", 8, 8)
	for _, p := range k.scalars {
		f.declare(p.name, int(p.t), int(p.t))
	}
	for i, r := range k.reductions {
		switch {
		case r.op != opOr:
			f.declare(r.name, 8, 8)
		case i == 0:
			f.declare(r.name, 1, 8)
		default:
			f.declare(r.name, 1, 1)
		}
	}
	flags, frame := "NOSPLIT", 0
	if f.slots > 0 {
		flags, frame = "0", neonFirstSlot+16*f.slots
	}
	f.printf("\nTEXT ·%s(SB), %s, $%d-%d\n", assemblyName(k, neon), flags, frame, f.size)
	for i, p := range k.slices() {
		if i == 16 {
			panic(k.name + " has more slices than there are registers")
		}
		f.pointers[p.name] = fmt.Sprint("R", i)
		f.line("MOVD %s, R%d", f.arguments[p.name], i)
	}
	f.line("MOVD %s, %s", f.arguments["n"], neonCount)
	f.line("MOVD $constants<>(SB), %s", neonConstants)
	for i, r := range k.reductions {
		for _, v := range f.accumulators[i] {
			f.encode(instruction{op: opConstant, t: r.value.Type, imm: r.value.Type.Bits(r.identity), to: v.register})
		}
	}
}

func (f *neonFunction) write() {
	f.prologue()
	f.repeat("loop", f.main, f.interleave*neon.bytes/int(f.narrowest))
	f.repeat("tail", f.tail, 1)
	for i, r := range f.kernel.reductions {
		f.finish(r, f.accumulators[i])
	}
	f.line("RET")
}

// repeat runs code that takes the given number of elements, while that many are left.
func (f *neonFunction) repeat(label string, code []instruction, elements int) {
	f.line("B %sTest", label)
	f.printf("\n%s:\n", label)
	for _, in := range code {
		f.encode(in)
	}
	for _, p := range f.kernel.slices() {
		f.line("ADD $%d, %s", elements*int(p.t), f.pointers[p.name])
	}
	f.line("SUB $%d, %s", elements, neonCount)
	f.printf("\n%sTest:\n", label)
	f.line("CMP $%d, %s", elements, neonCount)
	f.line("BGE %s", label)
}

// finish folds a reduction's registers, then the lanes of the first, and returns the result.
func (f *neonFunction) finish(r reduction, parts []*value) {
	t, total := r.value.Type, parts[0].register
	fold := func(other int) { f.encode(instruction{op: r.op, t: t, to: total, from: []int{other, total}}) }
	for _, v := range parts[1:] {
		fold(v.register)
	}
	for bytes := 8; bytes >= int(t); bytes /= 2 {
		f.line("VEXT $%d, V%d.B16, V%[2]d.B16, V%d.B16", bytes, total, neonOther)
		fold(neonOther)
	}
	switch {
	case r.op == opOr:
		f.line("VMOV V%d.B[0], R0", total)
		f.line("AND $1, R0")
		f.line("MOVB R0, %s", f.arguments[r.name])
		return
	case t == F32:
		f.line("FCVTSD F%d, F%[1]d", total)
	}
	f.line("FMOVD F%d, %s", total, f.arguments[r.name])
}
