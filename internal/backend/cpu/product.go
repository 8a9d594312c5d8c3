package cpu

import (
	"github.com/adjoint-go/adjoint/internal/backend/cpu/vec"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// multiplyFloats is the reduction Prod. A partial product may be far out of range where the whole is
// not, so each result is one running product with an exponent of its own.
func multiplyFloats[F vec.Float](out, in *raw.Tensor) {
	var kept, folded []int
	for axis, n := range out.Shape() {
		if n == 1 {
			folded = append(folded, axis)
		} else {
			kept = append(kept, axis)
		}
	}
	rows := in.Permute(append(kept, folded...)...)
	if !rows.Contiguous() {
		packed := kernel.Scratch(in.Place(), in.DType(), rows.Shape()...)
		defer packed.Storage().Release()
		copyTensor(packed, rows)
		rows = packed
	}
	results := out
	if !out.Contiguous() {
		results = kernel.Scratch(in.Place(), in.DType(), out.Shape()...)
		defer results.Storage().Release()
		defer copyTensor(out, results)
	}
	length := in.Size() / out.Size()
	spread(rowProducts[F]{view[F](results.Bytes()), view[F](rows.Bytes()), length}, out.Size(), max(vectorGrain/length, 1))
}

type rowProducts[F vec.Float] struct {
	dst, x []F
	length int
}

func (p rowProducts[F]) run(lo, hi int) {
	for i := lo; i < hi; i++ {
		product := scalar.EmptyProduct
		for _, v := range p.x[i*p.length:][:p.length] {
			product = product.Times(float64(v))
		}
		p.dst[i] = F(product.Float64())
	}
}

func scanFloatProduct[F element](dst, x []F, reversed bool) {
	product := scalar.EmptyProduct
	i, step := scanOrder(len(x), reversed)
	for range x {
		product = product.Times(float64(x[i]))
		dst[i] = F(product.Float64())
		i += step
	}
}
