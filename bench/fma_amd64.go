package main

import "github.com/adjoint-go/adjoint/internal/backend/cpu/isa"

// fmaLoop returns a loop of fused multiply-adds, and the operations in each of its rounds.
func fmaLoop() (loop func(rounds int), operations float64) {
	const accumulators = 12 // enough to hide the latency on two ports
	switch isa.Active {
	case isa.AVX512:
		return fmaAVX512, accumulators * 16 * 2
	case isa.AVX2:
		return fmaAVX2, accumulators * 8 * 2
	}
	return nil, 0
}

func fmaAVX2(rounds int)

func fmaAVX512(rounds int)
