package engine

import (
	"errors"
	"fmt"
	"math"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// Checked returns v marked so that any operation which depends on it, forward or backward, refuses
// to make a NaN or an infinity that its inputs did not have.
func (v *Value) Checked() *Value {
	v.Raw()
	return v.rebuilt(func(layer *Value) { layer.checked = true })
}

// Unchecked returns the constant v without that mark.
func (v *Value) Unchecked() *Value { return &Value{raw: v.Raw(), arena: v.arena} }

type severity uint8

const (
	finite severity = iota
	infinite
	undefined
)

func (s severity) Error() string {
	return [...]string{infinite: "made an infinity", undefined: "made a NaN"}[s]
}

// severityOf returns the worst kind of element in t, and the row-major position of the first.
func severityOf(t *raw.Tensor) (worst severity, at int) {
	if !t.DType().IsFloat() {
		return finite, 0
	}
	for i, v := range raw.Read[float64](kernel.OnHost(t)) {
		if math.IsNaN(v) {
			return undefined, i
		}
		if math.IsInf(v, 0) && worst == finite {
			worst, at = infinite, i
		}
	}
	return worst, at
}

func worstOf(in []*Value) (worst severity) {
	for _, v := range in {
		if v != nil {
			s, _ := severityOf(v.raw)
			worst = max(worst, s)
		}
	}
	return worst
}

func (f Frame) report(result *raw.Tensor) {
	if s, at := severityOf(result); s > f.worst {
		panic(fault.With(fault.New(f.Op, "%w at element %d", s, at), result.Shape()))
	}
}

// blameBackward, when deferred, lays an anomaly in a node's derivative at the line that applied it.
func (n *Node) blameBackward() {
	r := recover()
	if r == nil {
		return
	}
	var s severity
	if e, ok := r.(*fault.Error); ok && errors.As(e, &s) {
		r = &fault.Error{Op: n.name(), Shapes: e.Shapes, Cause: fmt.Errorf("in the backward pass, %w", e.Cause), File: n.site.File, Line: n.site.Line}
	}
	panic(r)
}
