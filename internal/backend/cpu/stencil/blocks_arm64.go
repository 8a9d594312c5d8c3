//go:build !purego

package stencil

import "github.com/adjoint-go/adjoint/internal/backend/cpu/isa"

var blockKernels = [...]blockKernel{{isa.NEON, 4, 4}}

func (blockKernel) run(args *blockArgs) { weighBlocksNEON(args) }

//go:noescape
func weighBlocksNEON(args *blockArgs)
