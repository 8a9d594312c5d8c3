package cpu

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/backend/reference"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
)

// composedBatchNorm returns what the three kernels should, from plain operations on the reference
// backend in float64: the mean, the variance, the result, and the gradients in the weight, the bias and x.
func composedBatchNorm(k kernel.BatchNorm, x, weight, bias, addend, grad *raw.Tensor) (results []*raw.Tensor) {
	widened := func(t *raw.Tensor) *engine.Value {
		return ops.Cast(ops.Move(engine.Wrap(t), reference.Backend.Host()), raw.Float64)
	}
	tape := engine.NewTape()
	defer tape.Close()
	in := []*engine.Value{tape.Watch("test", widened(weight)), tape.Watch("test", widened(bias)), tape.Watch("test", widened(x))}
	norm := ops.BatchNorm{Epsilon: k.Epsilon, Weight: in[0], Bias: in[1]}
	plain, mean, variance := norm.Apply(in[2])
	if norm.ReLU = k.ReLU; addend != nil {
		norm.Addend = widened(addend)
	}
	y, _, _ := norm.Apply(in[2])
	for _, v := range append([]*engine.Value{mean, variance, y}, tape.Backward([]*engine.Value{plain}, []*engine.Value{widened(grad)}, in)...) {
		results = append(results, v.Raw())
	}
	return results
}

func TestBatchNormKernelsMatchTheirComposition(t *testing.T) {
	stridedTrials(t, func(r stridedTrial, shape []int) {
		if len(shape) == 1 {
			shape = []int{shape[0], 1}
		}
		dtype, vector := r.oneOf(floatDTypes), shape[1:2]
		drawn := func(shape []int) *raw.Tensor { return r.fill(r.anyLayout(dtype, shape), r.number) }
		offset := float64(r.IntN(2) * 1000)
		x := r.fill(r.anyLayout(dtype, shape), func() float64 { return offset + r.number() })
		weight, bias, grad := drawn(vector), drawn(vector), drawn(shape)
		var addend *raw.Tensor
		if r.IntN(2) == 0 {
			addend = drawn(shape)
		}
		k := kernel.BatchNorm{Epsilon: 0.5, ReLU: r.IntN(2) == 0}
		run := func() []*raw.Tensor {
			mean, variance := r.anyLayout(raw.Float64, vector), r.anyLayout(raw.Float64, vector)
			y, byWeight, byBias, byInput := drawn(shape), drawn(vector), drawn(vector), drawn(shape)
			Backend.Run(kernel.ChannelMoments{}, kernel.Args{In: kernel.In{x}, Out: kernel.Out{mean, variance}})
			Backend.Run(k, kernel.Args{In: kernel.In{x, mean, variance, weight, bias, addend}, Out: kernel.Out{y}})
			Backend.Run(kernel.BatchNormGrad{Epsilon: k.Epsilon},
				kernel.Args{In: kernel.In{x, mean, variance, weight, grad}, Out: kernel.Out{byWeight, byBias, byInput}})
			return []*raw.Tensor{mean, variance, y, byWeight, byBias, byInput}
		}
		got := run()
		defer parallel.SetLimit(parallel.SetLimit(1))
		alone := run()
		// In float64 the oracle's own x - mean is off by a rounding of the offset.
		tolerance := map[raw.DType]float64{raw.Float32: 1e-6, raw.Float64: 1e-14 * (1 + offset)}[dtype]
		for i, composed := range composedBatchNorm(k, x, weight, bias, addend, grad) {
			want, have := raw.Read[float64](composed), raw.Read[float64](got[i])
			require.True(r.t, slices.Equal(have, raw.Read[float64](alone[i])), "result %d depends on the threads", i)
			bound := tolerance * max(slices.Max(want), -slices.Min(want), 8)
			for j := range want {
				if !(math.Abs(have[j]-want[j]) <= bound) {
					r.t.Fatalf("%s %v, result %d at %d: got %v, want %v", dtype, shape, i, j, have[j], want[j])
				}
			}
		}
	})
}
