package nn_test

import (
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

// twoFactors is a model that multiplies by the square of a number, and that number's state.
func twoFactors() (model nn.Sequential, stateOf func(v float64) map[string]*tensor.Tensor) {
	model = nn.Sequential{nn.NewLinear(1, 1, nn.NoBias()), nn.NewLinear(1, 1, nn.NoBias())}
	return model, func(v float64) map[string]*tensor.Tensor {
		return map[string]*tensor.Tensor{"0.weight": tensor.Full(v, 1, 1), "1.weight": tensor.Full(v, 1, 1)}
	}
}

func TestAPassSeesOneVersionOfAModel(t *testing.T) {
	model, stateOf := twoFactors()
	y, err := nn.Evaluate(func(p *nn.Pass) *tensor.Tensor {
		require.NoError(t, nn.LoadState(model, stateOf(2))) // before its first use, so the pass sees it
		h := model[0].Forward(p, tensor.Ones(1))
		require.NoError(t, nn.LoadState(model, stateOf(3)))
		require.NoError(t, nn.LoadState(model, stateOf(5)))
		return model[1].Forward(p, h)
	})
	require.NoError(t, err)
	assert.Equal(t, 4.0, y.Item())
	y, err = nn.Predict(model, tensor.Ones(1))
	require.NoError(t, err)
	assert.Equal(t, 25.0, y.Item())
}

func TestWeightsCanBeSwappedUnderLoad(t *testing.T) {
	model, stateOf := twoFactors()
	require.NoError(t, nn.LoadState(model, stateOf(1)))
	var clients sync.WaitGroup
	var busy atomic.Int32
	for range 3 {
		busy.Add(1)
		clients.Go(func() {
			defer busy.Add(-1)
			for range 1000 {
				y, err := nn.Predict(model, tensor.Ones(1))
				state := nn.State(model)
				if !assert.NoError(t, err) || !assert.Contains(t, []float64{1, 4}, y.Item()) ||
					!assert.Equal(t, state["0.weight"].Item(), state["1.weight"].Item()) {
					return
				}
			}
		})
	}
	for v := 0; busy.Load() > 0; v++ {
		require.NoError(t, nn.LoadState(model, stateOf(float64(1+v%2))))
	}
	clients.Wait()
}

func TestAGoroutineThatOutlivesItsPassGetsRightNumbersOrAnError(t *testing.T) {
	const size = 128
	w := nn.NewParameter(tensor.Ones(size, size))
	opt := optim.NewSGD([]*nn.Parameter{w}, 1)
	reads := []func(h *tensor.Tensor) float64{
		func(h *tensor.Tensor) float64 { return h.Sum(0).Sum().Item() },
		func(h *tensor.Tensor) float64 { return h.T().Reshape(-1).Detach().Sum().Item() },
		func(h *tensor.Tensor) (sum float64) {
			for _, v := range tensor.Values[float64](h) {
				sum += v
			}
			return sum
		},
	}
	for round := range 240 {
		var late sync.WaitGroup
		model := func(p *nn.Pass) *tensor.Tensor {
			h, started := p.Use(w), make(chan struct{})
			if round%5 > 0 {
				h = h.AddScalar(1)
			}
			read := reads[round%len(reads)]
			want := read(h)
			late.Go(func() {
				close(started)
				err := tensor.Try(func() {
					for range 20 {
						assert.Equal(t, want, read(h))
					}
				})
				if err != nil {
					assert.ErrorContains(t, err, "call Detach")
				}
			})
			<-started
			return h.Sum()
		}
		var err error
		if round%2 == 0 {
			_, err = nn.Evaluate(model)
		} else {
			_, err = opt.Step(model)
		}
		require.NoError(t, err)
		late.Wait()
	}
}

func TestAUsersOwnLoopHoldsFewActivations(t *testing.T) {
	const depth, bytes = 100, 2 << 20
	x := tensor.Zeros(bytes / 4)
	before, held := liveHeap(), int64(0)
	y, err := nn.Predict(nn.Func(func(x *tensor.Tensor) *tensor.Tensor {
		skipped := x.AddScalar(1)
		for range depth {
			x = x.AddScalar(1)
		}
		held = liveHeap()
		return x.Add(skipped)
	}), x)
	require.NoError(t, err)
	assert.InDelta(t, depth+1, y.Mean().Item(), 0)
	assert.Less(t, held-before, int64(depth*bytes/5))
}
