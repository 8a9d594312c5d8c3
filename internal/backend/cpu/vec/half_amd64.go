//go:build !purego

package vec

import "github.com/adjoint-go/adjoint/internal/backend/cpu/isa"

var halfLoops = [isa.AVX512 + 1]castLoops{
	isa.AVX2:   {16, fromFloat16AVX2, toFloat16AVX2, fromBFloat16AVX2, toBFloat16AVX2},
	isa.AVX512: {32, fromFloat16AVX512, toFloat16AVX512, fromBFloat16AVX512, toBFloat16AVX512},
}

//go:noescape
func fromFloat16AVX2(dst, src *byte, blocks int)

//go:noescape
func toFloat16AVX2(dst, src *byte, blocks int)

//go:noescape
func fromBFloat16AVX2(dst, src *byte, blocks int)

//go:noescape
func toBFloat16AVX2(dst, src *byte, blocks int)

//go:noescape
func fromFloat16AVX512(dst, src *byte, blocks int)

//go:noescape
func toFloat16AVX512(dst, src *byte, blocks int)

//go:noescape
func fromBFloat16AVX512(dst, src *byte, blocks int)

//go:noescape
func toBFloat16AVX512(dst, src *byte, blocks int)
