package nn_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/autodiff/gradcheck"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

func TestATensorThatOutlivesItsPassIsValidOrNamesDetach(t *testing.T) {
	w := nn.NewParameter(tensor.FromSlice([]float64{1, 2}))
	opt := optim.NewSGD([]*nn.Parameter{w}, 1)
	var leaf, leaked, kept, keptLeaf *tensor.Tensor
	var pass *nn.Pass
	first, err := opt.Step(func(p *nn.Pass) *tensor.Tensor {
		pass, leaf = p, p.Use(w)
		leaked, kept = leaf.Square(), leaf.Neg().Detach()
		return leaked.Sum()
	})
	require.NoError(t, err)
	_, err = opt.Step(func(p *nn.Pass) *tensor.Tensor {
		keptLeaf = p.Use(w).Detach()
		return p.Use(w).Sum()
	})
	require.NoError(t, err)
	snapshot := w.Value()
	_, err = opt.Step(func(p *nn.Pass) *tensor.Tensor { return p.Use(w).Sum() })
	require.NoError(t, err)

	assert.Equal(t, "5 [-1 -2] [-1 -2] [-2 -3] [-3 -4]", fmt.Sprint(first, kept, keptLeaf, snapshot, w.Value()))
	for _, stale := range []*tensor.Tensor{leaf, leaked} {
		for _, use := range []func(){func() { stale.Exp() }, func() { stale.Detach() }, func() { tensor.Values[float64](stale) }, func() { nn.NewParameter(stale) }} {
			require.ErrorContains(t, tensor.Try(use), "call Detach")
		}
	}
	require.ErrorContains(t, tensor.Try(func() { pass.Use(w) }), "has ended")
	require.ErrorContains(t, tensor.Try(func() { nn.ReLU{}.Forward(nil, kept) }), "there is no pass")
}

func TestOnlyWhatWasAskedForHasAGradient(t *testing.T) {
	a, b, unused := nn.NewParameter(tensor.Scalar(2.0)), nn.NewParameter(tensor.Scalar(3.0)), nn.NewParameter(tensor.Ones(2))
	loss, grads, err := nn.Gradients([]*nn.Parameter{a, unused, a}, func(p *nn.Pass) *tensor.Tensor { return p.Use(a).Mul(p.Use(b)).Mul(p.Use(a)) })
	require.NoError(t, err)
	assert.Equal(t, "12 12 <nil> [0 0] false", fmt.Sprint(loss, grads.Of(a), grads.Of(b), grads.Of(unused), grads.Has(unused)))
}

func TestDerivativesNestInsideAndAroundAPass(t *testing.T) {
	w, x := nn.NewParameter(tensor.Scalar(3.0)), tensor.Scalar(2.0)
	params := []*nn.Parameter{w}
	cubic := func(p *nn.Pass) autodiff.Func {
		return func(x *tensor.Tensor) *tensor.Tensor { return x.PowScalar(3).Mul(p.Use(w).Square()) }
	}
	// The loss is 3x²w² + 6xw², whose slope in w is 144.
	_, grads, err := nn.Gradients(params, func(p *nn.Pass) *tensor.Tensor {
		_, slope := autodiff.JVP(cubic(p), x, tensor.Scalar(1.0))
		return slope.Add(autodiff.Hessian(cubic(p))(x))
	})
	require.NoError(t, err)
	assert.InDelta(t, 144, grads.Of(w).Item(), 1e-12)

	slopeInW := func(x *tensor.Tensor) *tensor.Tensor {
		_, grads, err := nn.Gradients(params, func(p *nn.Pass) *tensor.Tensor { return cubic(p)(x) })
		require.NoError(t, err)
		return grads.Of(w)
	}
	_, forward := autodiff.JVP(slopeInW, x, tensor.Scalar(1.0))
	assert.Equal(t, "72 72", fmt.Sprint(autodiff.Grad(slopeInW)(x), forward))
}

func TestAPredictionIsDifferentiableInItsInput(t *testing.T) {
	model := nn.Sequential{nn.NewLinear(2, 3), nn.Tanh{}, nn.NewLinear(3, 1)}
	require.NoError(t, nn.To(model, tensor.Spec{DType: tensor.Float64}))
	gradcheck.Assert(t, func(xs ...*tensor.Tensor) *tensor.Tensor {
		y, err := nn.Predict(model, xs[0])
		require.NoError(t, err)
		return y
	}, []*tensor.Tensor{tensor.Randn(2, 2)})
}

func TestASkipConnectionSurvivesTheReuseOfActivations(t *testing.T) {
	var skipped *tensor.Tensor
	model := nn.Sequential{
		nn.ReLU{}, nn.ReLU{}, nn.Func(func(x *tensor.Tensor) *tensor.Tensor { skipped = x; return x }),
		nn.ReLU{}, nn.Flatten{}, nn.ReLU{}, nn.Func(func(x *tensor.Tensor) *tensor.Tensor { return x.Add(skipped) }),
	}
	y, err := nn.Predict(model, tensor.FromSlice([]float32{-1, 2}, 1, 2))
	require.NoError(t, err)
	assert.Equal(t, "[[0 4]]", y.String())
}

func TestGoroutinesShareAPassAndAModelInTraining(t *testing.T) {
	model := nn.NewLinear(2, 2)
	opt, x := optim.NewSGD(nn.Parameters(model), 0.1), tensor.Randn(3, 2)
	var wg sync.WaitGroup
	wg.Go(func() {
		for range 100 {
			y, err := nn.Predict(model, x)
			assert.NoError(t, err)
			assert.NotZero(t, y.IsFinite().All().Item())
		}
	})
	for range 100 {
		_, err := opt.Step(func(p *nn.Pass) *tensor.Tensor {
			parts := make([]*tensor.Tensor, 3)
			var branches sync.WaitGroup
			for i := range parts {
				branches.Go(func() { parts[i] = model.Forward(p, x).Tanh().Square().Mean() })
			}
			branches.Wait()
			return tensor.Stack(0, parts...).Sum()
		})
		require.NoError(t, err)
	}
	wg.Wait()
}

func TestRecomputeChangesNothingButMemory(t *testing.T) {
	train := func(wrap func(nn.Module) nn.Module) map[string]*tensor.Tensor {
		tensor.Seed(2)
		block := func() nn.Module {
			return wrap(nn.Sequential{nn.NewLinear(4, 4), nn.NewBatchNorm(4), nn.NewDropout(0.5), nn.Tanh{}})
		}
		model, x := nn.Sequential{block(), nn.NewDropout(0.1), wrap(block())}, tensor.Randn(6, 4)
		opt := optim.NewSGD(nn.Parameters(model), 0.1)
		for range 3 {
			_, err := opt.Step(func(p *nn.Pass) *tensor.Tensor { return nn.MSE(model.Forward(p, x), x) })
			require.NoError(t, err)
		}
		return nn.State(model)
	}
	want, got := train(func(m nn.Module) nn.Module { return m }), train(func(m nn.Module) nn.Module { return nn.Recompute{Module: m} })
	require.Len(t, got, len(want))
	for name := range want {
		assert.True(t, got[name].Equal(want[name]), name)
	}
}
