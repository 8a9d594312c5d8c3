package train

import (
	"log/slog"
	"slices"
	"sync/atomic"

	"github.com/adjoint-go/adjoint/internal/engine"
)

// Slip is a reason why a variable is not trained. Each is legal, so it gets a warning and no error.
type Slip uint32

// The slips, as bits of a set.
const (
	Unexported Slip = 1 << iota
	unreached
	readAsConstant
	allFrozen
	builtInPass
)

// FirstSlip records a slip, and reports whether it is new for the variable.
func (v *Variable) FirstSlip(s Slip) bool { return Slip(v.slips.Or(uint32(s)))&s == 0 }

func firstSlipOfAny(variables []*Variable, s Slip) (first bool) {
	for _, v := range variables {
		first = v.FirstSlip(s) || first
	}
	return first
}

// events counts the calls of Constant and NewParameter, and so tells which fell within a pass.
var events atomic.Uint64

// NewParameter is NewVariable for one that is meant to be trained.
func NewParameter(op string, value *engine.Value) *Variable {
	v := &Variable{made: events.Add(1)}
	v.Replace(Copy(op, value, value.DType(), value.Place()), value.ParameterCut())
	return v
}

// Constant is Snapshot for a user, who may have meant Use.
func (v *Variable) Constant() *engine.Value {
	held := v.acquire()
	v.lastRead.Store(events.Add(1))
	return v.decoded(engine.Changeable(held.tensor).Behind(held.cut))
}

// Audit watches one computation of gradients for signs that it trains less than was meant.
type Audit struct{ eventsBefore uint64 }

// BeginAudit is called before the loss runs.
func BeginAudit() Audit { return Audit{events.Load()} }

// Finish warns of each slip that is new. There is a gradient, or nil, for each variable.
func (a Audit) Finish(op string, variables []*Variable, gradients []*engine.Value) {
	if !slices.Contains(gradients, nil) {
		return
	}
	var missed, read []*Variable
	reached := false
	for i, v := range variables {
		switch {
		case gradients[i] != nil:
			reached = true
		case v.Frozen():
		case v.lastRead.Load() > a.eventsBefore:
			read = append(read, v)
		case !reached:
			missed = append(missed, v)
		}
	}
	switch {
	case len(read) > 0:
		if firstSlipOfAny(read, readAsConstant) {
			slog.Warn(op+": no gradient reaches a parameter that the loss read with Value, so it is not trained; read it with Pass.Use, or Freeze it",
				"parameter", read[0].Name())
		}
	case !reached:
		if firstSlipOfAny(missed, unreached) {
			slog.Warn(op + ": no gradient reaches any parameter, so nothing is trained; either the optimizer or the list has another model's parameters, " +
				"or the loss comes from Predict, Evaluate, Value, Detach, rounding, ArgMax or Go numbers, which have no gradient, and not from Forward and Pass.Use")
		}
	}
}

// checkOthers warns if a pass used a parameter that it made itself, beside those that it trains.
func (a Audit) checkOthers(op string, trained, others []*Variable) {
	isNew := slices.ContainsFunc(others, func(v *Variable) bool { return v.made > a.eventsBefore && !v.Frozen() })
	if isNew && firstSlipOfAny(trained, builtInPass) {
		slog.Warn(op + ": the loss uses a layer or a parameter that was made during the pass, so it is not trained; make it once, with the model")
	}
}

// WarnIfAllFrozen warns, once, that a step has nothing to train.
func WarnIfAllFrozen(op string, variables []*Variable) {
	trainable := slices.ContainsFunc(variables, func(v *Variable) bool { return !v.Frozen() })
	if !trainable && firstSlipOfAny(variables, allFrozen) {
		slog.Warn(op + ": all the parameters are frozen, so nothing is trained; see nn.Unfreeze")
	}
}
