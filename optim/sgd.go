package optim

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/nn"
)

// SGD is stochastic gradient descent.
type SGD struct{ optimizer }

// NewSGD returns gradient descent with a learning rate. It takes the options Momentum, Dampening,
// Nesterov and WeightDecay.
func NewSGD(params []*nn.Parameter, rate float64, opts ...Option) *SGD {
	o := new(SGD)
	o.init("NewSGD", sgdRule{}, params, rate, settings{}, opts, "Momentum", "Dampening", "Nesterov")
	return o
}

type sgdRule struct{}

var sgdMoments = []string{"momentum_buffer"}

func (sgdRule) moments(s *settings) ([]string, []bool) {
	return sgdMoments, []bool{s.momentum != 0}
}

func (sgdRule) sparesUnusedRows(s *settings) bool { return s.momentum == 0 && s.weightDecay == 0 }

func (sgdRule) update(s *settings, step int, args *kernel.Args) {
	spec := kernel.SGD{Rate: s.rate, WeightDecay: s.weightDecay, Momentum: s.momentum, Nesterov: s.nesterov}
	if step > 1 && s.momentum != 0 {
		spec.Dampening = s.dampening
	}
	kernel.Run(spec, *args)
}
