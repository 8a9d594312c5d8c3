//go:build !purego

package isa

import "golang.org/x/sys/cpu"

// fastBFloat16Dots is true only of AMD's processors. By published timings VDPBF16PS doubles the speed
// of a float32 product there, and halves it on recent Xeons.
func fastBFloat16Dots() bool {
	const authenticAMD = 'A' | 'u'<<8 | 't'<<16 | 'h'<<24
	return cpu.X86.HasAVX512BF16 && vendor() == authenticAMD
}

// vendor returns the first four letters of the maker's name.
func vendor() uint32
