//go:build !(amd64 || arm64) || purego

package vec

import "github.com/adjoint-go/adjoint/internal/backend/cpu/isa"

var halfLoops [isa.AVX512 + 1]castLoops
