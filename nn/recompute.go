package nn

import (
	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/train"
	"github.com/adjoint-go/adjoint/tensor"
)

// Recompute trades time for memory: in training it drops its module's activations, and runs the
// module again in the backward pass. Results, random numbers, running statistics and names in the
// state are those of the module alone. A module that draws other numbers than those of Pass.Generator
// cannot be run again, and is refused.
type Recompute struct {
	Module Module `nn:",inline"`
}

func (r Recompute) children() []Module { return []Module{r.Module} }

// Forward implements Module.
func (r Recompute) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	if !p.Training() || p.observed() {
		return forward("Recompute", r.Module, p, x)
	}
	var variables []*train.Variable
	inputs, seen := []*tensor.Tensor{p.adopt(x)}, map[*train.Variable]bool{}
	for _, m := range members(r.Module) {
		if !seen[m.variable] {
			seen[m.variable] = true
			variables, inputs = append(variables, m.variable), append(inputs, wrap(p.pass().Stored(m.variable)))
		}
	}
	replay := train.NewReplay(p.pass(), variables)
	return autodiff.Recompute(func(in ...*tensor.Tensor) *tensor.Tensor {
		return wrap(replay.Run(engine.Convert[engine.Value](in[1:]), func(p *train.Pass) *engine.Value {
			return unwrap(forward("Recompute", r.Module, (*Pass)(p), in[0]))
		}))
	}, inputs...)
}
