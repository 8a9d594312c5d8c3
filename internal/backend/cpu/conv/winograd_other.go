//go:build !amd64 || purego

package conv

import "github.com/adjoint-go/adjoint/internal/backend/cpu/gemm"

// Winograd's method has transforms for amd64 alone.

func runWinograd(*correlation[float32], []float32) bool { return false }

func transformedLen(*correlation[float32]) int { return 0 }

func transformAll([]float32, gemm.Matrix[float32], int, int) {
	panic("conv: no filters are transformed here")
}
