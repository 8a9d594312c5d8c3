package optim

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/nn"
)

// RMSProp divides each gradient by its running root mean square (Tieleman and Hinton, 2012).
type RMSProp struct{ optimizer }

// NewRMSProp returns RMSProp with a learning rate. It takes the options Alpha, Epsilon (1e-8 by
// default), Momentum, Centered and WeightDecay.
func NewRMSProp(params []*nn.Parameter, rate float64, opts ...Option) *RMSProp {
	o, defaults := new(RMSProp), settings{smoothing: 0.99, epsilon: 1e-8}
	o.init("NewRMSProp", rmsPropRule{}, params, rate, defaults, opts, "Alpha", "Epsilon", "Momentum", "Centered")
	return o
}

type rmsPropRule struct{}

var rmsPropMoments = []string{"square_avg", "momentum_buffer", "grad_avg"}

func (rmsPropRule) moments(s *settings) ([]string, []bool) {
	return rmsPropMoments, []bool{true, s.momentum != 0, s.centered}
}

func (rmsPropRule) sparesUnusedRows(*settings) bool { return false }

func (rmsPropRule) update(s *settings, _ int, args *kernel.Args) {
	kernel.Run(kernel.RMSProp{
		Rate: s.rate, WeightDecay: s.weightDecay, Keep: s.smoothing, Take: 1 - s.smoothing, Epsilon: s.epsilon, Momentum: s.momentum,
	}, *args)
}
