//go:build !purego

package intgemm

import "github.com/adjoint-go/adjoint/internal/backend/cpu/isa"

var assembly = [isa.AVX512 + 1]levelKernels{
	isa.AVX2: {
		plain: kernels{
			tiles: [kinds]func(*tilesArgs){tiles8AVX2, tiles4AVX2, tilesExactAVX2},
			round: roundAVX2, decode: [exact]func(*decodeArgs){decode8AVX2, decode4AVX2},
			streams: 2, tallest: 4, tallLanes: 8, widens: true,
		},
		withDots: kernels{
			tiles: [kinds]func(*tilesArgs){tiles8AVX2VNNI, tiles4AVX2VNNI, tilesExactAVX2VNNI},
			round: roundAVX2, decode: [exact]func(*decodeArgs){decode8AVX2, decode4AVX2},
			streams: 2, tallest: 4, tallLanes: 8,
		},
	},
	isa.AVX512: {
		plain: kernels{
			tiles: [kinds]func(*tilesArgs){tiles8AVX512, tiles4AVX512, tilesExactAVX512},
			round: roundAVX2, decode: [exact]func(*decodeArgs){decode8AVX512, decode4AVX512},
			streams: 4, tallest: 8, tallLanes: 16, widens: true,
		},
		withDots: kernels{
			tiles: [kinds]func(*tilesArgs){tiles8AVX512VNNI, tiles4AVX512VNNI, tilesExactAVX512VNNI},
			round: roundAVX2, decode: [exact]func(*decodeArgs){decode8AVX512, decode4AVX512},
			streams: 4, tallest: 8, tallLanes: 16,
		},
	},
}

//go:noescape
func tiles8AVX2(args *tilesArgs)

//go:noescape
func tiles4AVX2(args *tilesArgs)

//go:noescape
func tilesExactAVX2(args *tilesArgs)

//go:noescape
func tiles8AVX2VNNI(args *tilesArgs)

//go:noescape
func tiles4AVX2VNNI(args *tilesArgs)

//go:noescape
func tilesExactAVX2VNNI(args *tilesArgs)

//go:noescape
func tiles8AVX512(args *tilesArgs)

//go:noescape
func tiles4AVX512(args *tilesArgs)

//go:noescape
func tilesExactAVX512(args *tilesArgs)

//go:noescape
func tiles8AVX512VNNI(args *tilesArgs)

//go:noescape
func tiles4AVX512VNNI(args *tilesArgs)

//go:noescape
func tilesExactAVX512VNNI(args *tilesArgs)

//go:noescape
func decode8AVX2(args *decodeArgs)

//go:noescape
func decode4AVX2(args *decodeArgs)

//go:noescape
func decode8AVX512(args *decodeArgs)

//go:noescape
func decode4AVX512(args *decodeArgs)

//go:noescape
func roundAVX2(args *roundArgs)
