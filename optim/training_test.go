package optim_test

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

// tinyStep returns an Adam step of a network so small that only overhead counts.
func tinyStep(tb testing.TB) func() {
	model := nn.Sequential{nn.NewLinear(8, 32), nn.Tanh{}, nn.NewLinear(32, 32), nn.Tanh{}, nn.NewLinear(32, 1)}
	opt, x, y := optim.NewAdam(nn.Parameters(model), 1e-3), tensor.Randn(16, 8), tensor.Randn(16, 1)
	return func() {
		if _, err := opt.Step(func(p *nn.Pass) *tensor.Tensor { return nn.MSE(model.Forward(p, x), y) }); err != nil {
			tb.Fatal(err)
		}
	}
}

func BenchmarkTinyStep(b *testing.B) {
	step := tinyStep(b)
	b.ReportAllocs()
	for b.Loop() {
		step()
	}
}

func TestTheHeapIsFlatOverTenThousandSteps(t *testing.T) {
	if testing.Short() {
		t.Skip("takes seconds under emulation")
	}
	step := tinyStep(t)
	heapAfter := func(steps int) int64 {
		for range steps {
			step()
		}
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	warm := heapAfter(100)
	assert.Less(t, heapAfter(10_000)-warm, int64(64<<10))
}

func TestASeedGivesTheSameWeightsOnAnyNumberOfThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	var want map[string]*tensor.Tensor
	for _, threads := range []int{1, 2, 8} {
		runtime.GOMAXPROCS(threads)
		tensor.Seed(4)
		model := nn.Sequential{
			nn.NewConv2D(2, 12, 3), nn.NewBatchNorm(12), nn.ReLU{}, nn.NewMaxPool2D(2), nn.Flatten{},
			nn.NewDropout(0.1), nn.NewLinear(12*7*7, 130), nn.Tanh{}, nn.NewLinear(130, 5),
		}
		opt := optim.NewAdam(nn.Parameters(model), 0.01)
		for _, batch := range []int{37, 2} {
			x, labels := tensor.Randn(batch, 2, 16, 16), tensor.RandInt(0, 5, batch)
			_, err := opt.Step(func(p *nn.Pass) *tensor.Tensor { return nn.CrossEntropy(model.Forward(p, x), labels) })
			require.NoError(t, err)
		}
		got := nn.State(model)
		for name := range want {
			assert.True(t, got[name].Equal(want[name]), "%s with %d threads", name, threads)
		}
		want = got
	}
}

func TestAMisusedStepChangesNothing(t *testing.T) {
	model := nn.NewLinear(2, 3)
	opt, x := optim.NewAdam(nn.Parameters(model), 0.1), tensor.Ones(2, 2)
	step := func(x *tensor.Tensor, labels ...int) error {
		_, err := opt.Step(func(p *nn.Pass) *tensor.Tensor { return nn.CrossEntropy(model.Forward(p, x), tensor.FromSlice(labels)) })
		return err
	}
	require.NoError(t, step(x, 0, 1))
	weights, state := nn.State(model), opt.State()
	for cause, err := range map[string]error{"label 3": step(x, 0, 3), "label -1": step(x, -1, 0), "[2 5], [3 2]": step(tensor.Ones(2, 5), 0, 0), "shape [2]": step(x, 0)} {
		require.ErrorAs(t, err, new(*tensor.Error))
		require.ErrorContains(t, err, cause)
		require.ErrorContains(t, err, "training_test.go")
	}
	for name, value := range nn.State(model) {
		assert.True(t, value.Equal(weights[name]), name)
	}
	for name, value := range opt.State() {
		assert.True(t, value.Equal(state[name]), name)
	}
}
