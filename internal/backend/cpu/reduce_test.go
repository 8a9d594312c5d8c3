package cpu

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

func TestReduceMatchesReference(t *testing.T) {
	stridedTrials(t, func(r stridedTrial, shape []int) {
		dtype := r.oneOf(usualDTypes)
		in := r.input(dtype, shape)
		if r.IntN(5) == 0 {
			in = r.broadcastInput(dtype, shape).Expand(shape)
		}
		for _, fold := range []kernel.Fold{kernel.Sum, kernel.Mean, kernel.Max, kernel.Min} {
			r.compare(kernel.Reduce{Fold: fold}, kernel.In{in}, kernel.Out{r.anyLayout(dtype, r.squashed(shape))}, 2, 0)
		}
		factors := r.fill(r.anyLayout(dtype, shape), func() float64 { return math.Copysign(1+r.Float64()/1e4, r.NormFloat64()) })
		r.compare(kernel.Reduce{Fold: kernel.Prod}, kernel.In{factors}, kernel.Out{r.anyLayout(dtype, r.squashed(shape))}, 1000, 0)
	})
}

func TestReduceOfNothing(t *testing.T) {
	r := stridedTrial{rand.New(rand.NewPCG(1, 1)), t}
	for _, fold := range []kernel.Fold{kernel.Sum, kernel.Mean, kernel.Prod} {
		r.compare(kernel.Reduce{Fold: fold}, kernel.In{r.rowMajor(raw.Float32, []int{0, 3})}, kernel.Out{r.input(raw.Float32, []int{1, 3})}, 0, 0)
	}
}

func TestLongSumsKeepTheirDigits(t *testing.T) { atEachLevel(t, checkLongSums) }

func checkLongSums(t *testing.T) {
	const n = 1 << 20
	for dtype, tolerance := range map[raw.DType]float64{raw.Float32: 1e-7, raw.Float64: 4e-15} {
		for dim, shape := range [][]int{{n, 2}, {2, n}} {
			in, out := kernel.Scratch(Backend.Host(), dtype, shape...), kernel.Scratch(Backend.Host(), dtype, resized(shape, dim, 1)...)
			Backend.Run(kernel.Fill{Value: 0.1}, kernel.Args{Out: kernel.Out{in}})
			Backend.Run(kernel.Reduce{Fold: kernel.Mean}, kernel.Args{In: kernel.In{in}, Out: kernel.Out{out}})
			assert.InEpsilonSlice(t, []float64{0.1, 0.1}, raw.Read[float64](out), tolerance, "%s along %d", dtype, dim)
		}
	}
}

func TestFiniteMatchesReference(t *testing.T) {
	stridedTrials(t, func(r stridedTrial, shape []int) {
		in := r.fill(r.anyLayout(r.oneOf(usualDTypes), shape), r.number)
		out := kernel.Out{r.fill(r.rowMajor(raw.Bool, nil), func() float64 { return 1 })}
		all := kernel.In{r.fill(r.rowMajor(raw.Float64, []int{3}), func() float64 { return 2 })}
		all[r.IntN(len(all))] = in
		r.compare(kernel.Finite{}, all, out, 0, 0)
		raw.Write(in.View(nil, nil, in.Span()-1), []float64{math.Inf(-1)})
		r.compare(kernel.Finite{}, all, out, 0, 0)
	})
}

func TestOrderedKernelsMatchReference(t *testing.T) {
	stridedTrials(t, func(r stridedTrial, shape []int) {
		dtype, dim, reversed := r.oneOf(usualDTypes), r.IntN(len(shape)), r.IntN(2) == 0
		in := kernel.In{r.input(dtype, shape)}
		r.compare(kernel.ArgReduce{Fold: kernel.Max + kernel.Fold(r.IntN(2)), Dim: dim}, in, kernel.Out{r.anyLayout(raw.Int64, resized(shape, dim, 1))}, 0, 0)
		r.compare(kernel.Sort{Dim: dim, Descending: reversed}, in, kernel.Out{r.anyLayout(raw.Int64, shape)}, 0, 0)
		if dtype != raw.Bool {
			r.compare(kernel.Scan{Fold: kernel.Sum, Dim: dim, Reverse: reversed}, in, kernel.Out{r.anyLayout(dtype, shape)}, 2, 0)
			r.compare(kernel.Scan{Fold: kernel.Prod, Dim: dim, Reverse: reversed}, in, kernel.Out{r.anyLayout(dtype, shape)}, 2, 0)
		}
	})
}

func TestSoftmaxMatchesReference(t *testing.T) {
	stridedTrials(t, func(r stridedTrial, shape []int) {
		dtype, k := r.oneOf(everyFloat), kernel.Softmax{Dim: r.IntN(len(shape)), Log: r.IntN(2) == 0}
		x, y := r.input(dtype, shape), r.anyLayout(dtype, shape)
		r.compare(k, kernel.In{x}, kernel.Out{y}, 32, 0)
		Backend.Run(k, kernel.Args{In: kernel.In{x}, Out: kernel.Out{y}})
		grad := r.fill(r.anyLayout(dtype, shape), r.number)
		r.compare(kernel.SoftmaxGrad(k), kernel.In{grad, y}, kernel.Out{r.anyLayout(dtype, shape)}, 16, 16)
	})
}

func TestBitsDoNotDependOnStrides(t *testing.T) {
	stridedTrials(t, func(r stridedTrial, shape []int) {
		dtype := r.oneOf(everyFloat)
		x, plain := r.fill(r.anyLayout(dtype, shape), r.NormFloat64), r.rowMajor(dtype, shape)
		copyTensor(plain, x)
		for _, spec := range []kernel.Spec{kernel.Softmax{Dim: r.IntN(len(shape)), Log: r.IntN(2) == 0}, kernel.Map{Func: scalar.Digamma}} {
			got, want := r.anyLayout(dtype, shape), r.rowMajor(dtype, shape)
			Backend.Run(spec, kernel.Args{In: kernel.In{x}, Out: kernel.Out{got}})
			Backend.Run(spec, kernel.Args{In: kernel.In{plain}, Out: kernel.Out{want}})
			assert.True(r.t, slices.EqualFunc(raw.Read[float64](want), raw.Read[float64](got), sameBits), "%T of %v", spec, shape)
		}
	})
}

func TestGatherAndScatterMatchReference(t *testing.T) {
	stridedTrials(t, func(r stridedTrial, shape []int) {
		dtype, dim, size := r.oneOf(usualDTypes), r.IntN(len(shape)), 1+r.IntN(5)
		positions := r.fill(r.anyLayout(raw.Int64, r.squashed(shape)), func() float64 { return float64(r.IntN(size)) }).Expand(shape)
		table := r.input(dtype, resized(shape, dim, size))
		r.compare(kernel.Gather{Dim: dim}, kernel.In{table, positions}, kernel.Out{r.anyLayout(dtype, shape)}, 0, 0)
		r.compare(kernel.Scatter{Dim: dim, Add: r.IntN(2) == 0}, kernel.In{r.input(dtype, shape), positions}, kernel.Out{table}, 0, 0)
	})
}
