package main

// value is the content of one register.
type value struct {
	mask bool
	// remake recomputes a value that is cheaper to drop than to save, such as a constant.
	remake *instruction
	// pinned marks an accumulator, which keeps its register for the whole loop.
	pinned   bool
	register int
	slot     int   // on the stack, or -1
	uses     []int // the instructions still to read it
}

// instruction is an operation on whole registers.
type instruction struct {
	op   operation
	t    Type
	dst  *value
	args []*value
	imm  uint64 // as in node; for memory the part, for opWiden the half, for a spill the slot
	name string

	// The registers, once they are assigned.
	to   int
	from []int
}

// loop lowers one kernel. A step covers one register of the kernel's narrowest type, so where the
// types are mixed a float64 takes two registers a step. Each register of a node is called a part.
type loop struct {
	kernel       *Kernel
	order        []V
	narrowest    Type
	interleave   int
	accumulators [][]*value // by reduction and part
	pinned       int
}

func newLoop(k *Kernel, interleave int) *loop {
	l := &loop{kernel: k, order: k.order(), narrowest: F64, interleave: interleave}
	for _, v := range l.order {
		l.narrowest = min(l.narrowest, v.Type)
	}
	for _, r := range k.reductions {
		count := l.parts(r.value.Type, interleave)
		if r.op == opOr {
			count = 1 // it takes one cycle, so there is no latency to hide
		}
		parts := make([]*value, count)
		for i := range parts {
			parts[i] = &value{pinned: true, register: l.pinned}
			l.pinned++
		}
		l.accumulators = append(l.accumulators, parts)
	}
	return l
}

func (l *loop) parts(t Type, steps int) int { return steps * int(t/l.narrowest) }

// body is one turn of a loop while it is being lowered.
type body struct {
	*loop
	steps  int
	masked bool
	code   []instruction
	values map[V][]*value
	tails  map[[2]int]*value
}

// lower returns one turn of some interleaved steps. Only a single one can be under the tail's mask.
func (l *loop) lower(steps int, masked bool) []instruction {
	b := &body{loop: l, steps: steps, masked: masked, values: map[V][]*value{}, tails: map[[2]int]*value{}}
	for _, v := range l.order {
		if v.op != opLoad { // loaded by its first user
			b.get(v)
		}
	}
	for i, r := range l.kernel.reductions {
		b.reduce(r, l.accumulators[i])
	}
	// Stores come after every load, so that an output may be an input.
	for _, o := range l.kernel.outputs {
		b.get(o.value)
	}
	for _, o := range l.kernel.outputs {
		for part, v := range b.get(o.value) {
			args := append([]*value{v}, b.tail(o.t, part)...)
			b.code = append(b.code, instruction{op: opStore, t: o.t, name: o.name, imm: uint64(part), args: args})
		}
	}
	return b.code
}

func (b *body) emit(in instruction) *value {
	in.dst = &value{register: -1, slot: -1, mask: in.op == opCompare || in.op == opBoth || in.op == opEither}
	b.code = append(b.code, in)
	return in.dst
}

func remade(in instruction) *value {
	return &value{register: -1, slot: -1, remake: &in, mask: in.op == opTailMask}
}

// tail returns the mask of a part's live lanes, or nothing if all are live.
func (b *body) tail(t Type, part int) []*value {
	if !b.masked {
		return nil
	}
	key := [2]int{int(t), part}
	if b.tails[key] == nil {
		b.tails[key] = remade(instruction{op: opTailMask, t: t, imm: uint64(part)})
	}
	return []*value{b.tails[key]}
}

func (b *body) get(v V) []*value {
	if b.values[v] != nil {
		return b.values[v]
	}
	parts := make([]*value, b.parts(v.Type, b.steps))
	for i := range parts {
		if i > 0 && parts[0].remake != nil {
			parts[i] = parts[0]
		} else {
			parts[i] = b.part(v, i)
		}
	}
	b.values[v] = parts
	return parts
}

func (b *body) part(v V, part int) *value {
	in := instruction{op: v.op, t: v.Type, imm: v.imm, name: v.name}
	switch x := v.args[0]; v.op {
	case opConstant, opScalar:
		return remade(in)
	case opLoad:
		in.imm, in.args = uint64(part), b.tail(v.Type, part)
	case opWiden:
		if x.op == opLoad && !b.masked {
			in.op, in.name, in.imm = opLoadWide, x.name, uint64(part)
		} else {
			in.imm, in.args = uint64(part%2), []*value{b.get(x)[part/2]}
		}
	case opNarrow:
		in.op = opJoin
		for _, half := range b.get(x)[2*part : 2*part+2] {
			in.args = append(in.args, b.emit(instruction{op: opNarrow, t: F32, args: []*value{half}}))
		}
	default:
		for _, a := range v.args {
			if a != nil {
				in.args = append(in.args, b.get(a)[part])
			}
		}
	}
	return b.emit(in)
}

func (b *body) reduce(r reduction, accumulators []*value) {
	t := r.value.Type
	for part, v := range b.get(r.value) {
		if r.op == opOr {
			v = b.emit(instruction{op: opMaskToBits, t: t, args: []*value{v}})
		}
		if b.masked {
			v = b.emit(instruction{op: opSelect, t: t, args: append(b.tail(t, part), v, b.get(Const(t, r.identity))[0])})
		}
		total := accumulators[part%len(accumulators)]
		b.code = append(b.code, instruction{op: r.op, t: t, dst: total, args: []*value{v, total}})
	}
}
