//go:build !(amd64 || arm64) || purego

package gemm

import "github.com/adjoint-go/adjoint/internal/backend/cpu/isa"

var fewRowsAt [isa.AVX512 + 1]fewRowKernels

func (b *block[T]) multiply() { b.multiplyPortable() }

func masksEdges() bool { return false }

func (p *Product[T]) multiplySmall(b *panels[T], _ bool) { p.multiplyAsBlock(b) }

func dots[T Float](out, a []T, stride int, x []T) { dotsPortable(out, a, stride, x) }

func packRows[T Float](dst panels[T], src []T, stride, k, n int) {
	packStrided(dst, Matrix[T]{src, stride, 1}, k, n)
}

func transposeBlock[T Float](dst []T, dstStride int, src []T, srcStride, rows, cols int) {
	transposePortable(dst, dstStride, src, srcStride, rows, cols)
}
