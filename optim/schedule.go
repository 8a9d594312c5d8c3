package optim

import (
	"math"
	"slices"
	"sync"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/format/statedict"
	"github.com/adjoint-go/adjoint/tensor"
)

// adjustment changes the settings of one group.
type adjustment func(*settings)

// attachment ties a schedule to its optimizer, whose mutex guards adjust.
type attachment struct {
	optimizer *optimizer
	adjust    adjustment
}

func (a *attachment) attach(op string, opt Optimizer, adjust adjustment) {
	if opt == nil {
		panic(fault.New(op, "the optimizer is nil"))
	}
	a.optimizer = opt.shared()
	a.change(func(o *optimizer) { a.adjust, o.schedules = adjust, append(o.schedules, a) })
}

func (a *attachment) set(adjust adjustment) { a.change(func(*optimizer) { a.adjust = adjust }) }

func (a *attachment) change(f func(*optimizer)) {
	a.optimizer.mu.Lock()
	defer a.optimizer.mu.Unlock()
	f(a.optimizer)
	a.optimizer.reschedule()
}

// Remove undoes the schedule's effect on its optimizer for good, to make way for another.
func (a *attachment) Remove() {
	a.change(func(o *optimizer) {
		o.schedules = slices.DeleteFunc(o.schedules, func(other *attachment) bool { return other == a })
	})
}

// Schedule makes an optimizer's rate follow a curve. It takes effect when it is made, at step 0, and
// moves on with each call of Step, which may follow each batch or each epoch. Several schedules on
// one optimizer each scale what the earlier ones leave.
type Schedule struct {
	attachment
	curve func(step int) adjustment

	mu    sync.Mutex
	steps int
}

func newSchedule(op string, opt Optimizer, curve func(step int) adjustment) *Schedule {
	s := &Schedule{curve: curve}
	s.attach(op, opt, curve(0))
	return s
}

// NewSchedule multiplies the rate by factor(step), which must be finite and not negative, and
// depend on step alone. It is PyTorch's LambdaLR.
func NewSchedule(opt Optimizer, factor func(step int) float64) *Schedule {
	if factor == nil {
		panic(fault.New("NewSchedule", "the function is nil"))
	}
	return newSchedule("NewSchedule", opt, func(step int) adjustment {
		return scaled(within("Schedule", "the factor", factor(step), math.Inf(1)))
	})
}

func scaled(factor float64) adjustment { return func(s *settings) { s.rate *= factor } }

// Step moves one step along the curve.
func (s *Schedule) Step() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.moveTo(s.steps + 1)
}

func (s *Schedule) moveTo(step int) {
	s.set(s.curve(step))
	s.steps = step
}

// Steps returns how many steps the schedule has taken.
func (s *Schedule) Steps() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.steps
}

// StateName returns "schedule", the part of a checkpoint that holds the state.
func (s *Schedule) StateName() string { return "schedule" }

// State returns the position on the curve, as "step".
func (s *Schedule) State() map[string]*tensor.Tensor {
	return map[string]*tensor.Tensor{"step": tensor.Scalar(s.Steps())}
}

// LoadState moves to a saved position, and the optimizer's rate with it. On an error nothing changes.
func (s *Schedule) LoadState(state map[string]*tensor.Tensor) (err error) {
	defer fault.Recover(&err)
	r := statedict.NewReader(state)
	step := r.Count("step", maxCount)
	if err := r.Err(); err != nil {
		return fault.New("LoadState", "%w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.moveTo(step)
	return nil
}
