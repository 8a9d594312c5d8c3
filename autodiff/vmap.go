package autodiff

import (
	"math"
	"slices"

	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

// Vmap turns f, which is written for one sample, into a function of batches. It maps over dim 0 of
// every argument, and stacks each result along a new dim 0. What f captures is shared by all samples.
//
// It runs f once, on tensors that have a sample's shape and stand for every sample. So f cannot read
// their elements, and they are of no use after it returns. Dropout draws a mask for each sample of its
// input, but a tensor that does not depend on the arguments, such as tensor.Randn's, is shared.
func Vmap(f Program) Program { return VmapAlong(f, nil, nil) }

// Shared stands in place of a dim in [VmapAlong], for a tensor that is the same for all samples.
const Shared = math.MinInt

// VmapAlong is Vmap over other dims. The samples lie along dim in[i] of argument i, and are stacked
// along dim out[i] of result i. A dim may count from the end, or be [Shared]. A nil list means dim 0 for all.
func VmapAlong(f Program, in, out []int) Program {
	in, out = slices.Clone(in), slices.Clone(out)
	if f == nil {
		panic(engine.Refuse(vmapName, nil, "the function is nil"))
	}
	return func(xs ...*tensor.Tensor) []*tensor.Tensor {
		args := slices.Clone(unwrapAll(xs))
		dims := dimsFor(args, in, "arguments")
		size := moveSamplesFirst(args, dims)
		batch := ops.NewBatch(size)
		defer batch.End()
		for i, dim := range dims {
			if dim != Shared {
				args[i] = batch.Enter(args[i])
			}
		}
		results := slices.Clone(unwrapAll(f(wrapAll(args)...)))
		for i, dim := range dimsFor(results, out, "results") {
			results[i] = stackAlong(batch, size, results[i], dim, i)
		}
		return wrapAll(results)
	}
}

const vmapName = "Vmap"

// dimsFor returns one dim for each of the values.
func dimsFor(values []*engine.Value, dims []int, what string) []int {
	if slices.Contains(values, nil) {
		panic(engine.Refuse(vmapName, values, "one of the %s is nil", what))
	}
	if dims == nil {
		return make([]int, len(values))
	}
	if len(dims) != len(values) {
		panic(engine.Refuse(vmapName, values, "%d dims are given for %d %s", len(dims), len(values), what))
	}
	return dims
}

// moveSamplesFirst moves the mapped dim of each argument to the front, and returns the number of samples.
func moveSamplesFirst(args []*engine.Value, dims []int) int {
	given, size := slices.Clone(args), -1
	for i, dim := range dims {
		if dim == Shared {
			continue
		}
		args[i] = ops.MoveAxis(args[i], ops.RealAxis(vmapName, args[i], dim), 0)
		count := args[i].Shape()[0]
		if size >= 0 && count != size {
			panic(engine.Refuse(vmapName, given, "argument %d has %d samples, and an earlier one %d", i, count, size))
		}
		size = count
	}
	if size < 0 {
		panic(engine.Refuse(vmapName, given, "there is no argument to map over"))
	}
	return size
}

// stackAlong returns the samples of the result at a position along a dim.
func stackAlong(batch *engine.Batch, size int, result *engine.Value, dim, position int) *engine.Value {
	whole, batched := batch.Leave(result)
	switch {
	case dim == Shared && batched:
		panic(engine.Refuse(vmapName, []*engine.Value{result}, "result %d depends on the samples, so it cannot be Shared", position))
	case dim == Shared:
		return whole
	case !batched:
		whole = ops.Repeat(whole, size)
	}
	return ops.MoveAxis(whole, 0, ops.NewAxis(vmapName, result, dim))
}
