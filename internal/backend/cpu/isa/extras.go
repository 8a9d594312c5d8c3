package isa

import "golang.org/x/sys/cpu"

// Extras are the dot-product instructions that only some processors of a level have.
type Extras struct {
	IntegerDots  bool // VNNI, or SDOT
	BFloat16Dots bool // VDPBF16PS or BFDOT, where that beats float32
}

// Offered holds this machine's extras at each level.
var Offered = [...]Extras{
	NEON:   {IntegerDots: cpu.ARM64.HasASIMDDP, BFloat16Dots: fastBFloat16Dots()},
	AVX2:   {IntegerDots: cpu.X86.HasAVXVNNI},
	AVX512: {IntegerDots: cpu.X86.HasAVX512VNNI, BFloat16Dots: fastBFloat16Dots()},
}
