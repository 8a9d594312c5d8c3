package distributed

import (
	"fmt"
	"math"

	"github.com/adjoint-go/adjoint/internal/backend/registry"
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/internal/scalar"
	"github.com/adjoint-go/adjoint/internal/train"
	"github.com/adjoint-go/adjoint/optim/distributed/internal/mpi"
	"github.com/adjoint-go/adjoint/tensor"
)

func hostPlace() *raw.Place { return registry.Default().Host() }

func onHost(dtype raw.DType, shape ...int) *raw.Tensor {
	return engine.Allocate("distributed", hostPlace(), dtype, shape...)
}

// Broadcast returns the root's tensor on every rank, as a constant on the default backend.
// What the other ranks pass is ignored, and may be nil.
func (w *World) Broadcast(t *tensor.Tensor, root int) (result *tensor.Tensor, err error) {
	err = w.exclusive(callBroadcast, func() error {
		var data *raw.Tensor
		var layout [2 + raw.MaxRank]int64 // the dtype, the rank and the shape
		failure := attempt(func() error {
			if root < 0 || root >= w.Size() {
				return fault.New("Broadcast", "there is no rank %d among %d", root, w.Size())
			}
			if root == w.Rank() {
				data = train.Copy("Broadcast", (*engine.Value)(t), t.DType(), hostPlace())
				layout[0], layout[1] = int64(data.DType()), int64(data.Rank())
				for i, n := range data.Shape() {
					layout[2+i] = int64(n)
				}
			}
			return nil
		})
		if err := w.match(callBroadcast, fmt.Sprint("the root ", root), failure); err != nil {
			return err
		}
		if w.comm.Broadcast(mpi.Bytes(layout[:]), root); data == nil {
			shape := make([]int, layout[1])
			for i := range shape {
				shape[i] = int(layout[2+i])
			}
			data = onHost(raw.DType(layout[0]), shape...)
		}
		w.comm.Broadcast(data.Bytes(), root)
		result = (*tensor.Tensor)(engine.Wrap(data))
		return nil
	})
	return result, err
}

// Reduction is a way to combine the ranks' tensors, element by element.
type Reduction int

// The reductions. A NaN on any rank gives NaN.
const (
	Sum  Reduction = iota // of bools or integers, an Int64
	Mean                  // of bools or integers, a Float32
	Max
	Min
)

// String returns the reduction's name.
func (r Reduction) String() string {
	if r < Sum || r > Min {
		return fmt.Sprintf("Reduction(%d)", int(r))
	}
	return [...]string{"Sum", "Mean", "Max", "Min"}[r]
}

// dtypes returns the dtype in which elements travel, and that of the result.
func (r Reduction) dtypes(of raw.DType) (travelling, result raw.DType) {
	switch extreme := r == Max || r == Min; {
	case of.IsFloat() && extreme:
		return raw.Float64, of
	case of.IsFloat():
		return ops.ComputeType(of), of
	case extreme:
		return raw.Int64, of
	case r == Mean:
		return raw.Float64, raw.Float32
	}
	return raw.Int64, raw.Int64
}

// AllReduce combines tensors of one shape and dtype, and returns the same constant on every rank,
// on the backend and device of t.
func (w *World) AllReduce(t *tensor.Tensor, r Reduction) (result *tensor.Tensor, err error) {
	err = w.exclusive(callAllReduce, func() error {
		var data *raw.Tensor
		var dtype raw.DType
		var description string
		failure := attempt(func() error {
			if r < Sum || r > Min {
				return fault.New("AllReduce", "there is no %s", r)
			}
			var travelling raw.DType
			travelling, dtype = r.dtypes(t.DType())
			data = train.Copy("AllReduce", (*engine.Value)(t), travelling, hostPlace())
			description = fmt.Sprintf("the %s of %s %v", r, t.DType(), t.Shape())
			return nil
		})
		if err := w.match(callAllReduce, description, failure); err != nil {
			return err
		}
		if r == Max || r == Min {
			w.extreme(data, r)
		} else if w.comm.Reduce(data.Bytes(), mpiType(data.DType()), mpi.Sum); r == Mean {
			sum := data
			data = onHost(sum.DType(), sum.Shape()...)
			train.MapInto(data, scalar.Div, sum, float64(w.Size()))
		}
		result = (*tensor.Tensor)(ops.Move(ops.Cast(engine.Wrap(data), dtype), (*engine.Value)(t).Place()))
		return nil
	})
	return result, err
}

func mpiType(dtype raw.DType) mpi.Type {
	switch dtype {
	case raw.Float32:
		return mpi.Float32
	case raw.Float64:
		return mpi.Float64
	}
	return mpi.Int64
}

// extreme takes the maximum of integer keys that sort as the Int64 or Float64 elements do. MPI's own
// maximum of floats may drop a NaN on one rank and keep it on another.
func (w *World) extreme(data *raw.Tensor, r Reduction) {
	keys, isFloat := raw.Data[int64](data), data.DType().IsFloat()
	flip := func(k int64) int64 { // its own inverse
		if isFloat && k < 0 {
			k ^= math.MaxInt64
		}
		return k
	}
	var reverse int64
	if r == Min {
		reverse = -1
	}
	for i, k := range keys {
		if keys[i] = flip(k) ^ reverse; isFloat && math.IsNaN(math.Float64frombits(uint64(k))) {
			keys[i] = math.MaxInt64
		}
	}
	w.comm.Reduce(data.Bytes(), mpi.Int64, mpi.Max)
	for i, k := range keys {
		keys[i] = flip(k ^ reverse)
	}
}
