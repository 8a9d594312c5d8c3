package gemm

import (
	"fmt"
	"slices"
	"testing"
)

// BenchmarkWeights takes rows through more matrices than the caches hold. It names a case by M×N×K.
func BenchmarkWeights(b *testing.B) {
	const elements = 64 << 20
	singles, halves := slices.Repeat([]float32{1}, elements), slices.Repeat([]uint16{0x3c00}, elements)
	for _, size := range [][2]int{{1536, 576}, {4096, 4096}} {
		for _, m := range []int{1, 4, 8, 16, 32, 33, 256} {
			for _, form := range []string{"NT", "NN"} {
				for _, dtype := range []string{"float32", "bfloat16", "float16"} {
					n, k := size[0], size[1]
					p := Product[float32]{M: m, N: n, K: k, A: Matrix[float32]{singles, k, 1}, B: Matrix[float32]{nil, n, 1}, C: make([]float32, m*n), CStride: n}
					if form == "NT" {
						p.B.RowStride, p.B.ColStride = 1, k
					}
					b.Run(fmt.Sprintf("%dx%dx%d%s/%s", m, n, k, form, dtype), func(b *testing.B) {
						for i := 0; b.Loop(); i = (i + 1) % (elements / (n * k)) {
							if p.B.Data = singles[i*n*k:]; dtype != "float32" {
								p.Coded = &Halves{halves[i*n*k:], p.B.RowStride, p.B.ColStride, dtype == "bfloat16"}
							}
							p.Run()
						}
						b.ReportMetric(float64(n*k)*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "Gweights/s")
					})
				}
			}
		}
	}
}
