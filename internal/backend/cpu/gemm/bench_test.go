package gemm

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

// BenchmarkProduct names a case by M×N×K, and by whether A and B are transposed.
func BenchmarkProduct(b *testing.B) {
	for _, c := range []struct {
		m, n, k int
		form    string
	}{
		{16, 32, 32, "NT"}, {16, 32, 32, "NN"}, {32, 32, 16, "TN"}, {16, 32, 8, "NT"},
		{16, 1, 32, "NT"}, {16, 32, 1, "NN"}, {1, 32, 16, "TN"},
		{64, 64, 64, "NN"}, {256, 256, 256, "NN"}, {1024, 1024, 1024, "NN"}, {200, 517, 333, "NN"},
		{128, 256, 784, "NT"}, {256, 784, 128, "TN"}, {1, 1024, 1024, "NN"}, {1, 1024, 1024, "NT"},
	} {
		name := fmt.Sprintf("%dx%dx%d%s", c.m, c.n, c.k, c.form)
		b.Run("float32/"+name, func(b *testing.B) { benchmark[float32](b, c.m, c.n, c.k, c.form) })
		b.Run("float64/"+name, func(b *testing.B) { benchmark[float64](b, c.m, c.n, c.k, c.form) })
	}
}

func benchmark[T Float](b *testing.B, m, n, k int, form string) {
	random := func(rows, cols int, form byte) Matrix[T] {
		data := make([]T, rows*cols)
		for i := range data {
			data[i] = T(rand.NormFloat64())
		}
		if form == 'T' {
			return Matrix[T]{data, 1, rows}
		}
		return Matrix[T]{data, cols, 1}
	}
	p := Product[T]{M: m, N: n, K: k, A: random(m, k, form[0]), B: random(k, n, form[1]), C: make([]T, m*n), CStride: n}
	b.ReportAllocs()
	for b.Loop() {
		p.Run()
	}
	b.ReportMetric(2*float64(m*n*k)*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
}
