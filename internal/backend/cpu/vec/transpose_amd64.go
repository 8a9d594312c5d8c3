//go:build !purego

package vec

//go:noescape
func transposeStrip32(dst, src *byte, dstStep, srcStep, vectors int)

//go:noescape
func transposeStrip64(dst, src *byte, dstStep, srcStep, vectors int)
