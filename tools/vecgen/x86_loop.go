package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"
)

var (
	avx2   = &target{name: "AVX2", arch: "amd64", bytes: 32, vectors: 16, interleaves: []int{4, 2, 1}, slowMaskedStore: true}
	avx512 = &target{name: "AVX512", arch: "amd64", bytes: 64, vectors: 32, masks: 7, interleaves: []int{4, 2, 1}}
)

// assembly writes one group's file.
type assembly struct {
	*build.Context
	constants []uint64
}

// function writes one kernel for one target. It follows Go's stack-based convention, under which
// the caller restores X15 and R14, and avo saves BP.
type function struct {
	*assembly
	*target
	plan
	pointers map[string]reg.Register
	index    reg.GPVirtual
	// live describes the tail's lanes: a bit for each with AVX-512, minus their count with AVX2.
	live  reg.GPVirtual
	edge  reg.GPVirtual // with AVX2, the address of a run of ones followed by a run of zeros
	frame op.Mem
}

// edgeBytes is the length of each of those runs, which open the file's constants.
const edgeBytes = 64

var constantTable = op.NewDataAddr(op.NewStaticSymbol("constants"), 0)

func x86Assembly(g *Group) ([]byte, error) {
	a := &assembly{Context: build.NewContext()}
	a.ConstraintExpr("!purego")
	for i := range 2 * edgeBytes / 8 {
		a.constants = append(a.constants, uint64(i/(edgeBytes/8))-1)
	}
	for _, family := range g.families {
		for _, k := range family.kernels {
			for _, t := range []*target{avx512, avx2} {
				f := &function{assembly: a, target: t, plan: planLoop(k, t), pointers: map[string]reg.Register{}}
				f.write()
			}
		}
	}
	a.StaticGlobal("constants")
	a.DataAttributes(attr.RODATA | attr.NOPTR)
	for _, bits := range a.constants {
		a.AppendDatum(op.U64(bits))
	}
	return assemble(a.Context)
}

func assemble(c *avo) ([]byte, error) {
	file, err := c.Result()
	if err != nil {
		return nil, err
	}
	if err := pass.Compile.Execute(file); err != nil {
		return nil, err
	}
	return printer.NewGoAsm(printer.Config{Name: "tools/vecgen"}).Print(file)
}

func (a *assembly) constant(bits uint64) op.Mem {
	const reserved = 2 * edgeBytes / 8
	if !slices.Contains(a.constants[reserved:], bits) {
		a.constants = append(a.constants, bits)
	}
	return constantTable.Offset(8 * (reserved + slices.Index(a.constants[reserved:], bits)))
}

func assemblyName(k *Kernel, t *target) string { return portableName(k) + t.name }

func assemblySignature(k *Kernel) string {
	var params []string
	for _, p := range k.slices() {
		params = append(params, fmt.Sprintf("%s *%s", p.name, p.t.goName()))
	}
	params = append(params, "n int")
	for _, p := range k.scalars {
		params = append(params, p.name+" "+p.t.goName())
	}
	return "(" + strings.Join(params, ", ") + ")" + resultList(k)
}

