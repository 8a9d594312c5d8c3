package optim

import (
	"github.com/adjoint-go/adjoint/internal/kernel"
	"github.com/adjoint-go/adjoint/nn"
)

// SGD is stochastic gradient descent.
type SGD struct{ optimizer }

// NewSGD returns gradient descent with a learning rate. It takes the options Momentum and WeightDecay.
func NewSGD(params []*nn.Parameter, rate float64, opts ...Option) *SGD {
	const op = "NewSGD"
	o := new(SGD)
	o.init(op, sgdRule{}, params, configure(op, settings{rate: rate}, opts, "Momentum", "WeightDecay"))
	return o
}

type sgdRule struct{}

func (sgdRule) moments(s *settings) int {
	if s.momentum == 0 {
		return 0
	}
	return 1
}

func (sgdRule) update(s *settings, _ int, args kernel.Args) {
	kernel.Run(kernel.SGD{Rate: s.rate, WeightDecay: s.weightDecay, Momentum: s.momentum}, args)
}
