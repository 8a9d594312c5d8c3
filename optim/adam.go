package optim

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/nn"
)

// Adam scales each weight's step by running moments of its gradient (Kingma and Ba, 2015).
type Adam struct{ optimizer }

// NewAdam returns Adam with a learning rate. It takes the options Betas, Epsilon (1e-8 by default)
// and WeightDecay, which is added to the gradient.
func NewAdam(params []*nn.Parameter, rate float64, opts ...Option) *Adam {
	o, defaults := new(Adam), settings{momentum: 0.9, smoothing: 0.999, epsilon: 1e-8}
	o.init("NewAdam", adamRule{}, params, rate, defaults, opts, "Betas", "Epsilon")
	return o
}

// AdamW is Adam with weight decay that bypasses the moments (Loshchilov and Hutter, 2019).
type AdamW struct{ optimizer }

// NewAdamW returns AdamW with a learning rate. It takes Adam's options; WeightDecay is 0.01 by default.
func NewAdamW(params []*nn.Parameter, rate float64, opts ...Option) *AdamW {
	o, defaults := new(AdamW), settings{momentum: 0.9, smoothing: 0.999, epsilon: 1e-8, weightDecay: 0.01}
	o.init("NewAdamW", adamRule{decoupled: true}, params, rate, defaults, opts, "Betas", "Epsilon")
	return o
}

type adamRule struct{ decoupled bool }

var adamMoments = []string{"exp_avg", "exp_avg_sq"}

func (adamRule) moments(*settings) ([]string, []bool) { return adamMoments, []bool{true, true} }

func (adamRule) sparesUnusedRows(*settings) bool { return false }

func (r adamRule) update(s *settings, step int, args *kernel.Args) {
	if s.correctedFor != step { // a group's parameters are mostly at one step, and these are slow
		s.correctedFor = step
		s.correction1, s.correction2 = biasCorrection(s.momentum, step), biasCorrection(s.smoothing, step)
	}
	kernel.Run(kernel.Adam{
		Rate: s.rate, WeightDecay: s.weightDecay, Beta1: s.momentum, Beta2: s.smoothing, Epsilon: s.epsilon,
		Correction1: s.correction1, Correction2: s.correction2, Decoupled: r.decoupled,
	}, *args)
}

// biasCorrection returns 1 - beta^step, without the cancellation of that form.
func biasCorrection(beta float64, step int) float64 {
	return -math.Expm1(float64(step) * math.Log(beta))
}
