package nn_test

import (
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/backend/cpu"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	"github.com/adjoint-go/adjoint/internal/check/conformance"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

// everyImageLayer maps [batch, 2, 32, 32] to [batch, 3].
func everyImageLayer() nn.Sequential {
	return nn.Sequential{
		nn.NewConv2D(2, 8, 3, nn.SamePadding(), nn.PaddingMode(tensor.PadReflect)), nn.ReLU{}, nn.NewMaxPool2D(2),
		nn.NewBatchNorm(8), nn.ReLU{},
		nn.NewBasicBlock(8, 8), nn.NewBottleneck(8, 8, nn.Stride(2)),
		nn.NewConvTranspose2D(8, 4, 2, nn.Stride(2)), nn.NewGroupNorm(2, 4), nn.LeakyReLU{},
		nn.Residual{Body: nn.Sequential{nn.NewConv2D(4, 4, 1), nn.ReLU{}, nn.NewDropout(0.1)}},
		nn.NewAdaptiveMaxPool2D(13, 13), nn.NewAvgPool2D(2, nn.CeilMode()), nn.NewAdaptiveAvgPool2D(3, 3), nn.Flatten{},
		nn.NewLinear(36, 8), nn.ReLU{}, nn.NewLinear(8, 3),
	}
}

func TestFusedRunsMatchTheirLayersOneByOne(t *testing.T) {
	tensor.Seed(6)
	fused := everyImageLayer()
	var apart nn.Sequential
	for _, m := range fused {
		apart = append(apart, nn.Sequential{m})
	}
	x := tensor.Randn(2, 2, 32, 32)
	outcome := func(m nn.Module) []*tensor.Tensor {
		tensor.Seed(7)
		y, byInput, grads, err := trainOnce(m, x, nil)
		require.NoError(t, err)
		results := []*tensor.Tensor{y, byInput}
		for _, p := range nn.Parameters(m) {
			results = append(results, grads.Of(p))
		}
		return results
	}
	conformance.RequireClose(t, outcome(apart), outcome(fused), 1e-6)
}

func TestAFusedReLUKeepsNaN(t *testing.T) {
	for _, m := range []nn.Sequential{
		{nn.NewLinear(2, 2), nn.ReLU{}}, {nn.NewBatchNorm(1), nn.ReLU{}}, {nn.NewConv2D(1, 1, 1), nn.ReLU{}, nn.NewMaxPool2D(2)},
	} {
		y, err := nn.Predict(m, tensor.Full(math.NaN(), 1, 1, 2, 2))
		require.NoError(t, err)
		assert.True(t, math.IsNaN(values(y)[0]), "%T", m[0])
	}
}

type negated struct{ *nn.Linear }

func (n negated) Forward(p *nn.Pass, x *tensor.Tensor) *tensor.Tensor {
	return n.Linear.Forward(p, x).Neg()
}

func TestSequentialRespectsAnOverriddenForward(t *testing.T) {
	layer := nn.NewLinear(1, 1, nn.NoBias())
	nn.InitConstant(layer.Weight, -2)
	y, err := nn.Predict(nn.Sequential{negated{layer}, nn.ReLU{}}, tensor.Ones(1))
	require.NoError(t, err)
	assert.Equal(t, 2.0, y.Item())
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestManyGoroutinesPredictWithOneModel(t *testing.T) {
	const goroutines = 64
	tensor.Seed(8)
	model := everyImageLayer()
	inputs, wants := make([]*tensor.Tensor, 4), make([][]float64, 4)
	for i := range inputs {
		inputs[i] = tensor.Randn(1, 2, 32, 32)
		y, err := nn.Predict(model, inputs[i])
		require.NoError(t, err)
		wants[i] = values(y)
	}
	require.NotEqual(t, wants[0], wants[1])

	// All goroutines meet inside the model, so that every round needs as much memory as any can.
	var inside sync.WaitGroup
	meeting := nn.Sequential{model[:5], nn.Func(func(x *tensor.Tensor) *tensor.Tensor {
		inside.Done()
		inside.Wait()
		return x
	}), model[5:]}
	round := func() {
		var running sync.WaitGroup
		inside.Add(goroutines)
		for g := range goroutines {
			running.Go(func() {
				if y, err := nn.Predict(meeting, inputs[g%4]); assert.NoError(t, err) {
					assert.Equal(t, wants[g%4], values(y))
				}
			})
		}
		running.Wait()
	}
	// A leak shows in every round, and a new peak of the buffer pool in few.
	const rounds, pooledImage = 5, 8 * 16 * 16 * 4
	var growth []int64
	round()
	for range rounds {
		before := liveHeap()
		round()
		growth = append(growth, liveHeap()-before)
	}
	slices.Sort(growth)
	assert.Less(t, growth[rounds/2], int64(goroutines*pooledImage/2), "%v", growth)
}

// allocatesBuffer tells the pool's buffers from its bookkeeping, such as a map that grows now and then.
func allocatesBuffer(pc uintptr) bool {
	name := runtime.FuncForPC(pc - 1).Name()
	return strings.HasSuffix(name, "/pool.uncleared") || strings.HasSuffix(name, "/pool.Fresh")
}

// largestStorageFromHeap runs f, and returns the mean size of the largest kind of buffer that it took from Go.
func largestStorageFromHeap(f func()) (largest int64) {
	buffers := func() map[[32]uintptr]runtime.MemProfileRecord {
		liveHeap() // the profile lags by two collections
		n, _ := runtime.MemProfile(nil, true)
		records, byStack := make([]runtime.MemProfileRecord, 2*n+100), map[[32]uintptr]runtime.MemProfileRecord{}
		n, _ = runtime.MemProfile(records, true)
		for _, r := range records[:n] {
			if slices.ContainsFunc(r.Stack(), allocatesBuffer) {
				r.AllocBytes += byStack[r.Stack0].AllocBytes
				r.AllocObjects += byStack[r.Stack0].AllocObjects
				byStack[r.Stack0] = r
			}
		}
		return byStack
	}
	before, rate := buffers(), runtime.MemProfileRate
	runtime.MemProfileRate = 1
	f()
	runtime.MemProfileRate = rate
	for stack, r := range buffers() {
		if count := r.AllocObjects - before[stack].AllocObjects; count > 0 {
			largest = max(largest, (r.AllocBytes-before[stack].AllocBytes)/count)
		}
	}
	return largest
}

func TestAWarmStepTakesNoStorageFromTheHeap(t *testing.T) {
	defer parallel.SetLimit(parallel.SetLimit(1)) // how much scratch is in use at once depends on the threads' timing
	tensor.Seed(9)
	model := everyImageLayer()
	adam := optim.NewAdam(nn.Parameters(model), 1e-3)
	x, labels, target := tensor.Randn(8, 2, 32, 32), tensor.RandInt(-1, 3, 8), tensor.Rand(8, 3)
	weights := tensor.Ones(3)
	step := func() {
		_, err := adam.Step(func(p *nn.Pass) *tensor.Tensor {
			y := model.Forward(p, x)
			return nn.CrossEntropy(y, labels, nn.IgnoreIndex(-1), nn.ClassWeights(weights)).Add(nn.CrossEntropy(y, target, nn.LabelSmoothing(0.1))).
				Add(nn.BCEWithLogits(y, target, nn.PositiveWeights(weights))).Add(nn.Huber(y, target)).Add(nn.KL(y, target))
		})
		require.NoError(t, err)
	}
	fallbacks := cpu.Backend.Fallbacks()
	for range 3 {
		step()
	}
	const smallestBuffer = 320 // the loss is returned, and keeps one
	assert.LessOrEqual(t, largestStorageFromHeap(step), int64(smallestBuffer))
	assert.Greater(t, largestStorageFromHeap(func() { x.Neg() }), int64(x.NumElements()), "the measure sees storage")
	assert.Equal(t, fallbacks, cpu.Backend.Fallbacks())
}
