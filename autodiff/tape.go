// Package autodiff differentiates Go functions of tensors, exactly and to any order.
//
// [Grad], [VJP] and [ValueAndGrad] use reverse mode and [JVP] uses forward mode. They nest in any
// order, also inside a training step, with no flag to set: each call differentiates with respect to
// its own arguments only. A [Tape] does the same for code that is not shaped as a function.
package autodiff

import (
	"log/slog"
	"sync"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/tensor"
)

func unwrap(t *tensor.Tensor) *engine.Value { return (*engine.Value)(t) }

func wrap(v *engine.Value) *tensor.Tensor { return (*tensor.Tensor)(v) }

func unwrapAll(ts []*tensor.Tensor) []*engine.Value { return engine.Convert[engine.Value](ts) }

func wrapAll(vs []*engine.Value) []*tensor.Tensor { return engine.Convert[tensor.Tensor](vs) }

// Tape records the operations on the tensors that it watches. It is safe for concurrent use.
//
// For higher derivatives, nest tapes: create the outer one first, and watch with both. A tape holds
// what it recorded for as long as any of its tensors is reachable, so use a new one for each step of
// a loop, and Detach what is carried over.
type Tape struct{ tape *engine.Tape }

// NewTape returns an empty tape.
func NewTape() *Tape { return &Tape{engine.NewTape()} }

func (t *Tape) level(op string) *engine.Tape {
	if t == nil || t.tape == nil {
		panic(fault.New(op, "the tape was not made by NewTape"))
	}
	return t.tape
}

// Watch returns x as an input of the tape. Compute with the result: x itself stays a constant.
func (t *Tape) Watch(x *tensor.Tensor) *tensor.Tensor {
	return wrap(t.level("Watch").Watch("Watch", unwrap(x)))
}

// Gradient returns the gradient of y, which has one element, with respect to each of xs: tensors
// that Watch returned, or any computed from them. It is zero where y does not depend on one.
// Gradient may be called any number of times.
//
// Its results are constants to this tape. So it is an error if y comes from them alone, and gets a
// warning through log/slog if y comes from them in part: nest two tapes, or Detach them.
func (t *Tape) Gradient(y *tensor.Tensor, xs ...*tensor.Tensor) []*tensor.Tensor {
	const op = "Gradient"
	tape := t.level(op)
	for i, x := range unwrapAll(xs) {
		if !tape.Tracks(x) {
			panic(engine.Refuse(op, []*engine.Value{x}, "the tape does not track tensor %d; pass what Watch returned", i))
		}
	}
	seed := engine.Unit(op, unwrap(y))
	if tape.LosesOwnGradient(unwrap(y), unwrapAll(xs)) {
		reportOwnGradient(op, tape, unwrap(y))
	}
	gradients := pullBack(tape, unwrap(y), seed, unwrapAll(xs))
	for i, g := range gradients {
		gradients[i] = tape.AsOwnGradient(g)
	}
	return wrapAll(gradients)
}

// warnedSites holds the lines that have had a warning. A loop makes a new tape each time round.
var warnedSites sync.Map

func reportOwnGradient(op string, tape *engine.Tape, y *engine.Value) {
	const cause = "the result was computed from a gradient of the same tape, which is a constant to it; " +
		"for a higher derivative use nested tapes, and otherwise Detach the gradient"
	if !tape.Tracks(y) {
		panic(engine.Refuse(op, []*engine.Value{y}, cause))
	}
	site := fault.Caller()
	if _, warned := warnedSites.LoadOrStore(site, true); !warned {
		slog.Warn(op+": "+cause, "file", site.File, "line", site.Line)
	}
}

// pullBack returns the cotangents of xs, given y's, with zeros spelled out.
func pullBack(tape *engine.Tape, y, seed *engine.Value, xs []*engine.Value) []*engine.Value {
	gradients := tape.Backward([]*engine.Value{y}, []*engine.Value{seed}, xs)
	for i, x := range xs {
		gradients[i] = engine.OrZeros(gradients[i], x)
	}
	return gradients
}
