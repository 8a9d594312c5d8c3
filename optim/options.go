package optim

import (
	"math"
	"slices"
	"strings"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/train"
	"github.com/adjoint-go/adjoint/nn"
)

// Option configures an optimizer. A constructor panics with a *tensor.Error if one does not apply
// to it or is out of range.
type Option struct {
	name  string
	set   func(op string, s *settings)
	treat func(op string, t *treatment)

	members []*nn.Parameter // of a Group
	nested  []Option
}

// settings are what may differ between groups.
type settings struct {
	rate                     float64 // as given, the factor on the optimizer's rate
	weightDecay, epsilon     float64
	momentum                 float64 // Adam's first beta too
	smoothing                float64 // of the squared gradient: Adam's second beta, and RMSProp's alpha
	dampening                float64
	rateDecay, initialSum    float64
	nesterov, centered       bool
	correction1, correction2 float64 // Adam's, at the step correctedFor
	correctedFor             int
}

// init sets up an optimizer for the constructor op, which takes the options named beside the common ones.
func (o *optimizer) init(op string, r rule, params []*nn.Parameter, rate float64, defaults settings, opts []Option, takes ...string) {
	o.rule, o.rate, defaults.rate = r, within(op, "the rate", rate, math.Inf(1)), 1
	takes = append(takes, "WeightDecay")
	common := configured(op, defaults, opts, slices.Concat(takes, []string{"Group", "ClipNorm", "ClipValue", "Accumulate", "MixedPrecision"}))
	o.groups = []*group{{given: common}}

	positions := map[*train.Variable]int{}
	enlist := func(params []*nn.Parameter, g *group) {
		for _, v := range train.Variables(params) {
			v.Layout() // refuses one without a value
			i, known := positions[v]
			if !known {
				i, positions[v] = len(o.slots), len(o.slots)
				o.variables, o.slots = append(o.variables, v), append(o.slots, slot{group: g})
			}
			if other := o.slots[i].group; other != g && other != o.groups[0] {
				panic(fault.New(op, "%s is in two groups", train.Describe(v, i)))
			}
			o.slots[i].group = g
		}
	}
	enlist(params, o.groups[0])
	for _, option := range opts {
		if option.treat != nil {
			option.treat(op, &o.treatment)
		} else if option.name == "Group" {
			g := &group{given: configured(op+": Group", common, option.nested, append(takes, "RateScale"))}
			o.groups = append(o.groups, g)
			enlist(option.members, g)
		}
	}
	if len(o.variables) == 0 {
		panic(fault.New(op, "there are no parameters; nn.Parameters finds only those in exported fields"))
	}
	o.gradients = make([]train.Gradient, len(o.variables))
	o.scaler = newScaler(o.treatment.products)
	o.reschedule()
}

func configured(op string, s settings, opts []Option, takes []string) settings {
	for _, o := range opts {
		checkApplies(op, o.name, takes)
		if o.set != nil {
			o.set(op, &s)
		}
	}
	if s.nesterov && (s.momentum == 0 || s.dampening != 0) {
		panic(fault.New(op, "Nesterov needs Momentum and no Dampening"))
	}
	return s
}

func checkApplies(op, option string, takes []string) {
	if !slices.Contains(takes, option) {
		panic(fault.New(op, "the option %s does not apply; these do: %s", option, strings.Join(takes, ", ")))
	}
}

// within returns v if it is in [0, limit).
func within(op, name string, v, limit float64) float64 {
	if !(v >= 0 && v < limit) {
		panic(fault.New(op, "%s must be in [0, %v), not %v", name, limit, v))
	}
	return v
}

func positive(op, name string, v float64) float64 {
	if !(v > 0) {
		panic(fault.New(op, "%s must be positive, not %v", name, v))
	}
	return v
}

func atLeast(op, name string, n, least int) int {
	if n < least {
		panic(fault.New(op, "%s must be at least %d, not %d", name, least, n))
	}
	return n
}

// number returns an option that sets a field to a value in [0, limit).
func number(name string, v, limit float64, field func(*settings) *float64) Option {
	return Option{name: name, set: func(op string, s *settings) { *field(s) = within(op, name, v, limit) }}
}

// Group gives some parameters their own settings: the optimizer's, changed by opts. It takes
// RateScale and the options of the update rule. Parameters that the constructor's list lacks are
// added to it, and none may be in two groups.
func Group(params []*nn.Parameter, opts ...Option) Option {
	return Option{name: "Group", members: params, nested: opts}
}

// RateScale sets the rate of a Group as a multiple of the optimizer's.
func RateScale(factor float64) Option {
	return number("RateScale", factor, math.Inf(1), func(s *settings) *float64 { return &s.rate })
}

// WeightDecay pulls each weight towards zero, in proportion to its size.
func WeightDecay(w float64) Option {
	return number("WeightDecay", w, math.Inf(1), func(s *settings) *float64 { return &s.weightDecay })
}

// Momentum sets how much of its velocity a parameter keeps from step to step.
func Momentum(m float64) Option {
	return number("Momentum", m, math.Inf(1), func(s *settings) *float64 { return &s.momentum })
}

// Dampening sets the part of each gradient after the first that SGD's velocity leaves out.
func Dampening(d float64) Option {
	return number("Dampening", d, 1, func(s *settings) *float64 { return &s.dampening })
}

// Nesterov makes SGD look ahead along its velocity. It needs Momentum.
func Nesterov() Option {
	return Option{name: "Nesterov", set: func(_ string, s *settings) { s.nesterov = true }}
}

// Betas sets how slowly Adam forgets the gradient and its square. The defaults are 0.9 and 0.999.
func Betas(a, b float64) Option {
	return Option{name: "Betas", set: func(op string, s *settings) {
		s.momentum, s.smoothing = within(op, "Betas", a, 1), within(op, "Betas", b, 1)
	}}
}

// Epsilon sets what is added to a denominator to keep it from zero.
func Epsilon(e float64) Option {
	return number("Epsilon", e, math.Inf(1), func(s *settings) *float64 { return &s.epsilon })
}

// Alpha sets how slowly RMSProp forgets the squared gradient. The default is 0.99.
func Alpha(a float64) Option {
	return number("Alpha", a, 1, func(s *settings) *float64 { return &s.smoothing })
}

// Centered makes RMSProp divide by the gradient's standard deviation rather than its root mean square.
func Centered() Option {
	return Option{name: "Centered", set: func(_ string, s *settings) { s.centered = true }}
}

// RateDecay makes Adagrad divide its rate by 1 + decay times the number of earlier steps.
func RateDecay(decay float64) Option {
	return number("RateDecay", decay, math.Inf(1), func(s *settings) *float64 { return &s.rateDecay })
}

// InitialSum sets where Adagrad's sum of squared gradients starts.
func InitialSum(sum float64) Option {
	return number("InitialSum", sum, math.Inf(1), func(s *settings) *float64 { return &s.initialSum })
}
