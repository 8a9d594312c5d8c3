package main

import (
	"math"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/bench/internal/protocol"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

// This file has the programs that a user writes out and compiles. python/jax_peer.py has them in JAX.

// A perceptron is a dense network in which Sequential has no chance to choose fused operations.
type perceptron struct {
	Layers     []*nn.Linear
	activation autodiff.Func
}

// newPerceptron returns what newDense built, as a struct with the same parameters.
func newPerceptron(dense nn.Sequential) *perceptron {
	model := &perceptron{}
	for _, layer := range dense {
		switch layer := layer.(type) {
		case *nn.Linear:
			model.Layers = append(model.Layers, layer)
		case nn.ReLU:
			model.activation = (*tensor.Tensor).ReLU
		case nn.Tanh:
			model.activation = (*tensor.Tensor).Tanh
		}
	}
	return model
}

func (m *perceptron) Forward(p *nn.Pass, x *tensor.Tensor) *tensor.Tensor {
	last := len(m.Layers) - 1
	for _, layer := range m.Layers[:last] {
		x = m.activation(layer.Forward(p, x))
	}
	return m.Layers[last].Forward(p, x)
}

// schools returns the value and gradient of the log density of the eight schools model, non-centred
// and less its constant. The priors are mu ~ Normal(0, 5), tau ~ HalfCauchy(5) and eta ~ Normal(0, 1).
func schools(effects, standardErrors *tensor.Tensor) autodiff.Program {
	logDensity := func(position ...*tensor.Tensor) *tensor.Tensor {
		mu, logTau, eta := position[0], position[1], position[2]
		tau := logTau.Exp()
		prior := logTau.Sub(tau.DivScalar(5).Square().Log1p()).Sub(mu.DivScalar(5).Square().MulScalar(0.5))
		misfit := effects.Sub(mu.Add(tau.Mul(eta))).Div(standardErrors)
		return prior.Sub(eta.Square().Add(misfit.Square()).Sum().MulScalar(0.5))
	}
	return func(position ...*tensor.Tensor) []*tensor.Tensor {
		value, grads := autodiff.ValueAndGrad(logDensity, position...)
		return append([]*tensor.Tensor{value}, grads...)
	}
}

const viscosity = 0.01 / math.Pi

// burgers returns the mean squared residual of Burgers' equation, at points whose rows are (x, t).
func burgers(model nn.Module, kind protocol.Kind) lossFunc {
	derivatives := reverseDerivatives
	if kind == protocol.BurgersForward {
		derivatives = forwardDerivatives
	}
	return func(p *nn.Pass, batch ...*tensor.Tensor) *tensor.Tensor {
		field := func(points *tensor.Tensor) *tensor.Tensor { return model.Forward(p, points) }
		u, ut, ux, uxx := derivatives(field, batch[0])
		return ut.Add(u.Mul(ux)).Sub(uxx.MulScalar(viscosity)).Square().Mean()
	}
}

var (
	alongX = tensor.FromSlice([]float32{1, 0})
	alongT = tensor.FromSlice([]float32{0, 1})
)

// reverseDerivatives differentiates the field's sum, for each value depends on its own point alone.
func reverseDerivatives(field autodiff.Func, points *tensor.Tensor) (u, ut, ux, uxx *tensor.Tensor) {
	gradient := autodiff.Grad(func(z *tensor.Tensor) *tensor.Tensor { return field(z).Sum() })
	first, second := autodiff.VJP(gradient, points, alongX.Expand(points.Shape()...))
	return field(points), first.Narrow(1, 1, 1), first.Narrow(1, 0, 1), second.Narrow(1, 0, 1)
}

func forwardDerivatives(field autodiff.Func, points *tensor.Tensor) (u, ut, ux, uxx *tensor.Tensor) {
	dx, dt := alongX.Expand(points.Shape()...), alongT.Expand(points.Shape()...)
	slope := func(z *tensor.Tensor) *tensor.Tensor {
		_, derivative := autodiff.JVP(field, z, dx)
		return derivative
	}
	u, ut = autodiff.JVP(field, points, dt)
	ux, uxx = autodiff.JVP(slope, points, dx)
	return u, ut, ux, uxx
}

// perSampleGradients takes the samples, their labels, and the weight [in, out] and bias of two layers.
func perSampleGradients(xs ...*tensor.Tensor) []*tensor.Tensor {
	gradients := func(sample ...*tensor.Tensor) []*tensor.Tensor {
		loss := func(w ...*tensor.Tensor) *tensor.Tensor {
			hidden := sample[0].MatMul(w[0]).Add(w[1]).ReLU()
			return nn.CrossEntropy(hidden.MatMul(w[2]).Add(w[3]), sample[1])
		}
		_, grads := autodiff.ValueAndGrad(loss, xs[2:]...)
		return grads
	}
	return autodiff.Vmap(gradients)(xs[0], xs[1])
}
