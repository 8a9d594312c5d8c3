package engine

import "sync"

// Apply applies an operation that has one result.
func Apply(op Op, in ...*Value) *Value { return applyOne(op, in) }

// ApplyConstant applies a primitive that has one result and no derivative.
func ApplyConstant(op Primitive, in ...*Value) *Value { return applyOne(op, in) }

// ApplyMulti applies an operation, and appends its results to room, which may be nil.
func ApplyMulti(room []*Value, op MultiOp, in ...*Value) []*Value { return applyAll(room, op, in) }

// ApplyConstants is ApplyMulti for a primitive that has no derivative.
func ApplyConstants(room []*Value, op Primitive, in ...*Value) []*Value {
	return applyAll(room, op, in)
}

// ApplyForeign applies an operation that runs a user's code.
func ApplyForeign(op ForeignOp, in ...*Value) []*Value { return applyAll(nil, op, in) }

// On the path of every operation, this package asserts types from any. Go caches those assertions,
// while it may search a table each time for one from another interface.

func applyOne(op any, in []*Value) *Value {
	c := newCall(op.(Operation), in)
	c.PassOn()
	result := c.Out[0]
	c.end()
	return result
}

func applyAll(room []*Value, op any, in []*Value) []*Value {
	c := newCall(op.(Operation), in)
	c.PassOn()
	for _, y := range c.Out { //nolint:staticcheck // one append of them all calls the runtime
		room = append(room, y)
	}
	c.end()
	return room
}

// Call is one application of an operation, on its way down through the levels and back.
// Its slices serve another call afterwards, so a level copies what it keeps.
type Call struct {
	Op  Operation
	In  []*Value
	Out []*Value // an optional result that was left out is nil

	results Results
}

// PassOn hands the call to the youngest level among its inputs, or computes it if they have none.
// It sets Out, and may change In.
func (c *Call) PassOn() {
	var youngest *Tag
	for i, v := range c.In {
		v.Raw()
		if v.tag == nil {
			continue
		}
		v = v.current()
		c.In[i] = v
		if v.tag != nil && (youngest == nil || v.tag.age > youngest.age) {
			youngest = v.tag
		}
	}
	if youngest == nil {
		c.compute()
		return
	}
	youngest.level.Apply(c)
}

// calls spares each operation the allocation of its lists.
var calls = sync.Pool{New: func() any { return new(Call) }}

func newCall(op Operation, in []*Value) *Call {
	c := calls.Get().(*Call)
	c.Op = op
	for _, v := range in { //nolint:staticcheck // one append of them all calls the runtime
		c.In = append(c.In, v)
	}
	return c
}

func (c *Call) end() {
	c.Op, c.In, c.Out = nil, emptied(c.In), emptied(c.Out)
	calls.Put(c)
}

// emptied returns a list with no length and its old capacity, which keeps nothing alive.
func emptied[E any](list []*E) []*E {
	for i := 0; i < len(list); i++ { // in this form the loop does not become a call of the runtime
		list[i] = nil
	}
	return list[:0]
}
