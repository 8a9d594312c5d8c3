package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Predicates of VCMPPS.
const (
	notLessOrEqual = 0x16 // true for a NaN
	ordered        = 0x07
)

// A stencil computes each pixel of a row from a list of taps, some vectors of channels at a time.
// Registers 0 to 3 hold the results, and 4 to 7 what goes with them.
type stencil struct {
	*x86
	vectors int
	channel reg.Register // the first of them
	pixel   reg.Register
	tap     reg.Register // points to the current tap: an offset in x, then a second word
	x       reg.Register // the pixel's input, at that channel
}

// stencil emits the loops over pixels and channels. The last vector of a pixel overlaps the one
// before it where the channels are no multiple of its lanes.
func (g *x86) stencil(name string, body func(s stencil)) {
	g.begin(name)
	g.argsType = "rowArgs"
	lanes := g.bytes / g.size
	pixel, channels := g.copyOf(number(0)), g.load("channels")
	next := g.newLabel("pixel")
	g.place(next)
	channel := g.copyOf(number(0))
	var again operand.LabelRef
	for _, vectors := range []int{4, 2, 1} {
		again = g.newLabel("channels")
		done, end := g.newLabel("narrower"), g.GP64()
		g.place(again)
		g.LEAQ(at(channel, vectors*lanes), end)
		g.CMPQ(end, channels)
		g.JGT(done)
		s := stencil{x86: g, vectors: vectors, channel: channel, pixel: pixel, tap: g.load("taps")}
		s.x = s.address("x", "xStep", g.size)
		body(s)
		g.MOVQ(end, channel)
		g.JMP(again)
		g.place(done)
	}
	g.CMPQ(channel, channels)
	g.LEAQ(at(channels, -lanes), channel)
	g.JNE(again)
	g.INCQ(pixel)
	g.CMPQ(pixel, g.field("pixels"))
	g.JLT(next)
	g.end()
}

// address returns a pointer to the current pixel and channel of an operand with elements of the given size.
func (s stencil) address(base, step string, size int) reg.Register {
	offset, pointer := s.load(step), s.load(base)
	s.IMULQ(s.pixel, offset)
	s.ADDQ(s.channel, offset)
	s.LEAQ(indexed(pointer, offset, size), pointer)
	return pointer
}

// eachTap loops over the taps after the first few. The body gets the address of the tap's input.
func (s stencil) eachTap(skip int, body func(x operand.Mem)) {
	left := s.load("tapCount")
	if skip > 0 {
		s.SUBQ(number(skip), left)
		s.ADDQ(number(skip*2*word), s.tap)
	}
	s.unlessZero("tapped", left, func() {
		s.repeat("tap", left, func() {
			body(indexed(s.x, s.copyOf(at(s.tap, 0)), s.size))
			s.ADDQ(number(2*word), s.tap)
		})
	})
}

func (s stencil) each(body func(result reg.Register, v int)) {
	for v := range s.vectors {
		body(s.vector(v), v)
	}
}

func (s stencil) clear() { s.each(func(result reg.Register, _ int) { s.zero(result) }) }

func (s stencil) store() {
	out := s.address("out", "outStep", s.size)
	s.each(func(result reg.Register, v int) { s.VMOVUPS(result, at(out, v*s.bytes)) })
}

// currentPlace sets every lane of v to the pixel's place, as an integer of the element's width.
func (s stencil) currentPlace(v int) reg.Register {
	place := s.load("placeStep")
	s.IMULQ(s.pixel, place)
	s.ADDQ(s.field("place"), place)
	s.VMOVQ(place, register(reg.S128, v))
	s.broadcast(register(reg.S128, v), s.vector(v))
	return s.vector(v)
}

