// Package pickle parses Python's binary pickles (protocols 1 to 5) into an inert tree. It imports
// and calls nothing: where Python would call a function, the tree records the call.
package pickle

// Value is a node of the tree. Pointers may be shared, and may form cycles.
type Value interface{ isValue() }

// The leaves.
type (
	// None is Python's None.
	None struct{}
	// Bool is True or False.
	Bool bool
	// Int is an integer that fits 64 bits.
	Int int64
	// Float is a float.
	Float float64
	// String is a str.
	String string
	// Bytes is a bytes or a bytearray. Before protocol 3 they are calls instead.
	Bytes string
	// Long is a larger integer, in little-endian two's complement.
	Long string
	// Global names a class or a function, as "module.name".
	Global string
)

// Persistent refers to something stored outside the pickle.
type Persistent struct{ ID Value }

// Object is any value with parts. A tuple, list, set or dict has no Class.
type Object struct {
	Class   Value   // what Python would have called
	Args    Value   // and with what
	New     bool    // it would have called only the class's __new__
	State   Value   // what it would have passed to __setstate__
	Items   []Value // of a tuple, list or set
	Entries []Entry // of a dict
}

// Entry is a key of a dict with its value.
type Entry struct{ Key, Value Value }

func (None) isValue()        {}
func (Bool) isValue()        {}
func (Int) isValue()         {}
func (Float) isValue()       {}
func (String) isValue()      {}
func (Bytes) isValue()       {}
func (Long) isValue()        {}
func (Global) isValue()      {}
func (*Persistent) isValue() {}
func (*Object) isValue()     {}

// Items returns the items of a tuple or list, and nil for anything else.
func Items(v Value) []Value {
	if o, ok := v.(*Object); ok {
		return o.Items
	}
	return nil
}
