package nn_test

import (
	"math"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/conformance"
	"github.com/adjoint-go/adjoint/internal/cpu"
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
	round()
	round()
	before := liveHeap()
	const rounds = 8
	for range rounds {
		round()
	}
	const firstActivation = 8 * 32 * 32 * 4
	assert.Less(t, liveHeap()-before, int64(rounds*goroutines*firstActivation/8))
}

func TestAWarmStepTakesNoStorageFromTheHeap(t *testing.T) {
	const batch = 32
	tensor.Seed(9)
	model := everyImageLayer()
	adam := optim.NewAdam(nn.Parameters(model), 1e-3)
	allocated := func(batch int) uint64 {
		x, labels, target := tensor.Randn(batch, 2, 32, 32), tensor.RandInt(0, 3, batch), tensor.Rand(batch, 3)
		least := uint64(math.MaxUint64)
		for range 4 {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := adam.Step(func(p *nn.Pass) *tensor.Tensor {
				y := model.Forward(p, x)
				return nn.CrossEntropy(y, labels).Add(nn.BCEWithLogits(y, target)).Add(nn.Huber(y, target)).Add(nn.KL(y, target))
			})
			runtime.ReadMemStats(&after)
			require.NoError(t, err)
			least = min(least, after.TotalAlloc-before.TotalAlloc)
		}
		return least
	}
	fallbacks := cpu.Backend.Fallbacks()
	small, large := allocated(2), allocated(batch)
	assert.Equal(t, fallbacks, cpu.Backend.Fallbacks())
	// Headers cost the same at any batch size, and storage does not.
	const smallImage = (batch - 2) * 4 * 7 * 7 * 4
	assert.Less(t, large, small+smallImage)
}
