package main

import (
	"fmt"
	"slices"
)

// target is an instruction set.
type target struct {
	name, arch  string
	bytes       int // in a vector
	vectors     int
	masks       int   // mask registers; without any, a mask is a vector
	interleaves []int // the numbers of steps to try in a turn, the most first
	// overwritesAddend says that a fused multiply-add cannot put its result over a factor.
	overwritesAddend bool
	// slowMaskedStore says that some processors take a dozen cycles or more for one.
	slowMaskedStore bool
}

var targets = []*target{avx512, avx2, neon}

// bank is a set of registers, and what each holds.
type bank []*value

// allocator assigns registers in straight-line code. When none is free it gives up a value that
// can be remade, or else saves the one needed last to the stack.
type allocator struct {
	vectors, masks bank
	target         *target
	code           []instruction
	slots          int
}

// allocate returns the code with its registers, and how many stack slots it needs.
func allocate(code []instruction, target *target, pinned int) ([]instruction, int) {
	a := &allocator{vectors: make(bank, target.vectors), masks: make(bank, target.masks), target: target}
	for i := range pinned {
		a.vectors[i] = &value{pinned: true}
	}
	for i, in := range code {
		for _, v := range in.args {
			v.uses = append(v.uses, i)
		}
	}
	for _, in := range code {
		a.place(in)
	}
	return a.code, a.slots
}

func (a *allocator) bank(v *value) bank {
	if v.mask && a.target.masks > 0 {
		return a.masks
	}
	return a.vectors
}

func (a *allocator) place(in instruction) {
	in.from = nil
	for _, v := range in.args {
		a.fetch(v, in.args)
		in.from = append(in.from, v.register)
	}
	heirs := in.args // whose registers the result may take, if they are dead
	if a.target.overwritesAddend && (in.op == opFMA || in.op == opFMS || in.op == opFNMA) {
		if heirs = in.args[2:]; len(heirs[0].uses) > 1 {
			a.assign(in.dst, in.args)
		}
	}
	for _, v := range in.args {
		if v.uses = v.uses[1:]; len(v.uses) == 0 && !v.pinned {
			a.bank(v)[v.register] = nil
		}
	}
	if v := in.dst; v != nil {
		// A fused multiply-add overwrites an operand, so it is best given a dead one's register.
		for _, arg := range heirs {
			if v.register < 0 && len(arg.uses) == 0 && !arg.pinned && (arg.mask == v.mask || a.target.masks == 0) {
				v.register = arg.register
				a.bank(v)[v.register] = v
			}
		}
		if v.register < 0 {
			a.assign(v, in.args)
		}
		if in.to = v.register; len(v.uses) == 0 && !v.pinned {
			a.bank(v)[v.register] = nil
		}
	}
	a.code = append(a.code, in)
}

func (a *allocator) fetch(v *value, keep []*value) {
	if v.register >= 0 {
		return
	}
	a.assign(v, keep)
	in := instruction{op: opReload, imm: uint64(v.slot)}
	if v.remake != nil {
		in = *v.remake
	}
	in.dst, in.to = v, v.register
	a.code = append(a.code, in)
}

func (a *allocator) assign(v *value, keep []*value) {
	registers := a.bank(v)
	free := slices.Index(registers, nil)
	if free < 0 {
		free = a.evict(registers, keep)
	}
	v.register, registers[free] = free, v
}

func (a *allocator) evict(registers bank, keep []*value) int {
	cheap := func(v *value) bool { return v.remake != nil }
	var victim *value
	for _, v := range registers {
		switch {
		case v.pinned || slices.Contains(keep, v):
		case victim == nil, cheap(v) && !cheap(victim), cheap(v) == cheap(victim) && v.uses[0] > victim.uses[0]:
			victim = v
		}
	}
	if victim == nil {
		panic(fmt.Sprintf("all %d registers are taken: lower the kernel's Interleave", len(registers)))
	}
	free := victim.register
	if !cheap(victim) && victim.slot < 0 {
		victim.slot = a.slots
		a.slots++
		a.code = append(a.code, instruction{op: opSpill, imm: uint64(victim.slot), args: []*value{victim}, from: []int{free}})
	}
	victim.register = -1
	return free
}

// plan is a kernel ready to be encoded.
type plan struct {
	*loop
	main, single, tail []instruction // single, if not nil, takes the whole vectors that main leaves
	slots              int
}

// longTurn is the number of instructions in a turn beside which the cost of masks does not show.
const longTurn = 200

// planLoop interleaves as many steps as fit in the registers with little saving to the stack.
func planLoop(k *Kernel, target *target) plan {
	for _, interleave := range target.interleaves {
		if k.Interleave > 0 {
			interleave = min(k.Interleave, interleave)
		}
		l := newLoop(k, interleave)
		final := interleave == 1 || k.Interleave > 0
		if !final && l.pinned > 8 {
			continue
		}
		main, slots := allocate(l.lower(interleave, false), target, l.pinned)
		if !final && slots*14 > len(main) {
			continue
		}
		tail, tailSlots := allocate(l.lower(1, true), target, l.pinned)
		var single []instruction
		if target.slowMaskedStore && interleave > 1 && len(k.outputs) > 0 && len(main) < longTurn {
			var singleSlots int
			single, singleSlots = allocate(l.lower(1, false), target, l.pinned)
			slots = max(slots, singleSlots)
		}
		report("%s float%d %s: %d steps in %d instructions, %d spills", k.name, 8*k.Type, target.name, interleave, len(main), slots)
		return plan{l, main, single, tail, max(slots, tailSlots)}
	}
	panic("unreachable")
}
