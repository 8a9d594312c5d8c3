package optim

import (
	"slices"
	"strconv"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/internal/train"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

// Rule is the update of one parameter, for [New]. It returns the parameter's next value and state,
// each in the shape of value. Steps count from 1, and the rate has schedules and groups applied.
//
// The tensors are float32, or float64 for such a parameter. For a table with nn.SparseGradient they
// hold only the rows that were used. They are recycled after the step; call Detach to keep one.
// A rule must not call the methods of its optimizer.
type Rule func(step int, rate float64, value, gradient *tensor.Tensor, state []*tensor.Tensor) (next *tensor.Tensor, nextState []*tensor.Tensor)

// New returns an optimizer that updates each parameter by a rule of your own. A parameter's state
// starts as slots tensors of zeros, and is saved under the optimizer's name, as in "3.lion.0".
//
// Groups, clipping, accumulation, schedules, checkpoints and distributed training work as for any
// other optimizer. WeightDecay is added to the gradient. If the rule fails for any parameter, or
// returns a value that is not finite, the step is an error and changes nothing.
func New(name string, params []*nn.Parameter, rate float64, slots int, rule Rule, opts ...Option) Optimizer {
	const op = "New"
	if name == "" || rule == nil {
		panic(fault.New(op, "the optimizer needs a name and a rule"))
	}
	r := &ownRule{name: name, rule: rule}
	for k := range atLeast(op, "the number of slots", slots, 0) {
		r.names, r.used = append(r.names, name+"."+strconv.Itoa(k)), append(r.used, true)
	}
	o := new(ownOptimizer)
	o.init(op, r, params, rate, settings{}, opts)
	return o
}

type ownOptimizer struct{ optimizer }

// ownRule runs a user's Rule.
type ownRule struct {
	name  string
	rule  Rule
	names []string
	used  []bool
}

func (r *ownRule) moments(*settings) ([]string, []bool) { return r.names, r.used }
func (*ownRule) sparesUnusedRows(*settings) bool        { return false }

// updateAll has the rule propose every update before it makes the first, since the rule may fail.
func (r *ownRule) updateAll(op string, o *optimizer) {
	proposals := make([]proposal, len(o.variables))
	var all []*engine.Value
	for i, g := range o.gradients {
		if g.Values != nil {
			proposals[i] = r.propose(op, o, i)
			all = append(all, proposals[i].values...)
		}
	}
	if len(all) > 0 && !train.AllFinite(all[0], all[1:]...) {
		i := slices.IndexFunc(proposals, func(p proposal) bool { return p.values != nil && !train.AllFinite(p.values[0], p.values[1:]...) })
		panic(fault.New(op, "the rule %s gives %s a value or a state that is not finite", r.name, train.Describe(o.variables[i], i)))
	}
	for i, p := range proposals {
		for k, target := range p.targets {
			target.Update(func(next, present *raw.Tensor) { o.store(next, present, o.gradients[i].Rows, p.values[k].Raw()) })
			if k == 0 {
				o.slots[i].steps++
			} else {
				o.slots[i].moments[k-1] = target.Layout()
			}
		}
	}
}

// proposal is the next value of a parameter, and then of each tensor of its state. As variables,
// those are not written in place if the rule has kept them.
type proposal struct {
	targets []*train.Variable
	values  []*engine.Value // they last until the step ends
}

func (r *ownRule) propose(op string, o *optimizer, i int) proposal {
	s, g := &o.slots[i], o.gradients[i]
	targets := []*train.Variable{o.target(i)}
	for _, moment := range s.moments {
		targets = append(targets, train.Holding(moment))
	}
	if g.Values.Storage().Permanent() { // its owner may write it again, and the rule may keep it
		g.Values = o.scratch.Clone(g.Values)
	}
	return proposal{targets, o.scratch.Evaluate(func(p *train.Pass) []*engine.Value {
		present := make([]*engine.Value, len(targets))
		for k, target := range targets {
			if present[k] = p.Use(target); g.Rows != nil {
				present[k] = p.Arena().Wrap(o.scratch.TakeRows(present[k].Raw(), g.Rows))
			}
		}
		in := append(present, p.Arena().Wrap(g.Values))
		apply := func(in []*engine.Value) []*engine.Value {
			return r.apply(op, o, i, in)
		}
		if g.Rows != nil || g.Values.Size() < leastFused {
			return apply(in)
		}
		return s.fused.Run(p.Arena(), apply, in)
	})}
}

// leastFused is the size from which a rule's intermediate results no longer stay in the cache.
const leastFused = 1 << 14

// apply takes parameter i's value, its state and its gradient, and returns the next value and state.
func (r *ownRule) apply(op string, o *optimizer, i int, in []*engine.Value) []*engine.Value {
	s, last := &o.slots[i], len(in)-1
	weights, state, gradient := in[0], in[1:last:last], in[last]
	if decay := s.group.scheduled.weightDecay; decay != 0 {
		gradient = ops.Add(gradient, ops.Scale(weights, decay))
	}
	next, nextState := r.rule(s.steps+1, s.group.scheduled.rate, (*tensor.Tensor)(weights), (*tensor.Tensor)(gradient), engine.Convert[tensor.Tensor](state))
	if len(nextState) != len(state) {
		panic(fault.New(op, "the rule %s returns %d tensors of state, and was made with %d slots", r.name, len(nextState), len(state)))
	}
	results := append([]*engine.Value{(*engine.Value)(next)}, engine.Convert[engine.Value](nextState)...)
	for k, result := range results {
		if result == nil || !slices.Equal(result.Shape(), weights.Shape()) {
			panic(engine.Refuse(op, results, "the rule %s must return tensors of the shape %v for %s", r.name, weights.Shape(), train.Describe(o.variables[i], i)))
		}
		results[k] = ops.Cast(ops.Move(result, weights.Place()), weights.DType())
	}
	return results
}
