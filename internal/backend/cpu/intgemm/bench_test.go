package intgemm

import (
	"fmt"
	"slices"
	"testing"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/gemm"
	"github.com/adjoint-go/adjoint/internal/core/quant"
)

// BenchmarkWeights takes rows through more matrices than the caches hold. It names a case by M×N×K.
func BenchmarkWeights(b *testing.B) {
	memory, x := slices.Repeat([]byte{0x3c}, 256<<20), slices.Repeat([]float32{1}, 256*4096)
	for _, size := range [][2]int{{576, 576}, {1536, 576}, {4096, 4096}} {
		for _, m := range []int{1, 4, 256} {
			n, k := size[0], size[1]
			out, whole, zeros := make([]float32, m*n), make([]int32, m*n), make([]int32, max(m, n))
			run := func(name string, bits int, multiply func(w Weights)) {
				f := quant.Format{Bits: bits, Rows: n, Columns: k}
				b.Run(fmt.Sprintf("%dx%dx%d/%s", m, n, k, name), func(b *testing.B) {
					for i := 0; b.Loop(); i = (i + 1) % (len(memory) / f.Size()) {
						multiply(Weights{f, memory[i*f.Size():]})
					}
					b.ReportMetric(float64(n*k)*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "Gweights/s")
				})
			}
			run("8", 8, func(w Weights) { w.Multiply(out, x, m, nil) })
			run("4", 4, func(w Weights) { w.Multiply(out, x, m, nil) })
			run("decoded", 8, func(w Weights) {
				p := gemm.Product[float32]{M: m, N: n, K: k, A: gemm.Matrix[float32]{Data: x, RowStride: k, ColStride: 1}, Coded: w.Coded(true), C: out, CStride: n}
				p.Run()
			})
			run("exact", 8, func(w Weights) {
				Exact(whole, Bytes{memory, k, 1, false, zeros}, Bytes{w.Data, n, 1, true, zeros}, m, n, k)
			})
		}
	}
}
