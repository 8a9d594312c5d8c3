package engine

import "sync/atomic"

// Level is one transformation of a program, such as differentiating it.
type Level interface {
	// Apply sets c.Out. Some of c.In have this level's layer outermost, and none has a younger one.
	Apply(c *Call)
	// Differentiates reports whether the level carries derivatives.
	Differentiates() bool
	// Hides returns why Go code may not read the elements of the level's values, or nil if it may.
	Hides() *Hidden
}

// Hidden is the cause of the error when Go code reads a value that a level hides. Its text names the remedy.
type Hidden struct{ Reason string }

func (h *Hidden) Error() string { return h.Reason }

// hidden returns why v's elements may not be read, or nil.
func (v *Value) hidden() *Hidden {
	for ; v.tag != nil; v = v.inner {
		if why := v.tag.level.Hides(); why != nil && !v.tag.closed.Load() {
			return why
		}
	}
	return nil
}

// WhyHidden returns why v's elements may not be read, or nil.
func (v *Value) WhyHidden() *Hidden {
	v.Raw()
	return v.hidden()
}

// Readable reports whether Go code may read the elements of all the values. Nil values are skipped.
func Readable(values ...*Value) bool {
	for _, v := range values {
		if v != nil && v.hidden() != nil {
			return false
		}
	}
	return true
}

// clock orders levels and arenas by age.
var clock atomic.Uint64

// Tag is what a layer knows of its level. Each level holds one.
type Tag struct {
	level  Level
	age    uint64 // greater is younger
	closed atomic.Bool

	parameterCut, gradientCut atomic.Int32 // see Cut
}

// Open makes the level the youngest.
func (t *Tag) Open(level Level) { t.level, t.age = level, clock.Add(1) }

// Close ends the level: its layers count for nothing from now on.
func (t *Tag) Close() { t.closed.Store(true) }

// wrap returns v inside a new layer of the level.
func (t *Tag) wrap(v *Value) *Value { return t.wrapIn(new(Value), v) }

// wrapIn is wrap in memory that the caller provides.
func (t *Tag) wrapIn(layer, v *Value) *Value {
	layer.raw, layer.arena, layer.tag, layer.inner, layer.checked = v.raw, v.arena, t, v, v.checked
	return layer
}

// find returns the level's layer of v, or nil if it has none.
func (t *Tag) find(v *Value) *Value {
	v.Raw()
	for ; v.tag != nil && v.tag.age >= t.age; v = v.inner {
		if v.tag == t {
			return v
		}
		t.mustNotSkipBatch(v)
	}
	return nil
}

// Tracks reports whether v depends on an input of the level.
func (t *Tag) Tracks(v *Value) bool { return t.find(v) != nil }

// Unwrap returns v as only older levels see it.
func (t *Tag) Unwrap(v *Value) *Value {
	v.Raw()
	for v.tag != nil && v.tag.age >= t.age {
		t.mustNotSkipBatch(v)
		v = v.inner
	}
	return v
}

// admit checks that x can become an input of a tape.
func (t *Tag) admit(op string, x *Value) *Value {
	if !x.DType().IsFloat() {
		panic(Refuse(op, []*Value{x}, "only floats have derivatives, and the tensor is %s; Cast it first", x.DType()))
	}
	x = x.current()
	if x.tag != nil && x.tag.age > t.age {
		t.mustNotSkipBatch(x)
		panic(Refuse(op, []*Value{x}, "a younger tape tracks the tensor; create the outer tape first, or Detach"))
	}
	if x.tag == t {
		return x
	}
	return t.asNewInput(x)
}

// current drops the outer layers of levels that have closed.
func (v *Value) current() *Value {
	for v.tag != nil && v.tag.closed.Load() {
		v = v.inner
	}
	return v
}

// Constant returns v without its derivatives. Inside a pass it lives as long as v does.
func (v *Value) Constant() *Value {
	v.Raw()
	if v.tag == nil {
		return v
	}
	inner := v.inner.Constant()
	if v.tag.level.Differentiates() || v.tag.closed.Load() {
		return inner
	}
	if inner == v.inner {
		return v
	}
	layer := *v
	layer.inner = inner
	return &layer
}

// Tracked reports whether an open tape tracks any of the values. Nil values are skipped.
func Tracked(values ...*Value) bool {
	for _, v := range values {
		for ; v != nil && v.tag != nil; v = v.inner {
			if !v.tag.closed.Load() && v.tag.level.Differentiates() {
				return true
			}
		}
	}
	return false
}

// Plain reports whether the values need no more than a kernel gives: no derivative, no batching and
// no check. A tracer does not count: it notes the kernel. Nil values are skipped.
func Plain(values ...*Value) bool {
	tape, ok := soleTape(values)
	return ok && tape == nil
}

// FirstOrder is Plain, but allows one reverse tape.
func FirstOrder(values ...*Value) bool {
	_, ok := soleTape(values)
	return ok
}

func soleTape(values []*Value) (sole *Tape, ok bool) {
	for _, v := range values {
		if v != nil && v.checked {
			return nil, false
		}
		for ; v != nil && v.tag != nil; v = v.inner {
			if _, tracing := v.tag.level.(*Tracer); tracing || v.tag.closed.Load() {
				continue
			}
			tape, reverse := v.tag.level.(*Tape)
			if !reverse || sole != nil && tape != sole {
				return nil, false
			}
			sole = tape
		}
	}
	return sole, true
}

// rebuilt returns a copy of v with a change made to every layer.
func (v *Value) rebuilt(change func(*Value)) *Value {
	layer := *v
	change(&layer)
	if layer.inner != nil {
		layer.inner = layer.inner.rebuilt(change)
	}
	return &layer
}
