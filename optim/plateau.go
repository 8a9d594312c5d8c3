package optim

import (
	"math"
	"sync"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/format/statedict"
	"github.com/adjoint-go/adjoint/tensor"
)

// Plateau cuts an optimizer's rate when a metric, such as a validation loss, stops improving.
// It is PyTorch's ReduceLROnPlateau, and combines with other schedules as a Schedule does.
type Plateau struct {
	attachment
	settings curveSettings

	mu                    sync.Mutex
	best                  float64
	stalls, cooling, cuts int
}

// NewPlateau returns a plateau schedule. It takes the options Factor, Patience, Threshold, Cooldown,
// Maximize and MinRate.
func NewPlateau(opt Optimizer, opts ...ScheduleOption) *Plateau {
	const op = "NewPlateau"
	defaults := curveSettings{factor: 0.1, patience: 10, threshold: 1e-4}
	p := &Plateau{settings: configuredCurve(op, defaults, opts, "Factor", "Patience", "Threshold", "Cooldown", "Maximize", "MinRate")}
	if p.best = math.Inf(1); p.settings.maximize {
		p.best = math.Inf(-1)
	}
	p.attach(op, opt, p.adjustment())
	return p
}

// Step records the latest value of the metric. NaN is no improvement.
func (p *Plateau) Step(metric float64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stalls++; p.improves(metric) {
		p.best, p.stalls = metric, 0
	}
	if p.cooling > 0 {
		p.cooling, p.stalls = p.cooling-1, 0
	}
	if p.stalls > p.settings.patience {
		p.cuts, p.cooling, p.stalls = p.cuts+1, p.settings.cooldown, 0
		p.set(p.adjustment())
	}
}

// improves measures the threshold against the size of the best value. PyTorch uses its signed
// value, and so takes a slightly worse negative metric for a better one.
func (p *Plateau) improves(metric float64) bool {
	best := p.best
	if p.settings.maximize {
		metric, best = -metric, -best
	}
	return metric < best*(1-math.Copysign(p.settings.threshold, best))
}

func (p *Plateau) adjustment() adjustment {
	const leastCut = 1e-8 // PyTorch skips smaller ones
	cuts, c := p.cuts, &p.settings
	return func(s *settings) {
		for range cuts {
			next := max(s.rate*c.factor, c.minRate)
			if !(s.rate-next > leastCut) {
				break
			}
			s.rate = next
		}
	}
}

// StateName returns "plateau", the part of a checkpoint that holds the state.
func (p *Plateau) StateName() string { return "plateau" }

// State returns the "best" metric, the "stalls" since, the steps of "cooldown" left and the "cuts" made.
func (p *Plateau) State() map[string]*tensor.Tensor {
	p.mu.Lock()
	defer p.mu.Unlock()
	return map[string]*tensor.Tensor{
		"best": tensor.Scalar(p.best), "stalls": tensor.Scalar(p.stalls),
		"cooldown": tensor.Scalar(p.cooling), "cuts": tensor.Scalar(p.cuts),
	}
}

// LoadState takes on a saved state, and the optimizer's rate follows. On an error nothing changes.
func (p *Plateau) LoadState(state map[string]*tensor.Tensor) (err error) {
	defer fault.Recover(&err)
	r := statedict.NewReader(state)
	best, stalls, cooling, cuts := r.Float("best"), r.Count("stalls", maxCount), r.Count("cooldown", maxCount), r.Count("cuts", maxCount)
	if math.IsNaN(best) {
		r.Refuse("best", "is NaN")
	}
	if err := r.Err(); err != nil {
		return fault.New("LoadState", "%w", err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.best, p.stalls, p.cooling, p.cuts = best, stalls, cooling, cuts
	p.set(p.adjustment())
	return nil
}

// Factor sets what each cut of a Plateau multiplies the rate by. The default is 0.1.
func Factor(f float64) ScheduleOption {
	return ScheduleOption{"Factor", func(op string, c *curveSettings) { c.factor = within(op, "Factor", f, 1) }}
}

// Patience sets how many steps without improvement a Plateau lets pass. The default is 10.
func Patience(steps int) ScheduleOption {
	return ScheduleOption{"Patience", func(op string, c *curveSettings) { c.patience = atLeast(op, "Patience", steps, 0) }}
}

// Threshold sets the relative gain that a Plateau counts as an improvement. The default is 1e-4.
func Threshold(t float64) ScheduleOption {
	return ScheduleOption{"Threshold", func(op string, c *curveSettings) { c.threshold = within(op, "Threshold", t, 1) }}
}

// Cooldown sets how many steps a Plateau waits after a cut before it counts again. The default is 0.
func Cooldown(steps int) ScheduleOption {
	return ScheduleOption{"Cooldown", func(op string, c *curveSettings) { c.cooldown = atLeast(op, "Cooldown", steps, 0) }}
}

// Maximize makes a Plateau take a higher metric, such as an accuracy, for a better one.
func Maximize() ScheduleOption {
	return ScheduleOption{"Maximize", func(_ string, c *curveSettings) { c.maximize = true }}
}
