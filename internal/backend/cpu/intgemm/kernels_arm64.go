//go:build !purego

package intgemm

import "github.com/adjoint-go/adjoint/internal/backend/cpu/isa"

var assembly = [isa.AVX512 + 1]levelKernels{
	isa.NEON: {
		plain: kernels{
			tiles: [kinds]func(*tilesArgs){tiles8NEON, tiles4NEON, tilesExactNEON},
			round: roundNEON, decode: [exact]func(*decodeArgs){decode8NEON, decode4NEON},
			streams: 1, tallest: 4, tallLanes: 8,
		},
		withDots: kernels{
			tiles: [kinds]func(*tilesArgs){tiles8NEONDot, tiles4NEONDot, tilesExactNEONDot},
			round: roundNEON, decode: [exact]func(*decodeArgs){decode8NEON, decode4NEON},
			streams: 1, tallest: 4, tallLanes: 8,
		},
	},
}

//go:noescape
func tiles8NEON(args *tilesArgs)

//go:noescape
func tiles4NEON(args *tilesArgs)

//go:noescape
func tilesExactNEON(args *tilesArgs)

//go:noescape
func tiles8NEONDot(args *tilesArgs)

//go:noescape
func tiles4NEONDot(args *tilesArgs)

//go:noescape
func tilesExactNEONDot(args *tilesArgs)

//go:noescape
func decode8NEON(args *decodeArgs)

//go:noescape
func decode4NEON(args *decodeArgs)

//go:noescape
func roundNEON(args *roundArgs)
