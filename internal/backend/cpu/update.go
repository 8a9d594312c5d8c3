package cpu

import (
	"math"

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

// weights holds the operands of an update. State that is absent is nil.
type weights[F vec.Float] struct {
	dst, w, grad []F
	state        [3][]F
}

func registerUpdate[S kernel.Spec](single func(S, weights[float32]), double func(S, weights[float64])) {
	kernel.Register(Backend, func(k S, a kernel.Args) bool {
		switch a.Out[0].DType() {
		case raw.Float32:
			runUpdate(single, k, &a)
		case raw.Float64:
			runUpdate(double, k, &a)
		default:
			return false
		}
		return true
	})
}

func runUpdate[S kernel.Spec, F vec.Float](step func(S, weights[F]), k S, a *kernel.Args) {
	all := weights[F]{dst: view[F](a.Out[0].Bytes()), w: view[F](a.In[0].Bytes()), grad: view[F](a.In[1].Bytes())}
	for i, t := range a.Out[1:] {
		if t != nil {
			all.state[i] = view[F](t.Bytes())
		}
	}
	if len(all.dst) <= vectorGrain {
		step(k, all)
		return
	}
	spread(updating[S, F]{step, k, all}, len(all.dst), vectorGrain)
}

type updating[S kernel.Spec, F vec.Float] struct {
	step func(S, weights[F])
	spec S
	all  weights[F]
}

func (u updating[S, F]) run(lo, hi int) {
	part := weights[F]{dst: u.all.dst[lo:hi], w: u.all.w[lo:hi], grad: u.all.grad[lo:hi]}
	for i, state := range u.all.state {
		if state != nil {
			part.state[i] = state[lo:hi]
		}
	}
	u.step(u.spec, part)
}

func stepSGD[F vec.Float](k kernel.SGD, p weights[F]) {
	switch velocity := p.state[0]; {
	case velocity == nil:
		vec.SGD(p.dst, p.w, p.grad, k.WeightDecay, k.Rate)
	case k.Nesterov:
		vec.Nesterov(p.dst, velocity, p.w, p.grad, k.WeightDecay, k.Momentum, 1-k.Dampening, k.Rate)
	default:
		vec.Momentum(p.dst, velocity, p.w, p.grad, k.WeightDecay, k.Momentum, 1-k.Dampening, k.Rate)
	}
}

func stepAdam[F vec.Float](k kernel.Adam, p weights[F]) {
	decay, shrink := k.WeightDecay, 1.0
	if k.Decoupled {
		decay, shrink = 0, 1-k.Rate*k.WeightDecay
	}
	vec.Adam(p.dst, p.state[0], p.state[1], p.w, p.grad, decay, k.Beta1, 1-k.Beta1, k.Beta2, 1-k.Beta2,
		1/math.Sqrt(k.Correction2), k.Epsilon, k.Rate/k.Correction1, shrink)
}

// stepRMSProp stands zeros in for the state that its variant does without.
func stepRMSProp[F vec.Float](k kernel.RMSProp, p weights[F]) {
	takeMean := k.Take
	if p.state[2] == nil {
		takeMean = 0
	}
	for i := range p.state {
		if p.state[i] == nil {
			p.state[i] = pool.Slice[F](len(p.dst))
			defer pool.Release(p.state[i])
			clear(p.state[i])
		}
	}
	vec.RMSProp(p.dst, p.state[0], p.state[1], p.state[2], p.w, p.grad, k.WeightDecay, k.Keep, k.Take, takeMean, k.Epsilon, k.Momentum, k.Rate)
}
