//go:build !purego

package gemm

const hasMasks = false

func tilesAssembly(size int, args *tilesArgs) {
	if size == 4 {
		tilesNEONF32(args)
	} else {
		tilesNEONF64(args)
	}
}

func tilesOfPairsAssembly(args *tilesArgs) { tilesNEONPairs(args) }

func dotsAssembly(size int, args *dotsArgs) {
	if size == 4 {
		dotsNEONF32(args)
	} else {
		dotsNEONF64(args)
	}
}

func packRowsAssembly(size int, args *packRowsArgs) {
	if size == 4 {
		packRowsNEONF32(args)
	} else {
		packRowsNEONF64(args)
	}
}

func transposeStripAssembly(size int, args *transposeStripArgs) {
	if size == 4 {
		transposeStripNEONF32(args)
	} else {
		transposeStripNEONF64(args)
	}
}

//go:noescape
func tilesNEONF32(args *tilesArgs)

//go:noescape
func tilesNEONF64(args *tilesArgs)

//go:noescape
func dotsNEONF32(args *dotsArgs)

//go:noescape
func dotsNEONF64(args *dotsArgs)

//go:noescape
func packRowsNEONF32(args *packRowsArgs)

//go:noescape
func packRowsNEONF64(args *packRowsArgs)

//go:noescape
func transposeStripNEONF32(args *transposeStripArgs)

//go:noescape
func transposeStripNEONF64(args *transposeStripArgs)

//go:noescape
func tilesNEONPairs(args *tilesArgs)
