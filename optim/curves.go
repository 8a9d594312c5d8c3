package optim

import (
	"math"
	"slices"

	"github.com/adjoint-go/adjoint/internal/core/fault"
)

// NewWarmup raises the rate in equal parts: step 0 has 1/steps of it, and step steps-1 all of it.
func NewWarmup(opt Optimizer, steps int) *Schedule {
	const op = "NewWarmup"
	atLeast(op, "the number of steps", steps, 1)
	return newSchedule(op, opt, func(step int) adjustment { return warming(step, steps) })
}

func warming(step, steps int) adjustment { return scaled(min(float64(step+1)/float64(steps), 1)) }

// NewStepDecay multiplies the rate by factor, which is at most 1, after every so many steps.
// It is PyTorch's StepLR, and with a period of 1 its ExponentialLR.
func NewStepDecay(opt Optimizer, every int, factor float64) *Schedule {
	const op = "NewStepDecay"
	atLeast(op, "the period", every, 1)
	fraction(op, "the factor", factor)
	return newSchedule(op, opt, func(step int) adjustment { return scaled(math.Pow(factor, float64(step/every))) })
}

// NewMultiStep multiplies the rate by factor, which is at most 1, at each of the milestones.
// It is PyTorch's MultiStepLR.
func NewMultiStep(opt Optimizer, milestones []int, factor float64) *Schedule {
	const op = "NewMultiStep"
	fraction(op, "the factor", factor)
	milestones = slices.Sorted(slices.Values(milestones))
	for _, m := range milestones {
		atLeast(op, "a milestone", m, 0)
	}
	return newSchedule(op, opt, func(step int) adjustment {
		passed, _ := slices.BinarySearch(milestones, step+1)
		return scaled(math.Pow(factor, float64(passed)))
	})
}

// NewCosine lowers the rate along half a cosine, to reach MinRate after so many steps, which include
// any Warmup. It is PyTorch's CosineAnnealingLR, except that it stays down afterwards.
func NewCosine(opt Optimizer, steps int, opts ...ScheduleOption) *Schedule {
	const op = "NewCosine"
	c := configuredCurve(op, curveSettings{}, opts, "Warmup", "MinRate")
	atLeast(op, "the number of steps, which includes the warm-up,", steps, max(c.warmup, 1))
	return newSchedule(op, opt, func(step int) adjustment {
		if step < c.warmup {
			return warming(step, c.warmup)
		}
		progress := 1.0
		if step < steps {
			progress = float64(step-c.warmup) / float64(steps-c.warmup)
		}
		return func(s *settings) { s.rate = anneal(s.rate, min(c.minRate, s.rate), progress) }
	})
}

// anneal goes from one value to another along half a cosine, as progress goes from 0 to 1.
func anneal(from, to, progress float64) float64 {
	left := (1 + math.Cos(math.Pi*min(progress, 1))) / 2
	return float64(from*left) + float64(to*(1-left))
}

// NewOneCycle rises to the optimizer's rate and then falls far below it within so many steps, while
// the momentum (for Adam, the first beta) does the opposite (Smith and Topin, 2019). It takes the options
// RiseFraction, Divisors, MomentumRange and FixedMomentum. It is PyTorch's OneCycleLR with the
// optimizer's rate as max_lr, except that it stays down afterwards.
func NewOneCycle(opt Optimizer, steps int, opts ...ScheduleOption) *Schedule {
	const op = "NewOneCycle"
	defaults := curveSettings{rise: 0.3, startDivisor: 25, endDivisor: 1e4, lowMomentum: 0.85, highMomentum: 0.95}
	c := configuredCurve(op, defaults, opts, "RiseFraction", "Divisors", "MomentumRange", "FixedMomentum")
	last := float64(atLeast(op, "the number of steps", steps, 1) - 1)
	peak := float64(c.rise*float64(steps)) - 1
	return newSchedule(op, opt, func(step int) adjustment {
		factor, momentum := 1.0, c.lowMomentum
		if at := min(float64(step), last); at < peak {
			factor, momentum = anneal(1/c.startDivisor, 1, at/peak), anneal(c.highMomentum, c.lowMomentum, at/peak)
		} else if at > peak {
			progress := (at - peak) / (last - peak)
			factor, momentum = anneal(1, 1/c.startDivisor/c.endDivisor, progress), anneal(c.lowMomentum, c.highMomentum, progress)
		}
		return func(s *settings) {
			if s.rate *= factor; !c.fixedMomentum {
				s.momentum = momentum
			}
		}
	})
}

// ScheduleOption configures a schedule. A constructor panics with a *tensor.Error if one does not
// apply to it or is out of range.
type ScheduleOption struct {
	name string
	set  func(op string, c *curveSettings)
}

type curveSettings struct {
	warmup  int
	minRate float64

	rise, startDivisor, endDivisor float64
	lowMomentum, highMomentum      float64
	fixedMomentum                  bool

	factor, threshold  float64
	patience, cooldown int
	maximize           bool
}

func configuredCurve(op string, c curveSettings, opts []ScheduleOption, takes ...string) curveSettings {
	for _, o := range opts {
		checkApplies(op, o.name, takes)
		o.set(op, &c)
	}
	return c
}

// fraction returns v if it is in [0, 1].
func fraction(op, name string, v float64) float64 {
	if !(v >= 0 && v <= 1) {
		panic(fault.New(op, "%s must be in [0, 1], not %v", name, v))
	}
	return v
}

// Warmup starts a cosine schedule as NewWarmup does.
func Warmup(steps int) ScheduleOption {
	return ScheduleOption{"Warmup", func(op string, c *curveSettings) { c.warmup = atLeast(op, "Warmup", steps, 0) }}
}

// MinRate sets the rate below which a cosine or a plateau schedule lowers no group. The default is 0.
func MinRate(rate float64) ScheduleOption {
	return ScheduleOption{"MinRate", func(op string, c *curveSettings) { c.minRate = within(op, "MinRate", rate, math.Inf(1)) }}
}

// RiseFraction sets the part of one cycle in which the rate rises. The default is 0.3.
func RiseFraction(f float64) ScheduleOption {
	return ScheduleOption{"RiseFraction", func(op string, c *curveSettings) { c.rise = fraction(op, "RiseFraction", f) }}
}

// Divisors makes one cycle begin at the peak rate divided by start, and finish at that divided by
// end. The defaults are 25 and 10,000.
func Divisors(start, end float64) ScheduleOption {
	return ScheduleOption{"Divisors", func(op string, c *curveSettings) {
		c.startDivisor, c.endDivisor = positive(op, "Divisors", start), positive(op, "Divisors", end)
	}}
}

// MomentumRange sets one cycle's momentum at the peak rate and at both ends. The defaults are 0.85 and 0.95.
func MomentumRange(low, high float64) ScheduleOption {
	return ScheduleOption{"MomentumRange", func(op string, c *curveSettings) {
		c.lowMomentum, c.highMomentum = within(op, "MomentumRange", low, 1), within(op, "MomentumRange", high, 1)
	}}
}

// FixedMomentum makes one cycle leave the optimizer's momentum alone.
func FixedMomentum() ScheduleOption {
	return ScheduleOption{"FixedMomentum", func(_ string, c *curveSettings) { c.fixedMomentum = true }}
}
