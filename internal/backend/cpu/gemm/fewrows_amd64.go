//go:build !purego

package gemm

import "github.com/adjoint-go/adjoint/internal/backend/cpu/isa"

var fewRowsAt = [isa.AVX512 + 1]fewRowKernels{
	isa.AVX2: {
		3,
		[formats]func(*crossDotsArgs){crossDotsF32AVX2, crossDotsF16AVX2, crossDotsBF16AVX2},
		[formats]func(*addRowsArgs){addRowsF32AVX2, addRowsF16AVX2, addRowsBF16AVX2},
		[formats]func(*widenRunsArgs){nil, widenRunsF16AVX2, widenRunsBF16AVX2},
	},
	isa.AVX512: {
		4,
		[formats]func(*crossDotsArgs){crossDotsF32AVX512, crossDotsF16AVX512, crossDotsBF16AVX512},
		[formats]func(*addRowsArgs){addRowsF32AVX512, addRowsF16AVX512, addRowsBF16AVX512},
		[formats]func(*widenRunsArgs){nil, widenRunsF16AVX512, widenRunsBF16AVX512},
	},
}

//go:noescape
func crossDotsF32AVX2(args *crossDotsArgs)

//go:noescape
func crossDotsF16AVX2(args *crossDotsArgs)

//go:noescape
func crossDotsBF16AVX2(args *crossDotsArgs)

//go:noescape
func addRowsF32AVX2(args *addRowsArgs)

//go:noescape
func addRowsF16AVX2(args *addRowsArgs)

//go:noescape
func addRowsBF16AVX2(args *addRowsArgs)

//go:noescape
func crossDotsF32AVX512(args *crossDotsArgs)

//go:noescape
func crossDotsF16AVX512(args *crossDotsArgs)

//go:noescape
func crossDotsBF16AVX512(args *crossDotsArgs)

//go:noescape
func addRowsF32AVX512(args *addRowsArgs)

//go:noescape
func addRowsF16AVX512(args *addRowsArgs)

//go:noescape
func addRowsBF16AVX512(args *addRowsArgs)

//go:noescape
func widenRunsF16AVX2(args *widenRunsArgs)

//go:noescape
func widenRunsBF16AVX2(args *widenRunsArgs)

//go:noescape
func widenRunsF16AVX512(args *widenRunsArgs)

//go:noescape
func widenRunsBF16AVX512(args *widenRunsArgs)
