package optim_test

import (
	"testing"

	"github.com/adjoint-go/adjoint/internal/check/parity"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

type stateful interface {
	State() map[string]*tensor.Tensor
	LoadState(map[string]*tensor.Tensor) error
}

// loop is an optimizer with the schedules that follow each of its steps.
type loop struct {
	optim.Optimizer
	schedules []*optim.Schedule
	plateau   *optim.Plateau
	steps     int
}

func (l *loop) Step(loss func(*nn.Pass) *tensor.Tensor) (*tensor.Tensor, error) {
	value, err := l.Optimizer.Step(loss)
	for _, s := range l.schedules {
		s.Step()
	}
	if l.plateau != nil {
		l.plateau.Step([]float64{5, 4, 4, 4.1, 3.9999, 4, 4, 3, 3, 3}[l.steps])
	}
	l.steps++
	return value, err
}

func (l *loop) parts() []stateful {
	parts := []stateful{l.Optimizer}
	for _, s := range l.schedules {
		parts = append(parts, s)
	}
	if l.plateau != nil {
		parts = append(parts, l.plateau)
	}
	return parts
}

func loopOf(opt optim.Optimizer, schedules ...*optim.Schedule) *loop {
	return &loop{Optimizer: opt, schedules: schedules}
}

func scheduledSGD(schedule func(optim.Optimizer) *optim.Schedule) func([]*nn.Parameter) *loop {
	return func(p []*nn.Parameter) *loop {
		opt := optim.NewSGD(p, 0.1)
		return loopOf(opt, schedule(opt))
	}
}

// loops mirrors scripts/parity/optim_cases.py.
var loops = map[string]func([]*nn.Parameter) *loop{
	"sgd": func(p []*nn.Parameter) *loop { return loopOf(optim.NewSGD(p, 0.1)) },
	"sgd_momentum": func(p []*nn.Parameter) *loop {
		return loopOf(optim.NewSGD(p, 0.1, optim.Momentum(0.9), optim.Dampening(0.25), optim.WeightDecay(0.1)))
	},
	"sgd_nesterov": func(p []*nn.Parameter) *loop {
		return loopOf(optim.NewSGD(p, 0.1, optim.Momentum(0.8), optim.Nesterov(), optim.WeightDecay(0.1)))
	},
	"adam": func(p []*nn.Parameter) *loop { return loopOf(optim.NewAdam(p, 0.05)) },
	"adam_options": func(p []*nn.Parameter) *loop {
		return loopOf(optim.NewAdam(p, 0.05, optim.Betas(0.7, 0.9), optim.Epsilon(1e-2), optim.WeightDecay(0.1)))
	},
	"adamw": func(p []*nn.Parameter) *loop { return loopOf(optim.NewAdamW(p, 0.05)) },
	"adamw_groups": func(p []*nn.Parameter) *loop {
		head := optim.Group(p[2:], optim.RateScale(0.1), optim.WeightDecay(0), optim.Betas(0.5, 0.8))
		return loopOf(optim.NewAdamW(p, 0.05, head, optim.WeightDecay(0.3)))
	},
	"rmsprop": func(p []*nn.Parameter) *loop { return loopOf(optim.NewRMSProp(p, 0.01)) },
	"rmsprop_options": func(p []*nn.Parameter) *loop {
		return loopOf(optim.NewRMSProp(p, 0.01, optim.Alpha(0.9), optim.Epsilon(1e-3), optim.Momentum(0.5), optim.Centered(), optim.WeightDecay(0.1)))
	},
	"adagrad": func(p []*nn.Parameter) *loop { return loopOf(optim.NewAdagrad(p, 0.1)) },
	"adagrad_options": func(p []*nn.Parameter) *loop {
		return loopOf(optim.NewAdagrad(p, 0.1, optim.RateDecay(0.2), optim.InitialSum(0.5), optim.Epsilon(1e-3), optim.WeightDecay(0.1)))
	},
	"clip_norm":  func(p []*nn.Parameter) *loop { return loopOf(optim.NewSGD(p, 0.3, optim.ClipNorm(0.5))) },
	"clip_value": func(p []*nn.Parameter) *loop { return loopOf(optim.NewSGD(p, 0.1, optim.ClipValue(0.1))) },
	"accumulate": func(p []*nn.Parameter) *loop {
		return loopOf(optim.NewAdam(p, 0.05, optim.Epsilon(0.1), optim.ClipNorm(0.5), optim.Accumulate(3)))
	},
	"warmup":     scheduledSGD(func(o optim.Optimizer) *optim.Schedule { return optim.NewWarmup(o, 4) }),
	"step_decay": scheduledSGD(func(o optim.Optimizer) *optim.Schedule { return optim.NewStepDecay(o, 3, 0.5) }),
	"multi_step": scheduledSGD(func(o optim.Optimizer) *optim.Schedule { return optim.NewMultiStep(o, []int{7, 2, 7}, 0.5) }),
	"lambda": scheduledSGD(func(o optim.Optimizer) *optim.Schedule {
		return optim.NewSchedule(o, func(step int) float64 { return 1 / float64(1+step) })
	}),
	"cosine": func(p []*nn.Parameter) *loop {
		opt := optim.NewSGD(p[:2], 0.1, optim.Group(p[2:], optim.RateScale(0.5)))
		return loopOf(opt, optim.NewCosine(opt, 9, optim.MinRate(0.01)))
	},
	"cosine_warmup": scheduledSGD(func(o optim.Optimizer) *optim.Schedule { return optim.NewCosine(o, 10, optim.Warmup(3)) }),
	"chained": func(p []*nn.Parameter) *loop {
		opt := optim.NewSGD(p, 0.1)
		return loopOf(opt, optim.NewWarmup(opt, 4), optim.NewStepDecay(opt, 3, 0.5))
	},
	"one_cycle_sgd": scheduledSGD(func(o optim.Optimizer) *optim.Schedule { return optim.NewOneCycle(o, 10) }),
	"one_cycle_adam": func(p []*nn.Parameter) *loop {
		opt := optim.NewAdam(p, 0.05)
		return loopOf(opt, optim.NewOneCycle(opt, 10, optim.RiseFraction(0.45), optim.Divisors(5, 3), optim.MomentumRange(0.6, 0.8)))
	},
	"one_cycle_fixed": func(p []*nn.Parameter) *loop {
		opt := optim.NewRMSProp(p, 0.01)
		return loopOf(opt, optim.NewOneCycle(opt, 10, optim.FixedMomentum()))
	},
	"plateau": func(p []*nn.Parameter) *loop {
		opt := optim.NewSGD(p, 0.1)
		return &loop{Optimizer: opt, plateau: optim.NewPlateau(opt, optim.Patience(1))}
	},
	"plateau_options": func(p []*nn.Parameter) *loop {
		opt := optim.NewSGD(p, 0.1, optim.Group(p[2:], optim.RateScale(0.5)))
		return &loop{Optimizer: opt, plateau: optim.NewPlateau(opt, optim.Maximize(), optim.Factor(0.5), optim.Patience(0),
			optim.Threshold(0.01), optim.Cooldown(2), optim.MinRate(0.02))}
	},
}

func smallNetwork() nn.Sequential {
	tensor.Seed(1)
	return nn.Sequential{nn.NewLinear(2, 3), nn.Tanh{}, nn.NewLinear(3, 2)}
}

func TestOptimizersAndSchedulesMatchPyTorch(t *testing.T) {
	cases := map[string]parity.Case{}
	for name, build := range loops {
		cases[name] = parity.Case{Model: smallNetwork(), Optimizer: func(p []*nn.Parameter) parity.Stepper { return build(p) }}
	}
	parity.Run(t, "optim", cases)
}