// weigh emits out = Σ x·weight + bias, then ReLU. A tap's second word is its offset in the weights.
func (g *x86) weigh() {
	g.stencil("weigh", func(s stencil) {
		s.clear()
		weights, scratch := s.address("weights", "weightStep", s.size), s.vector(8)
		s.eachTap(0, func(x operand.Mem) {
			weight := indexed(weights, s.copyOf(at(s.tap, word)), s.size)
			s.each(func(sum reg.Register, v int) {
				s.VMOVUPS(x.Offset(v*s.bytes), scratch)
				s.fma(weight.Offset(v*s.bytes), scratch, sum)
			})
		})
		bias := s.load("bias")
		s.unlessZero("biased", bias, func() {
			s.each(func(sum reg.Register, v int) { s.add(indexed(bias, s.channel, s.size).Offset(v*s.bytes), sum) })
		})
		s.unlessZero("rectified", s.field("relu"), func() {
			s.zero(scratch)
			s.each(func(sum reg.Register, _ int) { pick(g, g.VMAXPS, g.VMAXPD)(sum, scratch, sum) })
		})
		s.store()
	})
}

// average emits out = (Σ x) / divisor.
func (g *x86) average() {
	g.stencil("average", func(s stencil) {
		s.clear()
		s.eachTap(0, func(x operand.Mem) {
			s.each(func(sum reg.Register, v int) { s.add(x.Offset(v*s.bytes), sum) })
		})
		divisor := s.vector(8)
		s.broadcast(at(s.load("divisor"), 0), divisor)
		s.each(func(sum reg.Register, _ int) { pick(g, g.VDIVPS, g.VDIVPD)(divisor, sum, sum) })
		s.store()
	})
}

// maximum emits out = the first greatest x, or the first NaN. If there are places, each gets the
// pixel's place plus the second word of the tap that won.
func (g *x86) maximum() {
	g.stencil("maximum", func(s stencil) {
		winner := func(v int) reg.Register { return s.vector(4 + v) }
		value, wins, open, tag := s.vector(8), s.vector(9), s.vector(10), s.vector(11)
		compare, blend := pick(g, g.VCMPPS, g.VCMPPD), pick(g, g.VBLENDVPS, g.VBLENDVPD)
		first := indexed(s.x, s.copyOf(at(s.tap, 0)), s.size)
		s.each(func(best reg.Register, v int) {
			s.VMOVUPS(first.Offset(v*s.bytes), best)
			s.broadcast(at(s.tap, word), winner(v))
		})
		s.eachTap(1, func(x operand.Mem) {
			s.broadcast(at(s.tap, word), tag)
			s.each(func(best reg.Register, v int) {
				s.VMOVUPS(x.Offset(v*s.bytes), value)
				compare(operand.Imm(notLessOrEqual), best, value, wins)
				compare(operand.Imm(ordered), best, best, open)
				s.VANDPS(open, wins, wins)
				blend(wins, value, best, best)
				blend(wins, tag, winner(v), winner(v))
			})
		})
		s.store()
		s.unlessZero("placed", s.field("places"), func() {
			places, place := s.address("places", "outStep", 4), s.currentPlace(8)
			for v := range s.vectors {
				s.VPADDD(place, winner(v), winner(v))
				if s.size == 4 {
					s.VMOVUPS(winner(v), at(places, v*s.bytes))
					continue
				}
				low, high := register(reg.S128, 4+v), register(reg.S128, 9)
				s.VEXTRACTF128(operand.Imm(1), winner(v), high)
				s.VSHUFPS(operand.Imm(0b10_00_10_00), high, low, low)
				s.VMOVUPS(low, at(places, v*s.bytes/2))
			}
		})
	})
}

// route emits out = Σ x over the taps at which places holds the pixel's own place.
func (g *x86) route() {
	g.stencil("route", func(s stencil) {
		s.clear()
		places, place, mine := s.address("places", "xStep", 4), s.currentPlace(8), s.vector(9)
		s.eachTap(0, func(x operand.Mem) {
			s.each(func(sum reg.Register, v int) {
				found := indexed(places, x.Index, 4).Offset(v * s.bytes * 4 / s.size)
				if s.size == 4 {
					s.VPCMPEQD(found, place, mine)
				} else {
					s.VPMOVZXDQ(found, mine)
					s.VPCMPEQQ(mine, place, mine)
				}
				s.VANDPS(x.Offset(v*s.bytes), mine, mine)
				s.add(mine, sum)
			})
		})
		s.store()
	})
}
