//go:build !amd64 || purego

package vec

func transposeStrip32(_, _ *byte, _, _, _ int) { panic(noAssembly) }
func transposeStrip64(_, _ *byte, _, _, _ int) { panic(noAssembly) }
