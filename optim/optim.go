// Package optim trains the parameters of package nn, with PyTorch's update rules and defaults.
package optim

import (
	"math"
	"sync"

	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/fault"
	"github.com/adjoint-go/adjoint/internal/kernel"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/internal/raw"
	"github.com/adjoint-go/adjoint/internal/train"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

// rule is what tells one optimizer from another.
type rule interface {
	// moments returns how many tensors of state each parameter has.
	moments(s *settings) int
	// update runs the kernel for a parameter's step-th step.
	update(s *settings, step int, args kernel.Args)
}

// optimizer is what all optimizers share. It is safe for concurrent use.
type optimizer struct {
	rule      rule
	variables []*train.Variable

	mu       sync.Mutex
	settings settings
	slots    []slot // one for each variable
}

// slot is the state of one parameter.
type slot struct {
	steps   int
	moments [3]*raw.Tensor
	ready   *raw.Tensor // during a step, the gradient as the kernel takes it
}

func (o *optimizer) init(op string, r rule, params []*nn.Parameter, s settings) {
	if len(params) == 0 {
		panic(fault.New(op, "there are no parameters; nn.Parameters finds only those in exported fields"))
	}
	seen := map[*train.Variable]bool{}
	for _, v := range train.Variables(params) {
		if v.Layout(); !seen[v] {
			seen[v] = true
			o.variables = append(o.variables, v)
		}
	}
	o.rule, o.settings, o.slots = r, s, make([]slot, len(o.variables))
}

// Step runs loss in training mode, updates the parameters by its gradients, and returns its value.
// A misused operation, or a loss or gradient that is not finite, gives a *tensor.Error and leaves the
// model and the optimizer unchanged. Once warm, a step takes no tensor storage from the Go heap.
func (o *optimizer) Step(loss func(*nn.Pass) *tensor.Tensor) (*tensor.Tensor, error) {
	value, err := train.Differentiate("Step", o.variables,
		func(p *train.Pass) *engine.Value { return (*engine.Value)(loss((*nn.Pass)(p))) },
		func(g *train.Grads) error { return o.apply("Step", g) })
	return (*tensor.Tensor)(value), err
}

// Apply updates the parameters by gradients from nn.Gradients, and skips those that have none.
// It fails as Step does.
func (o *optimizer) Apply(grads *nn.Grads) (err error) {
	defer fault.Recover(&err)
	if grads == nil {
		return fault.New("Apply", "the gradients are nil")
	}
	return o.apply("Apply", (*train.Grads)(grads))
}

func (o *optimizer) apply(op string, grads *train.Grads) error {
	if err := grads.CheckFinite(op); err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	// Whatever can fail comes before the first update.
	for i, v := range o.variables {
		gradient, _ := grads.Of(v)
		o.slots[i].prepare(op, v.Layout(), gradient, o.rule.moments(&o.settings))
	}
	for i, v := range o.variables {
		s := &o.slots[i]
		if s.ready == nil {
			continue
		}
		s.steps++
		v.Update(func(next, present *raw.Tensor) {
			o.rule.update(&o.settings, s.steps, kernel.Args{
				In:  kernel.In{present, s.ready},
				Out: kernel.Out{next, s.moments[0], s.moments[1], s.moments[2]},
			})
		})
		s.ready = nil
	}
	return nil
}

// prepare brings the gradient and the state to the layout of the weights, which nn.To may have changed.
func (s *slot) prepare(op string, weights *raw.Tensor, gradient *engine.Value, moments int) {
	if s.ready = nil; gradient == nil {
		return
	}
	s.ready = ops.RowMajor(ops.Move(ops.Cast(gradient.Constant(), weights.DType()), weights.Place())).Raw()
	dtype := ops.ComputeType(weights.DType())
	for i, moment := range s.moments[:moments] {
		if moment == nil {
			s.moments[i] = engine.Compute(kernel.Fill{}, engine.Frame{Op: op, Place: weights.Place()}.New(dtype, weights.Shape()...))
		} else if moment.DType() != dtype || moment.Place() != weights.Place() {
			s.moments[i] = train.Copy(op, engine.Wrap(moment), dtype, weights.Place())
		}
	}
}

// Rate returns the learning rate.
func (o *optimizer) Rate() float64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.settings.rate
}

// SetRate changes the learning rate of the steps to come.
func (o *optimizer) SetRate(rate float64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.settings.rate = within("SetRate", "the rate", rate, math.Inf(1))
}
