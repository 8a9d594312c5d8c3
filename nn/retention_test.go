package nn_test

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

func TestADetachedTensorKeepsOnlyItself(t *testing.T) {
	const size, rounds = 512, 5 // a matrix takes 1 MiB
	gradients := func(params []*nn.Parameter, f func(*nn.Pass) *tensor.Tensor) (*tensor.Tensor, *nn.Grads) {
		loss, grads, err := nn.Gradients(params, f)
		require.NoError(t, err)
		return loss, grads
	}
	x, long := tensor.Ones(1, size), nn.NewParameter(tensor.Ones(1))
	for name, detached := range map[string]func() *tensor.Tensor{
		"a result of a tape that is never closed": func() *tensor.Tensor {
			return autodiff.NewTape().Watch(tensor.Ones(size, size)).Tanh().Sum().Detach()
		},
		"a bias's gradient": func() *tensor.Tensor {
			layer := nn.NewLinear(size, size)
			_, grads := gradients(nn.Parameters(layer), func(p *nn.Pass) *tensor.Tensor { return nn.MSE(layer.Forward(p, x), x) })
			return grads.Of(layer.Bias).Detach()
		},
		"a parameter": func() (bias *tensor.Tensor) {
			layer := nn.NewLinear(size, size)
			gradients(nn.Parameters(layer), func(p *nn.Pass) *tensor.Tensor {
				bias = p.Use(layer.Bias).Detach()
				return layer.Forward(p, x).Sum()
			})
			return bias
		},
		"the loss of a long pass": func() *tensor.Tensor {
			loss, _ := gradients([]*nn.Parameter{long}, func(p *nn.Pass) *tensor.Tensor {
				y := p.Use(long)
				for range 4000 {
					y = y.Tanh()
				}
				return y
			})
			return loss.Detach()
		},
	} {
		kept := make([]*tensor.Tensor, rounds)
		for i := range kept {
			kept[i] = detached()
			liveHeap() // empties the pools
		}
		with := liveHeap()
		runtime.KeepAlive(kept)
		clear(kept)
		assert.Less(t, with-liveHeap(), int64(rounds*size*size), name)
	}
}
