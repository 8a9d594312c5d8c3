// Package isa chooses, once per process, which vector instructions the CPU kernels use.
package isa

import (
	"fmt"
	"os"

	"golang.org/x/sys/cpu"
)

// Level is a family of vector instructions.
type Level uint8

// The levels. Portable is plain Go and runs everywhere.
const (
	Portable Level = iota
	NEON
	AVX2   // with FMA
	AVX512 // F, DQ, BW and VL
)

// String returns the level's spelling in ADJOINT_SIMD.
func (l Level) String() string { return [...]string{"off", "neon", "avx2", "avx512"}[l] }

// Active is the level in use: the machine's best, or less where ADJOINT_SIMD says so.
var Active = fromEnvironment()

// Supported lists the levels that this build can run on this machine, slowest first.
func Supported() []Level {
	levels := []Level{Portable}
	if !hasAssembly {
		return levels
	}
	if cpu.ARM64.HasASIMD {
		return append(levels, NEON)
	}
	if x := &cpu.X86; x.HasAVX2 && x.HasFMA {
		levels = append(levels, AVX2)
		if x.HasAVX512F && x.HasAVX512DQ && x.HasAVX512BW && x.HasAVX512VL {
			levels = append(levels, AVX512)
		}
	}
	return levels
}

func fromEnvironment() Level {
	level, err := choose(os.Getenv("ADJOINT_SIMD"), Supported())
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	return level
}

// choose treats the setting as a ceiling, so that asking for more than the machine has cannot crash.
func choose(setting string, supported []Level) (Level, error) {
	best := supported[len(supported)-1]
	if setting == "" {
		return best, nil
	}
	for ceiling := Portable; ceiling <= AVX512; ceiling++ {
		if setting != ceiling.String() {
			continue
		}
		chosen := Portable
		for _, level := range supported {
			if level <= ceiling {
				chosen = level
			}
		}
		return chosen, nil
	}
	return best, fmt.Errorf("adjoint: ADJOINT_SIMD=%q is not avx512, avx2, neon or off; using %s", setting, best)
}
