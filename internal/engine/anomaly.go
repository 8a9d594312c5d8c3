package engine

import (
	"errors"
	"fmt"
	"math"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// Checked returns v marked so that any operation which depends on it, forward or backward, refuses
// to make a NaN or an infinity that its inputs did not have.
func (v *Value) Checked() *Value {
	v.Raw()
	return v.rebuilt(func(layer *Value) { layer.checked = true })
}

// Unchecked returns v without that mark or its derivatives.
func (v *Value) Unchecked() *Value {
	v = v.Constant()
	if !v.checked {
		return v
	}
	return v.rebuilt(func(layer *Value) { layer.checked = false })
}

// ErrHiddenSlope is the anomaly of a product 0 × ∞ that was taken to be 0, although nothing masked it.
var ErrHiddenSlope = errors.New("took 0 × ∞ for 0, which may be wrong: a vanishing slope hid an infinite slope")

type severity uint8

const (
	finite severity = iota
	infinite
	undefined
)

func (s severity) Error() string {
	return [...]string{infinite: "made an infinity", undefined: "made a NaN"}[s]
}

// severityOf returns the worst kind of element in v, and the row-major position of the first.
func severityOf(op string, v *Value) (worst severity, at int) {
	if !isFloat(v) {
		return finite, 0
	}
	var elements []float64
	v.Read(op, func(host *raw.Tensor) { elements = raw.Read[float64](host) })
	for i, x := range elements {
		if math.IsNaN(x) {
			return undefined, i
		}
		if math.IsInf(x, 0) && worst == finite {
			worst, at = infinite, i
		}
	}
	return worst, at
}

// reportAnomalies panics if a result is worse than all the inputs.
func reportAnomalies(op Operation, in, out []*Value) {
	given := finite
	for _, v := range in {
		s, _ := severityOf(op.Name(), v)
		given = max(given, s)
	}
	for _, v := range out {
		if s, at := severityOf(op.Name(), v); s > given {
			panic(fault.With(fault.New(op.Name(), "%w at element %d", s, at), v.Shape()))
		}
	}
}

// siteIfChecked returns the user's line if any of the values is checked, and otherwise nil.
func siteIfChecked(values []*Value) *fault.Site {
	for _, v := range values {
		if v.checked {
			site := fault.Caller()
			return &site
		}
	}
	return nil
}

// blameBackward, when deferred, lays an anomaly in a node's derivative at the line that applied it.
func (n *record) blameBackward() {
	r := recover()
	if r == nil {
		return
	}
	var s severity
	if e, ok := r.(*fault.Error); ok && (errors.As(e, &s) || errors.Is(e, ErrHiddenSlope)) {
		r = &fault.Error{Op: n.op.Name(), Shapes: e.Shapes, Cause: fmt.Errorf("in the backward pass, %w", e.Cause), File: n.site.File, Line: n.site.Line}
	}
	panic(r)
}
