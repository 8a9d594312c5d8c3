package cpu

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/random"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

func TestUpdatesMatchReference(t *testing.T) {
	stridedTrials(t, func(r stridedTrial, shape []int) {
		dtype := r.oneOf(floatDTypes)
		signed := func() *raw.Tensor {
			return r.fill(r.rowMajor(dtype, shape), func() float64 { return 2*r.Float64() - 1 })
		}
		positive := r.fill(r.rowMajor(dtype, shape), func() float64 { return 2 + r.Float64() })
		sometimes := func(t *raw.Tensor) *raw.Tensor { return []*raw.Tensor{t, nil}[r.IntN(2)] }
		w, decay, choice := signed(), 0.1*float64(r.IntN(2)), r.IntN(2) == 0
		in := kernel.In{w, signed()}
		r.compare(kernel.SGD{Rate: 0.3, WeightDecay: decay, Momentum: 0.8, Dampening: 0.1, Nesterov: choice},
			in, kernel.Out{w, sometimes(signed())}, 8, 1)
		r.compare(kernel.Adam{Rate: 0.3, WeightDecay: decay, Beta1: 0.8, Beta2: 0.9, Epsilon: 0.01, Correction1: 0.7, Correction2: 0.6, Decoupled: choice},
			in, kernel.Out{signed(), signed(), positive}, 8, 1)
		r.compare(kernel.RMSProp{Rate: 0.3, WeightDecay: decay, Keep: 0.9, Take: 0.1, Epsilon: 0.01, Momentum: 0.5},
			in, kernel.Out{w, positive, sometimes(signed()), sometimes(signed())}, 8, 1)
	})
}

func TestDecayingStateEndsAtZeroNotSubnormal(t *testing.T) {
	r := stridedTrial{rand.New(rand.NewPCG(1, 1)), t}
	constant := func(v float64) *raw.Tensor {
		return r.fill(r.rowMajor(raw.Float32, []int{3}), func() float64 { return v })
	}
	w, mean, square := constant(1), constant(1.2e-38), constant(1.2e-38)
	Backend.Run(kernel.Adam{Rate: 1, Beta1: 0.9, Beta2: 0.9, Epsilon: 1e-8, Correction1: 1, Correction2: 1},
		kernel.Args{In: kernel.In{w, constant(0)}, Out: kernel.Out{w, mean, square}})
	assert.Equal(t, []float64{0, 0, 0}, raw.Read[float64](mean))
	assert.Equal(t, []float64{0, 0, 0}, raw.Read[float64](square))
}

func TestRandomMatchesReference(t *testing.T) {
	stridedTrials(t, func(r stridedTrial, shape []int) {
		k := kernel.Random{Distribution: kernel.Distribution(r.IntN(4)), Key: random.Key(r.Uint64()), Low: -3, High: 90, Rate: float64(r.IntN(6)) / 5}
		dtype := r.oneOf(floatDTypes)
		if k.Distribution == kernel.Integer {
			dtype = r.oneOf(raw.DTypes[:raw.Int64])
		}
		r.compare(k, kernel.In{}, kernel.Out{r.rowMajor(dtype, shape)}, 0, 0)
	})
}