func (f *function) write() {
	k := f.kernel
	f.Function(assemblyName(k, f.target))
	f.SignatureExpr("func" + assemblySignature(k))
	if f.slots > 0 {
		f.frame = f.AllocLocal(f.slots * f.bytes)
	} else {
		f.Attributes(attr.NOSPLIT)
	}
	for _, p := range k.slices() {
		f.pointers[p.name] = f.Load(f.Param(p.name), f.GP64())
	}
	left := f.Load(f.Param("n"), f.GP64())
	f.index = f.GP64()
	f.XORQ(f.index, f.index)
	for i, r := range k.reductions {
		t := r.value.Type
		for _, v := range f.accumulators[i] {
			f.encode(instruction{op: opConstant, t: t, imm: t.Bits(r.identity), to: v.register})
		}
	}

	lanes := f.bytes / int(f.narrowest)
	turn := op.U32(lanes * f.interleave)
	f.CMPQ(left, turn)
	f.JL(op.LabelRef("rest"))
	f.Label("loop")
	f.prefetch(lanes * f.interleave)
	f.encodeAll(f.main)
	f.ADDQ(turn, f.index)
	f.SUBQ(turn, left)
	f.CMPQ(left, turn)
	f.JGE(op.LabelRef("loop"))

	f.Label("rest")
	if f.single != nil {
		f.CMPQ(left, op.U32(lanes))
		f.JL(op.LabelRef("part"))
		f.encodeAll(f.single)
		f.ADDQ(op.U32(lanes), f.index)
		f.SUBQ(op.U32(lanes), left)
		f.JMP(op.LabelRef("rest"))
		f.Label("part")
	}
	f.TESTQ(left, left)
	f.JE(op.LabelRef("done"))
	f.Label("tail")
	f.describeTail(left, lanes)
	f.encodeAll(f.tail)
	f.ADDQ(op.U32(lanes), f.index)
	f.SUBQ(op.U32(lanes), left)
	f.JG(op.LabelRef("tail"))

	f.Label("done")
	for i, r := range k.reductions {
		f.finish(r, f.accumulators[i])
	}
	f.VZEROUPPER()
	f.RET()
}

// prefetch asks for the lines of a later turn. The processor's own prefetcher stops at each page, and
// a long formula leaves it no room to run ahead. An address beyond a slice does no harm.
func (f *function) prefetch(elements int) {
	const cacheLine, ahead, shortest = 64, 2048, 2048
	f.CMPQ(address(f.Param("n")), op.U32(shortest)) // a short slice is mostly in the cache, and what follows it is of no use
	f.JL(op.LabelRef("turn"))
	for _, p := range f.kernel.slices() {
		for line := 0; line < elements*int(p.t); line += cacheLine {
			f.PREFETCHT0(op.Mem{Base: f.pointers[p.name], Index: f.index, Scale: uint8(p.t), Disp: ahead + line})
		}
	}
	f.Label("turn")
}

// describeTail prepares the masks of a step that has min(left, lanes) elements.
func (f *function) describeTail(left reg.Register, lanes int) {
	count := f.GP64()
	f.MOVQ(op.U32(lanes), count)
	f.CMPQ(left, count)
	f.CMOVQLT(left, count)
	if f.target == avx512 {
		f.live = f.GP64()
		f.XORQ(f.live, f.live)
		f.BTSQ(count, f.live)
		f.DECQ(f.live)
		return
	}
	f.live, f.edge = count, f.GP64()
	f.NEGQ(f.live)
	f.LEAQ(constantTable.Offset(edgeBytes), f.edge)
}

// finish folds a reduction's registers, then the lanes of the first, and returns the result.
func (f *function) finish(r reduction, parts []*value) {
	const scratch = 15 // accumulators take the lowest registers
	t, total := r.value.Type, parts[0].register
	fold := func(bytes, other int) {
		Pick(t, plain[r.op][0], plain[r.op][1])(f.Context, vector(bytes, other), vector(bytes, total), vector(bytes, total))
	}
	for _, v := range parts[1:] {
		fold(f.bytes, v.register)
	}
	if f.target == avx512 {
		f.VEXTRACTF64X4(op.U8(1), vector(64, total), vector(32, scratch))
		fold(32, scratch)
	}
	x := vector(16, total)
	if r.op == opOr {
		found := f.GP8()
		f.VPTEST(vector(32, total), vector(32, total))
		f.SETNE(found)
		f.Store(found, f.Return(r.name))
		return
	}
	f.VEXTRACTF128(op.U8(1), vector(32, total), vector(16, scratch))
	fold(16, scratch)
	f.VUNPCKHPD(x, x, vector(16, scratch))
	fold(16, scratch)
	if t == F32 {
		f.VMOVSHDUP(x, vector(16, scratch))
		fold(16, scratch)
		f.VCVTSS2SD(x, x, x)
	}
	f.VMOVSD(x, address(f.Return(r.name)))
}
