//go:build !purego

package stencil

import "github.com/adjoint-go/adjoint/internal/backend/cpu/isa"

var blockKernels = [...]blockKernel{{isa.AVX2, 8, 3}, {isa.AVX512, 16, 4}}

func (k blockKernel) run(args *blockArgs) {
	if k.level == isa.AVX512 {
		weighBlocksAVX512(args)
	} else {
		weighBlocksAVX2(args)
	}
}

//go:noescape
func weighBlocksAVX2(args *blockArgs)

//go:noescape
func weighBlocksAVX512(args *blockArgs)
