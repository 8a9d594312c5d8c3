package cpu

import (
	"slices"
	"sync/atomic"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/vec"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

func init() { kernel.Register(Backend, checkFinite) }

func checkFinite(_ kernel.Finite, a kernel.Args) bool {
	if slices.ContainsFunc(a.In[:], func(in *raw.Tensor) bool { return in != nil && raw.IsHalf(in.DType()) }) {
		return false
	}
	if slices.ContainsFunc(a.In[:], holdsNonFinite) {
		a.Out[0].Bytes()[0] = 0
	}
	return true
}

func holdsNonFinite(in *raw.Tensor) bool {
	switch {
	case in == nil || !in.DType().IsFloat() || in.Size() == 0:
		return false
	case !in.Dense():
		dense := kernel.Scratch(in.Place(), in.DType(), in.Shape()...)
		defer dense.Storage().Release()
		copyTensor(dense, in)
		return holdsNonFinite(dense)
	case in.DType() == raw.Float32:
		return anyNonFinite(raw.Data[float32](in))
	case in.DType() == raw.Float64:
		return anyNonFinite(raw.Data[float64](in))
	}
	panic(notSingleOrDouble(in))
}

func anyNonFinite[F vec.Float](x []F) bool {
	if len(x) <= memoryGrain {
		return vec.AnyNonFinite(x)
	}
	var found atomic.Bool
	parallel.For(len(x), memoryGrain, func(lo, hi int) {
		if vec.AnyNonFinite(x[lo:hi]) {
			found.Store(true)
		}
	})
	return found.Load()
}
