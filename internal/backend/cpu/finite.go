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
	half := in.DType()
	return anyPiece(raw.Data[uint16](in), func(x []uint16) bool {
		w := widener{dtypes: dtypes{1: half}}
		defer w.release()
		return vec.AnyNonFinite(w.widenInput(x))
	})
}

func anyNonFinite[F vec.Float](x []F) bool {
	if len(x) <= memoryGrain {
		return vec.AnyNonFinite(x)
	}
	return anyPiece(x, vec.AnyNonFinite[F])
}

func anyPiece[E any](x []E, holds func(piece []E) bool) bool {
	var found atomic.Bool
	parallel.For(len(x), memoryGrain, func(lo, hi int) {
		if holds(x[lo:hi]) {
			found.Store(true)
		}
	})
	return found.Load()
}
