package cpu

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/vec"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/pool"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

func init() {
	registerUpdate(stepSGD[float32], stepSGD[float64])
	registerUpdate(stepAdam[float32], stepAdam[float64])
	registerUpdate(stepRMSProp[float32], stepRMSProp[float64])
}

// An updateStep updates the elements [lo, hi).
type updateStep[S kernel.Spec] func(k S, a kernel.Args, lo, hi int)

func registerUpdate[S kernel.Spec](single, double updateStep[S]) {
	kernel.Register(Backend, func(k S, a kernel.Args) bool {
		var step updateStep[S]
		switch a.Out[0].DType() {
		case raw.Float32:
			step = single
		case raw.Float64:
			step = double
		default:
			return false
		}
		if n := a.Out[0].Size(); n <= vectorGrain {
			step(k, a, 0, n)
		} else {
			spreadUpdate(step, k, a)
		}
		return true
	})
}

// spreadUpdate stands apart so that only a large update moves its operands to the heap.
func spreadUpdate[S kernel.Spec](step updateStep[S], k S, a kernel.Args) {
	parallel.For(a.Out[0].Size(), vectorGrain, func(lo, hi int) { step(k, a, lo, hi) })
}

func stepSGD[F vec.Float](k kernel.SGD, a kernel.Args, lo, hi int) {
	dst, w, grad := raw.Data[F](a.Out[0])[lo:hi], raw.Data[F](a.In[0])[lo:], raw.Data[F](a.In[1])[lo:]
	switch velocity := a.Out[1]; {
	case velocity == nil:
		vec.SGD(dst, w, grad, k.WeightDecay, k.Rate)
	case k.Nesterov:
		vec.Nesterov(dst, raw.Data[F](velocity)[lo:], w, grad, k.WeightDecay, k.Momentum, 1-k.Dampening, k.Rate)
	default:
		vec.Momentum(dst, raw.Data[F](velocity)[lo:], w, grad, k.WeightDecay, k.Momentum, 1-k.Dampening, k.Rate)
	}
}

func stepAdam[F vec.Float](k kernel.Adam, a kernel.Args, lo, hi int) {
	decay, shrink := k.WeightDecay, 1.0
	if k.Decoupled {
		decay, shrink = 0, 1-k.Rate*k.WeightDecay
	}
	dst, w, grad := raw.Data[F](a.Out[0])[lo:hi], raw.Data[F](a.In[0])[lo:], raw.Data[F](a.In[1])[lo:]
	vec.Adam(dst, raw.Data[F](a.Out[1])[lo:], raw.Data[F](a.Out[2])[lo:], w, grad, decay, k.Beta1, 1-k.Beta1, k.Beta2, 1-k.Beta2,
		1/math.Sqrt(k.Correction2), k.Epsilon, k.Rate/k.Correction1, shrink)
}

// stepRMSProp stands zeros in for the state that its variant does without.
func stepRMSProp[F vec.Float](k kernel.RMSProp, a kernel.Args, lo, hi int) {
	takeMean := k.Take
	if a.Out[3] == nil {
		takeMean = 0
	}
	var state [3][]F
	for i, t := range a.Out[1:] {
		if t != nil {
			state[i] = raw.Data[F](t)[lo:]
			continue
		}
		state[i] = pool.Slice[F](hi - lo)
		defer pool.Release(state[i])
		clear(state[i])
	}
	dst, w, grad := raw.Data[F](a.Out[0])[lo:hi], raw.Data[F](a.In[0])[lo:], raw.Data[F](a.In[1])[lo:]
	vec.RMSProp(dst, state[0], state[1], state[2], w, grad, k.WeightDecay, k.Keep, k.Take, takeMean, k.Epsilon, k.Momentum, k.Rate)
}
