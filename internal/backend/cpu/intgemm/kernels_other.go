//go:build !(amd64 || arm64) || purego

package intgemm

import "github.com/adjoint-go/adjoint/internal/backend/cpu/isa"

var assembly = [isa.AVX512 + 1]levelKernels{}
