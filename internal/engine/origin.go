package engine

import (
	"cmp"
	"slices"
)

// Origin is the operation that made a value, as the reverse tape that is its youngest level recorded it.
type Origin struct {
	Op Operation // nil if there is no such record

	tape  *Tape
	in    []*Value
	slots []int32
}

// Origin returns how v came about, if it is the first result of an operation.
func (v *Value) Origin() Origin {
	if v = v.current(); v.tag == nil {
		return Origin{}
	}
	t, ok := v.tag.level.(*Tape)
	if !ok {
		return Origin{}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lists == nil {
		return Origin{}
	}
	i, found := slices.BinarySearchFunc(t.lists.records, v.slot, func(r record, slot int32) int { return cmp.Compare(r.first, slot) })
	if !found {
		return Origin{}
	}
	r := &t.lists.records[i]
	return Origin{r.op, t, r.In, r.inputs}
}

// In returns an operand as the operation was given it.
func (o Origin) In(i int) *Value {
	if o.slots[i] == untracked {
		return o.in[i]
	}
	layer := o.tape.wrap(o.in[i])
	layer.slot = o.slots[i]
	return layer
}

// GradientIsTracked reports whether a reverse tape tracks v, and an older tape will see its backward pass.
func (v *Value) GradientIsTracked() bool {
	for ; v.tag != nil; v = v.inner {
		if !v.tag.closed.Load() && v.tag.level.Differentiates() {
			_, reverse := v.tag.level.(*Tape)
			return reverse && Tracked(v.inner)
		}
	}
	return false
}
