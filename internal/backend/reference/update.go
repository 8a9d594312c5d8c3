package reference

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

func init() {
	register(sgd)
	register(adam)
	register(rmsProp)
}

// update gives step each weight with its gradient and state, and stores the weight that it returns.
func update(a kernel.Args, step func(w, g float64, s1, s2, s3 *float64) float64) {
	w, g := raw.Read[float64](a.In[0]), raw.Read[float64](a.In[1])
	var state [3][]float64
	for i := range state {
		state[i] = broadcast[float64](a.Out[i+1], a.Out[0])
	}
	generate(a.Out[0], func(i int) float64 { return step(w[i], g[i], &state[0][i], &state[1][i], &state[2][i]) })
	for i, t := range a.Out[1:] {
		if t != nil {
			raw.Write(t, state[i])
		}
	}
}

// decayed adds weight decay to a gradient. Without decay, an infinite weight does not spoil it.
func decayed(g, w, decay float64) float64 {
	if decay == 0 {
		return g
	}
	return g + decay*w
}

func sgd(k kernel.SGD, a kernel.Args) {
	update(a, func(w, g float64, velocity, _, _ *float64) float64 {
		g = decayed(g, w, k.WeightDecay)
		if a.Out[1] == nil {
			return w - k.Rate*g
		}
		*velocity = k.Momentum**velocity + (1-k.Dampening)*g
		if k.Nesterov {
			return w - k.Rate*(g+k.Momentum**velocity)
		}
		return w - k.Rate**velocity
	})
}

func adam(k kernel.Adam, a kernel.Args) {
	update(a, func(w, g float64, mean, square, _ *float64) float64 {
		if k.Decoupled {
			w *= 1 - k.Rate*k.WeightDecay
		} else {
			g = decayed(g, w, k.WeightDecay)
		}
		*mean = k.Beta1**mean + (1-k.Beta1)*g
		*square = k.Beta2**square + (1-k.Beta2)*g*g
		return w - k.Rate*(*mean/k.Correction1)/(math.Sqrt(*square/k.Correction2)+k.Epsilon)
	})
}

func rmsProp(k kernel.RMSProp, a kernel.Args) {
	update(a, func(w, g float64, square, velocity, mean *float64) float64 {
		g = decayed(g, w, k.WeightDecay)
		*square = k.Keep**square + k.Take*g*g
		if a.Out[3] != nil {
			*mean = k.Keep**mean + k.Take*g
		}
		variance := max(*square-*mean**mean, 0) // rounding can take it below zero
		*velocity = k.Momentum**velocity + g/(math.Sqrt(variance)+k.Epsilon)
		return w - k.Rate**velocity
	})
}
