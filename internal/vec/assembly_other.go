//go:build !amd64 || purego

package vec

// noAssembly is the panic of a stand-in, which isa never selects.
const noAssembly = "vec: this build has no assembly"

func transposeStrip32(_, _ *byte, _, _, _ int) { panic(noAssembly) }
func transposeStrip64(_, _ *byte, _, _, _ int) { panic(noAssembly) }
