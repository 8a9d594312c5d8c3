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

// Registers 0 to 3 hold the results, and 4 to 7 what goes with them. These two stay for a whole run.
const placeRegister, placeStepRegister = 14, 15

// A stencil computes a run of pixels from a list of taps, for some vectors of channels.
type stencil struct {
	*x86
	vectors int
	channel reg.Register // the first of them
	first   reg.Register // the first pixel of the run
	x, out  reg.Register // at that channel of the current pixel
	tap     reg.Register // points to the current tap: an offset in x, then a second word
	cursors []cursor
}

// A cursor is a pointer that moves from pixel to pixel.
type cursor struct {
	pointer, step reg.Register
	size          int
}

// stencil emits the loops over runs and channels. The last vector overlaps the one before it where the
// channels are no multiple of its lanes.
func (g *x86) stencil(name string, row func(s *stencil)) {
	g.begin(name)
	g.argsType = "rowArgs"
	lanes := g.bytes / g.size
	first, nextRun := g.copyOf(number(0)), g.newLabel("run")
	g.place(nextRun)
	channel := g.copyOf(number(0))
	var again operand.LabelRef
	for _, vectors := range []int{4, 2, 1} {
		again = g.newLabel("channels")
		done, end := g.newLabel("narrower"), g.GP64()
		g.place(again)
		g.LEAQ(at(channel, vectors*lanes), end)
		g.CMPQ(end, g.field("channels"))
		g.JGT(done)
		s := &stencil{x86: g, vectors: vectors, channel: channel, first: first}
		s.x, s.out = s.cursor("x", "xStep", g.size), s.cursor("out", "outStep", g.size)
		row(s)
		g.ADDQ(number(vectors*lanes), channel)
		g.JMP(again)
		g.place(done)
	}
	channels := g.load("channels")
	g.CMPQ(channel, channels)
	g.LEAQ(at(channels, -lanes), channel)
	g.JNE(again)
	g.ADDQ(g.field("run"), first)
	g.CMPQ(first, g.field("pixels"))
	g.JLT(nextRun)
	g.end()
}

// cursor follows an operand whose elements have the given size.
func (s *stencil) cursor(base, step string, size int) reg.Register {
	c := cursor{s.load(base), s.load(step), size}
	offset := s.copyOf(c.step)
	s.IMULQ(s.first, offset)
	s.ADDQ(s.channel, offset)
	s.LEAQ(indexed(c.pointer, offset, size), c.pointer)
	s.cursors = append(s.cursors, c)
	return c.pointer
}

// eachPixel loops over the run, and stores the results that body leaves.
func (s *stencil) eachPixel(body func()) {
	s.repeat("pixel", s.load("run"), func() {
		s.tap = s.load("taps")
		body()
		s.each(func(result reg.Register, v int) { s.VMOVUPS(result, at(s.out, v*s.bytes)) })
		for _, c := range s.cursors {
			s.LEAQ(indexed(c.pointer, c.step, c.size), c.pointer)
		}
	})
}

// eachPlace is eachPixel with the pixel's place in every lane, as an integer of the element's width.
func (s *stencil) eachPlace(body func(place reg.Register)) {
	place, step := s.vector(placeRegister), s.vector(placeStepRegister)
	start := s.load("placeStep")
	s.IMULQ(s.first, start)
	s.ADDQ(s.field("place"), start)
	s.VMOVQ(start, register(reg.S128, placeRegister))
	s.broadcast(register(reg.S128, placeRegister), place)
	s.broadcast(s.field("placeStep"), step)
	s.eachPixel(func() {
		body(place)
		s.VPADDD(step, place, place)
	})
}

// eachTap loops over the taps after the first few. The body gets the address of the tap's input.
func (s *stencil) eachTap(skip int, body func(x operand.Mem)) {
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

func (s *stencil) each(body func(result reg.Register, v int)) {
	for v := range s.vectors {
		body(s.vector(v), v)
	}
}

func (s *stencil) clear() { s.each(func(result reg.Register, _ int) { s.zero(result) }) }

// weigh emits out = Σ x·weight + bias, then ReLU. A tap's second word is its offset in the weights.
func (g *x86) weigh() {
	g.stencil("weigh", func(s *stencil) {
		weights, scratch := s.cursor("weights", "weightStep", s.size), s.vector(8)
		s.eachPixel(func() {
			s.clear()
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
		})
	})
}

// average emits out = (Σ x) / divisor.
func (g *x86) average() {
	g.stencil("average", func(s *stencil) {
		divisor := s.vector(8)
		s.broadcast(at(s.load("divisor"), 0), divisor)
		s.eachPixel(func() {
			s.clear()
			s.eachTap(0, func(x operand.Mem) {
				s.each(func(sum reg.Register, v int) { s.add(x.Offset(v*s.bytes), sum) })
			})
			s.each(func(sum reg.Register, _ int) { pick(g, g.VDIVPS, g.VDIVPD)(divisor, sum, sum) })
		})
	})
}

// maximum emits out = the first greatest x, or the first NaN. If there are places, each gets the
// pixel's place plus the second word of the tap that won.
func (g *x86) maximum() {
	g.stencil("maximum", func(s *stencil) {
		winner := func(v int) reg.Register { return s.vector(4 + v) }
		value, wins, open, tag := s.vector(8), s.vector(9), s.vector(10), s.vector(11)
		compare, blend := pick(g, g.VCMPPS, g.VCMPPD), pick(g, g.VBLENDVPS, g.VBLENDVPD)
		places := s.cursor("places", "outStep", 4)
		s.eachPlace(func(place reg.Register) {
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
			s.unlessZero("placed", s.field("places"), func() {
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
	})
}

// route emits out = Σ x over the taps at which places holds the pixel's own place.
func (g *x86) route() {
	g.stencil("route", func(s *stencil) {
		places, mine := s.cursor("places", "xStep", 4), s.vector(9)
		s.eachPlace(func(place reg.Register) {
			s.clear()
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
		})
	})
}
