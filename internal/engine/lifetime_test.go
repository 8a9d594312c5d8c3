package engine_test

import (
	"math"
	"runtime"
	"testing"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/backends"
	_ "github.com/adjoint-go/adjoint/internal/check/testenv"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

type tensorPtr = *tensor.Tensor

func vectorOf(values ...float64) tensorPtr { return tensor.FromSlice(values) }

func numbers(t tensorPtr) []float64 { return tensor.Values[float64](t) }

func TestGradientsThatShareStorageOutlastTheirSum(t *testing.T) {
	a, b := nn.NewParameter(vectorOf(1, 2)), nn.NewParameter(vectorOf(3, 4))
	_, err := optim.NewSGD([]*nn.Parameter{a, b}, 1).Step(func(p *nn.Pass) tensorPtr {
		return autodiff.Recompute(func(xs ...tensorPtr) tensorPtr {
			return xs[0].Add(xs[1]).Add(xs[2]).Square()
		}, p.Use(a), p.Use(a), p.Use(b)).Sum()
	})
	require.NoError(t, err)
	assert.Equal(t, []float64{1 - 20, 2 - 32}, numbers(a.Value()))
	assert.Equal(t, []float64{3 - 10, 4 - 16}, numbers(b.Value()))
}

func TestTapeKeepsWhatCameThroughTwoPasses(t *testing.T) {
	w := nn.NewParameter(vectorOf(2, 3))
	for want, factor := range map[float64]func(w tensorPtr) tensorPtr{3: tensorPtr.T, 9: tensorPtr.Square} {
		gradient := autodiff.Grad(func(x tensorPtr) tensorPtr {
			y, err := nn.Evaluate(func(p *nn.Pass) tensorPtr {
				y, err := nn.Predict(nn.Func(x.Mul), factor(p.Use(w)))
				require.NoError(t, err)
				return y
			})
			require.NoError(t, err)
			return y.Sum()
		})(vectorOf(1, 1))
		assert.InDelta(t, want, numbers(gradient)[1], 0)
	}
}

// Each way to pick parts adds to the cotangent in place, in between those of uses of the whole.
func TestPartsAddUp(t *testing.T) {
	f := func(x tensorPtr) tensorPtr {
		index := tensor.FromSlice([]int{2, 0, 2}).To(tensor.Spec{Backend: x.Spec().Backend})
		y := x.Select(1, 0).Square().Sum().Add(x.Sum())
		y = y.Add(x.Slice(1, 0, 3, 2).Sum()).Add(x.IndexSelect(1, index).Square().Sum()).Add(x.Narrow(0, 1, 0).Sum())
		return y.Add(x.Select(0, 1).Sum()).Add(x.T().Sum())
	}
	want := []float64{7, 2, 15, 20, 3, 28}
	for _, name := range backends.Names() {
		backend, err := backends.Get(name)
		require.NoError(t, err)
		for _, dtype := range []tensor.DType{tensor.Float16, tensor.Float32, tensor.Float64} {
			x := tensor.Spec{DType: dtype, Backend: backend}.Arange(1, 7, 1).Reshape(2, 3)
			assert.Equal(t, want, numbers(autodiff.Grad(f)(x)))
			_, slopes := autodiff.HVP(f, x, x.Spec().Ones(2, 3))
			assert.Equal(t, []float64{4, 0, 4, 4, 0, 4}, numbers(slopes))
			w := nn.NewParameter(x)
			_, grads, err := nn.Gradients([]*nn.Parameter{w}, func(p *nn.Pass) tensorPtr { return f(p.Use(w)) })
			require.NoError(t, err)
			assert.Equal(t, want, numbers(grads.Of(w)))
		}
	}
}

func TestPartsLeaveTheCotangentAlone(t *testing.T) {
	w := vectorOf(1, 2)
	_, dx := autodiff.VJP(func(x tensorPtr) tensorPtr { return x.Select(0, 0).Add(x) }, vectorOf(0, 0), w)
	assert.Equal(t, []float64{4, 2}, numbers(dx))
	assert.Equal(t, []float64{1, 2}, numbers(w))
}

func bytesAllocatedBy(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestLoopOverRowsCostsLinearMemory(t *testing.T) {
	const rows, columns = 200, 1000
	x := tensor.Ones(rows, columns)
	for name, row := range map[string]func(x tensorPtr, i int) tensorPtr{
		"Select":      func(x tensorPtr, i int) tensorPtr { return x.Select(0, i) },
		"IndexSelect": func(x tensorPtr, i int) tensorPtr { return x.IndexSelect(0, tensor.Scalar(i)) },
	} {
		var gradient tensorPtr
		allocated := bytesAllocatedBy(func() {
			gradient = autodiff.Grad(func(x tensorPtr) tensorPtr {
				sum := tensor.Zeros()
				for i := range rows {
					sum = sum.Add(row(x, i).Sum())
				}
				return sum
			})(x)
		})
		assert.True(t, gradient.Equal(x), name)
		assert.Less(t, allocated, uint64(20*4*rows*columns), name)
	}
}

func TestNestedSequentialsReuseActivations(t *testing.T) {
	const depth, size = 100, 70_000
	var model nn.Sequential
	for range depth {
		model = append(model, nn.Sequential{nn.ReLU{}, nn.ReLU{}})
	}
	x := tensor.Ones(size)
	assert.Less(t, bytesAllocatedBy(func() {
		y, err := nn.Predict(model, x)
		require.NoError(t, err)
		assert.True(t, y.Equal(x))
	}), uint64(depth/4*4*size))
}

func TestRecomputeRefusesAnotherResult(t *testing.T) {
	noisy := nn.Recompute{Module: nn.Func(func(x tensorPtr) tensorPtr { return x.Mul(tensor.Randn(8)) })}
	w := nn.NewParameter(tensor.Ones(8))
	_, _, err := nn.Gradients([]*nn.Parameter{w}, func(p *nn.Pass) tensorPtr { return noisy.Forward(p, p.Use(w)).Sum() })
	require.ErrorContains(t, err, "another result")
	require.ErrorContains(t, err, "lifetime_test.go")

	masked := func(x tensorPtr) tensorPtr {
		return autodiff.Recompute(func(xs ...tensorPtr) tensorPtr { return xs[0].MulScalar(2) }, x).Select(0, 0)
	}
	assert.Equal(t, []float64{2, 0, 0}, numbers(autodiff.Grad(masked)(vectorOf(1, math.Inf(-1), math.NaN()))))
}

func TestBoundedArenaLeavesTheRestToTheCollector(t *testing.T) {
	arena := engine.NewBoundedArena(&engine.Limit{Each: 50_000, Shared: 50_000})
	values := []tensorPtr{tensorPtr(arena.Bind((*engine.Value)(tensor.Zeros(10_000))))}
	for i := range 4 {
		values = append(values, values[i].AddScalar(1))
	}
	dead := weak.Make((*engine.Value)(values[3]).Raw().Storage())
	values[3] = nil
	runtime.GC()
	assert.Nil(t, dead.Value())
	arena.Close()
	require.ErrorContains(t, tensor.Try(func() { values[2].Sum() }), "Detach")
	assert.InDelta(t, 4, values[4].Mean().Item(), 0)
}
