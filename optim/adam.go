package optim

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/kernel"
	"github.com/adjoint-go/adjoint/nn"
)

// Adam scales each weight's step by running moments of its gradient (Kingma and Ba, 2015).
type Adam struct{ optimizer }

// NewAdam returns Adam with a learning rate. It takes the options Betas, Epsilon (1e-8 by default)
// and WeightDecay, which is added to the gradient.
func NewAdam(params []*nn.Parameter, rate float64, opts ...Option) *Adam {
	const op = "NewAdam"
	o, defaults := new(Adam), settings{rate: rate, beta1: 0.9, beta2: 0.999, epsilon: 1e-8}
	o.init(op, adamRule{}, params, configure(op, defaults, opts, "Betas", "Epsilon", "WeightDecay"))
	return o
}

type adamRule struct{}

func (adamRule) moments(*settings) int { return 2 }

func (adamRule) update(s *settings, step int, args kernel.Args) {
	kernel.Run(kernel.Adam{
		Rate: s.rate, WeightDecay: s.weightDecay, Beta1: s.beta1, Beta2: s.beta2, Epsilon: s.epsilon,
		Correction1: 1 - math.Pow(s.beta1, float64(step)), Correction2: 1 - math.Pow(s.beta2, float64(step)),
	}, args)
}
