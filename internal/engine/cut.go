package engine

import "sync/atomic"

// Cut stands for a place where a level's derivatives were dropped without a Detach. A value that is
// computed from there on carries the cut, so the level can tell a derivative that it has lost from one
// that is zero. Of several cuts a value carries the latest. Zero is none.
//
// The cut is kept in the slot of the innermost layer, which no tape uses.
type Cut int32

var lastCut atomic.Int32

// cutIn returns the cut that a level keeps in a field, and makes it if need be.
func cutIn(field *atomic.Int32) Cut {
	if field.Load() == 0 {
		field.CompareAndSwap(0, lastCut.Add(1))
	}
	return Cut(field.Load())
}

func (v *Value) cut() Cut {
	for v.tag != nil {
		v = v.inner
	}
	return Cut(v.slot)
}

// Behind returns v with the given cut in place of its own.
func (v *Value) Behind(cut Cut) *Value {
	if v.cut() == cut {
		return v
	}
	return v.rebuilt(func(layer *Value) {
		if layer.tag == nil {
			layer.slot = int32(cut)
		}
	})
}

func (v *Value) isBehind(field *atomic.Int32) bool {
	cut := Cut(field.Load())
	return cut != 0 && v.cut() == cut
}

// ParameterCut returns the cut that copying v into a parameter makes. A pass's own tape does not
// count, since a layer may initialise itself from its data.
func (v *Value) ParameterCut() (cut Cut) {
	for ; v.tag != nil; v = v.inner {
		tape, reverse := v.tag.level.(*Tape)
		if v.tag.closed.Load() || !v.tag.level.Differentiates() || reverse && tape.arena != nil {
			continue
		}
		if cut == 0 {
			cut = cutIn(&v.tag.parameterCut)
		}
		v.tag.parameterCut.CompareAndSwap(0, int32(cut))
	}
	return cut
}

// RequireUncut refuses to differentiate a y that depends on the level's inputs through a parameter.
// That loses nothing if all of xs, which may be left out, come after the parameter.
func (t *Tag) RequireUncut(y *Value, xs ...*Value) {
	if y.isBehind(&t.parameterCut) && !allBehind(xs, &t.parameterCut) {
		panic(Refuse("Parameter", []*Value{y}, "NewParameter or Set was given a tensor that is being differentiated, and no derivative passes through a parameter; "+
			"compute with the tensor itself, or Detach it first"))
	}
}

func allBehind(xs []*Value, field *atomic.Int32) bool {
	for _, x := range xs {
		if !x.isBehind(field) {
			return false
		}
	}
	return len(xs) > 0
}

// AsOwnGradient returns a result of Backward with a cut, since the tape has not recorded how it came about.
func (t *Tape) AsOwnGradient(g *Value) *Value { return g.Behind(cutIn(&t.gradientCut)) }

// LosesOwnGradient reports whether y may depend on one of xs through a result of AsOwnGradient.
func (t *Tape) LosesOwnGradient(y *Value, xs []*Value) bool {
	return len(xs) > 0 && y.isBehind(&t.gradientCut) && !allBehind(xs, &t.gradientCut)
}

// asNewInput returns x without a cut of this level: what came before an input does not matter.
func (t *Tag) asNewInput(x *Value) *Value {
	if x.isBehind(&t.parameterCut) || x.isBehind(&t.gradientCut) {
		return x.Behind(0)
	}
	return x
}
