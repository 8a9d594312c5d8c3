//go:build !purego

package gemm

import "github.com/adjoint-go/adjoint/internal/backend/cpu/isa"

const hasMasks = true

// The calls below are direct, because a call through a function value would move args to the heap.

func tilesAssembly(size int, args *tilesArgs) {
	switch wide := isa.Active == isa.AVX512; {
	case wide && size == 4:
		tilesAVX512F32(args)
	case wide:
		tilesAVX512F64(args)
	case size == 4:
		tilesAVX2F32(args)
	default:
		tilesAVX2F64(args)
	}
}

func tilesOfPairsAssembly(args *tilesArgs) { tilesAVX512Pairs(args) }

func dotsAssembly(size int, args *dotsArgs) {
	switch wide := isa.Active == isa.AVX512; {
	case wide && size == 4:
		dotsAVX512F32(args)
	case wide:
		dotsAVX512F64(args)
	case size == 4:
		dotsAVX2F32(args)
	default:
		dotsAVX2F64(args)
	}
}

func packRowsAssembly(size int, args *packRowsArgs) {
	switch wide := isa.Active == isa.AVX512; {
	case wide && size == 4:
		packRowsAVX512F32(args)
	case wide:
		packRowsAVX512F64(args)
	case size == 4:
		packRowsAVX2F32(args)
	default:
		packRowsAVX2F64(args)
	}
}

func transposeStripAssembly(size int, args *transposeStripArgs) {
	if size == 4 {
		transposeStripAVX2F32(args)
	} else {
		transposeStripAVX2F64(args)
	}
}

//go:noescape
func tilesAVX2F32(args *tilesArgs)

//go:noescape
func tilesAVX2F64(args *tilesArgs)

//go:noescape
func tilesAVX512F32(args *tilesArgs)

//go:noescape
func tilesAVX512F64(args *tilesArgs)

//go:noescape
func dotsAVX2F32(args *dotsArgs)

//go:noescape
func dotsAVX2F64(args *dotsArgs)

//go:noescape
func dotsAVX512F32(args *dotsArgs)

//go:noescape
func dotsAVX512F64(args *dotsArgs)

//go:noescape
func packRowsAVX2F32(args *packRowsArgs)

//go:noescape
func packRowsAVX2F64(args *packRowsArgs)

//go:noescape
func packRowsAVX512F32(args *packRowsArgs)

//go:noescape
func packRowsAVX512F64(args *packRowsArgs)

//go:noescape
func transposeStripAVX2F32(args *transposeStripArgs)

//go:noescape
func transposeStripAVX2F64(args *transposeStripArgs)

//go:noescape
func tilesAVX512Pairs(args *tilesArgs)
