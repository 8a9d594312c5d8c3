package trace_test

import (
	"fmt"
	"math"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/isa"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	_ "github.com/adjoint-go/adjoint/internal/check/testenv"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/train"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

type ending = func(y, x *tensor.Tensor) *tensor.Tensor

// block is a layer and what follows it, as a user writes them.
type block struct {
	Layer, Norm nn.Module
	end         ending
}

func (b *block) Forward(p *nn.Pass, x *tensor.Tensor) *tensor.Tensor {
	y := b.Layer.Forward(p, x)
	if b.Norm != nil {
		y = b.Norm.Forward(p, y)
	}
	return b.end(y, x)
}

var endings = map[string]ending{
	"ReLU": func(y, _ *tensor.Tensor) *tensor.Tensor { return y.ReLU() },
	"gate": func(y, _ *tensor.Tensor) *tensor.Tensor {
		u := y.MulScalar(1.5).AddScalar(-0.25)
		gated := u.AddScalar(3).Clamp(0, 6).Mul(u).DivScalar(6)
		return gated.Sub(gated.MeanKeep(1))
	},
	"read again": func(y, _ *tensor.Tensor) *tensor.Tensor {
		z := y.Sigmoid().Mul(y)
		return z.Sub(z.MeanKeep(1)).Add(y)
	},
}

func trainedNorm(channels int) nn.Module {
	norm := nn.NewBatchNorm(channels)
	for _, p := range nn.Parameters(norm) {
		p.Set(tensor.Randn(channels))
	}
	for _, b := range nn.Buffers(norm) {
		if value := b.Value(); value.Rank() == 1 {
			b.Set(tensor.Rand(channels).AddScalar(0.5))
		}
	}
	return norm
}

func predict(t *testing.T, m nn.Module, x *tensor.Tensor) []float64 {
	y, err := nn.Predict(m, x)
	require.NoError(t, err)
	return tensor.Values[float64](y)
}

// replayed returns the result of a call that comes after both recordings.
func replayed(t *testing.T, compiled nn.Module, x *tensor.Tensor) []float64 {
	predict(t, compiled, x)
	predict(t, compiled, x)
	return predict(t, compiled, x)
}

func assertClose(t *testing.T, want, got []float64) {
	t.Helper()
	require.Len(t, got, len(want))
	largest, worst := 0.0, 0.0
	for i := range want {
		largest, worst = max(largest, math.Abs(want[i])), max(worst, math.Abs(got[i]-want[i]))
	}
	assert.LessOrEqual(t, worst, 1e-5*largest)
}

func TestReplayedLayersMatchFloat64AtAnyThreadCount(t *testing.T) {
	conv := func(in, out, size int, options ...nn.Option) func() nn.Module {
		return func() nn.Module { return nn.NewConv2D(in, out, size, append(options, nn.Padding(size/2))...) }
	}
	cases := []struct {
		name     string
		layer    func() nn.Module
		channels int
		shape    []int
	}{
		{"depthwise", conv(88, 88, 5, nn.Groups(88)), 88, []int{2, 88, 6, 11}},
		{"depthwise with a stride", conv(21, 21, 3, nn.Groups(21), nn.Stride(2)), 21, []int{1, 21, 9, 17}},
		{"pointwise", func() nn.Module { return nn.Sequential{conv(3, 70, 1)(), conv(70, 67, 1)()} }, 67, []int{2, 3, 15, 17}},
		{"groups", conv(12, 48, 3, nn.Groups(2), nn.Stride(2)), 48, []int{3, 12, 9, 8}},
		{"Winograd", conv(32, 48, 3), 48, []int{1, 32, 12, 14}},
		{"linear", func() nn.Module { return nn.NewLinear(130, 67) }, 67, []int{290, 130}},
	}
	defer func(level isa.Level) { isa.Active = level }(isa.Active)
	defer parallel.SetLimit(parallel.SetLimit(0))
	levels := []isa.Level{isa.Active}
	if isa.Active == isa.AVX512 && !testing.Short() {
		levels = append(levels, isa.AVX2, isa.Portable)
	}
	for _, isa.Active = range levels {
		for _, c := range cases {
			for name, end := range endings {
				if testing.Short() && name != "gate" {
					continue
				}
				t.Run(fmt.Sprint(isa.Active, "/", c.name, "/", name), func(t *testing.T) {
					model, x := &block{c.layer(), trainedNorm(c.channels), end}, tensor.Randn(c.shape...)
					if c.name == "linear" {
						model.Norm = nil
					}
					compiled := nn.Compile(model)
					parallel.SetLimit(0)
					got := replayed(t, compiled, x)
					parallel.SetLimit(1)
					assert.Equal(t, got, predict(t, compiled, x))
					require.NoError(t, nn.To(model, tensor.Spec{DType: tensor.Float64}))
					assertClose(t, predict(t, model, x.Cast(tensor.Float64)), got)
				})
			}
		}
	}
}

func TestKeptResultsFollowEveryChangeOfAParameter(t *testing.T) {
	model := &block{nn.NewConv2D(8, 8, 3, nn.Padding(1)), trainedNorm(8), func(y, x *tensor.Tensor) *tensor.Tensor { return y.Add(x).ReLU() }}
	compiled, inputs := nn.Compile(model), []*tensor.Tensor{tensor.Randn(2, 8, 6, 6), tensor.Randn(1, 8, 9, 5)}
	opt := optim.NewSGD(nn.Parameters(model), 0.5)
	step := func() {
		_, err := opt.Step(func(p *nn.Pass) *tensor.Tensor { return model.Forward(p, inputs[0]).Square().Mean() })
		require.NoError(t, err)
	}
	other := nn.State(&block{Layer: nn.NewConv2D(8, 8, 3), Norm: trainedNorm(8)})
	for _, change := range []func(){
		func() {},
		step, step, // in place
		func() { nn.Parameters(model)[0].Set(tensor.Randn(8, 8, 3, 3)) },
		func() { nn.Buffers(model)[0].Set(tensor.Rand(8)) },
		func() { require.NoError(t, nn.LoadState(model, other)) },
	} {
		change()
		var callers sync.WaitGroup
		for _, x := range inputs {
			callers.Go(func() {
				for range 4 {
					assertClose(t, predict(t, model, x), predict(t, compiled, x))
				}
			})
		}
		callers.Wait()
	}
}

func TestShapesShareTheirPackedWeights(t *testing.T) {
	const side, weightBytes = 512, 4 * 512 * 512
	compiled := nn.Compile(nn.NewLinear(side, side))
	allocated := func(rows int) uint64 {
		x := tensor.Randn(rows, side)
		predict(t, compiled, x)
		predict(t, compiled, x)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := nn.Predict(compiled, x)
		runtime.ReadMemStats(&after)
		require.NoError(t, err)
		return after.TotalAlloc - before.TotalAlloc
	}
	assert.GreaterOrEqual(t, allocated(20), uint64(weightBytes))
	assert.Less(t, allocated(21), uint64(weightBytes))
}

func TestAFixedFunctionIsRecordedByShapesAndCanBeStopped(t *testing.T) {
	traces, bodies := train.Compiled{Fixed: true}, 0
	table := tensor.Full(2, 3)
	run := func(index int64, poll func()) (*engine.Value, error) {
		return train.Evaluate("Run", func(p *train.Pass) *engine.Value {
			return traces.RunAll(nil, p, func(_ *train.Pass, in []*engine.Value) []*engine.Value {
				bodies++
				return []*engine.Value{(*engine.Value)((*tensor.Tensor)(in[0]).Gather(0, (*tensor.Tensor)(in[1])).Square())}
			}, []*engine.Value{(*engine.Value)(table), (*engine.Value)(tensor.Scalar(index).Reshape(1))}, poll)[0]
		})
	}
	_, err := run(7, nil)
	require.ErrorContains(t, err, "Gather")
	assert.Equal(t, 2, bodies, "an error is met again in the Go code")

	polls := 0
	y, err := run(1, func() { polls++ })
	require.NoError(t, err)
	assert.Equal(t, []float64{4}, tensor.Values[float64]((*tensor.Tensor)(y)))
	assert.Equal(t, 3, bodies)
	assert.Positive(t, polls, "the first call is a replay")

	stop := engine.Refuse("Run", nil, "stopped")
	_, err = run(1, func() { panic(stop) })
	require.ErrorContains(t, err, "stopped")
}
