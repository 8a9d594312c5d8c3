//go:build !purego

package vec

import "github.com/adjoint-go/adjoint/internal/backend/cpu/isa"

var halfLoops = [isa.AVX512 + 1]castLoops{
	isa.NEON: {8, fromFloat16NEON, toFloat16NEON, fromBFloat16NEON, toBFloat16NEON},
}

//go:noescape
func fromFloat16NEON(dst, src *byte, blocks int)

//go:noescape
func toFloat16NEON(dst, src *byte, blocks int)

//go:noescape
func fromBFloat16NEON(dst, src *byte, blocks int)

//go:noescape
func toBFloat16NEON(dst, src *byte, blocks int)
