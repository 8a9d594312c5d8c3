package optim

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/nn"
)

// Adagrad divides each gradient by the root of the sum of its squares so far (Duchi, Hazan and Singer, 2011).
type Adagrad struct{ optimizer }

// NewAdagrad returns Adagrad with a learning rate. It takes the options Epsilon (1e-10 by default),
// RateDecay, InitialSum and WeightDecay.
func NewAdagrad(params []*nn.Parameter, rate float64, opts ...Option) *Adagrad {
	o := new(Adagrad)
	o.init("NewAdagrad", adagradRule{}, params, rate, settings{epsilon: 1e-10}, opts, "Epsilon", "RateDecay", "InitialSum")
	return o
}

type adagradRule struct{}

var adagradMoments = []string{"sum"}

func (adagradRule) moments(*settings) ([]string, []bool) { return adagradMoments, []bool{true} }

func (adagradRule) sparesUnusedRows(s *settings) bool { return s.weightDecay == 0 && s.epsilon > 0 }

func (adagradRule) update(s *settings, step int, args *kernel.Args) {
	rate := s.rate / (1 + float64(step-1)*s.rateDecay)
	kernel.Run(kernel.RMSProp{Rate: rate, WeightDecay: s.weightDecay, Keep: 1, Take: 1, Epsilon: s.epsilon}, *args)
}
