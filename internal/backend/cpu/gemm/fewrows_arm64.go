//go:build !purego

package gemm

import "github.com/adjoint-go/adjoint/internal/backend/cpu/isa"

var fewRowsAt = [isa.AVX512 + 1]fewRowKernels{
	isa.NEON: {
		4,
		[formats]func(*crossDotsArgs){crossDotsF32NEON, crossDotsF16NEON, crossDotsBF16NEON},
		[formats]func(*addRowsArgs){addRowsF32NEON, addRowsF16NEON, addRowsBF16NEON},
		[formats]func(*widenRunsArgs){nil, widenRunsF16NEON, widenRunsBF16NEON},
	},
}

//go:noescape
func crossDotsF32NEON(args *crossDotsArgs)

//go:noescape
func crossDotsF16NEON(args *crossDotsArgs)

//go:noescape
func crossDotsBF16NEON(args *crossDotsArgs)

//go:noescape
func addRowsF32NEON(args *addRowsArgs)

//go:noescape
func addRowsF16NEON(args *addRowsArgs)

//go:noescape
func addRowsBF16NEON(args *addRowsArgs)

//go:noescape
func widenRunsF16NEON(args *widenRunsArgs)

//go:noescape
func widenRunsBF16NEON(args *widenRunsArgs)
