package trace

import (
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
)

// mostEntries bounds the sets of shapes that one function keeps traces for.
const mostEntries = 64

// CheckEveryCall makes every call record again and compare, in place of replaying.
var CheckEveryCall atomic.Bool

// Cache holds a function's traces by the shapes of its arguments. N is what the caller notes beside
// each. The zero Cache is ready, and safe for concurrent use.
type Cache[N any] struct {
	mu      sync.Mutex
	entries []*Entry[N] // the latest to be used first
}

// Entry is the first recording for one set of shapes.
type Entry[N any] struct {
	Note N

	arguments []Signature
	trace     *Trace // nil if the function cannot be replayed
	program   func() *Program
	calls     atomic.Int64
	differed  atomic.Bool
}

// Signature is all that a trace assumes of an input.
type Signature struct {
	place *raw.Place
	dtype raw.DType
	shape []int
}

// SignatureOf returns a value's signature.
func SignatureOf(v *engine.Value) Signature {
	return Signature{v.Place(), v.DType(), slices.Clone(v.Shape())}
}

// Fits reports whether v has the signature.
func (s Signature) Fits(v *engine.Value) bool {
	t := v.Raw()
	return s.place == t.Place() && s.dtype == t.DType() && slices.Equal(s.shape, t.Shape())
}

func (e *Entry[N]) fits(arguments []*engine.Value) bool {
	return slices.EqualFunc(e.arguments, arguments, Signature.Fits)
}

// Find returns the entry for some arguments, or nil.
func (c *Cache[N]) Find(arguments []*engine.Value) *Entry[N] {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, e := range c.entries {
		if !e.fits(arguments) {
			continue
		}
		if i > 0 {
			copy(c.entries[1:], c.entries[:i])
			c.entries[0] = e
		}
		return e
	}
	return nil
}

// NewEntry returns the entry of a first recording.
func NewEntry[N any](arguments []*engine.Value, t *Trace, note N) *Entry[N] {
	e := &Entry[N]{Note: note, trace: t, program: sync.OnceValue(func() *Program { return Plan(t) })}
	for _, v := range arguments {
		e.arguments = append(e.arguments, SignatureOf(v))
	}
	if t != nil && !t.inputsShareAPlace() {
		e.trace = nil
	}
	e.calls.Store(1)
	return e
}

// Add enters the first recording for some arguments, in the place of any other for the same shapes.
func (c *Cache[N]) Add(arguments []*engine.Value, e *Entry[N]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries = slices.DeleteFunc(c.entries, func(other *Entry[N]) bool { return other.fits(arguments) })
	c.entries = slices.Insert(c.entries[:min(len(c.entries), mostEntries-1)], 0, e)
}

func (t *Trace) inputsShareAPlace() bool {
	return len(t.inputs) > 0 && !slices.ContainsFunc(t.inputs, func(i int) bool { return t.buffers[i].place != t.buffers[t.inputs[0]].place })
}

// Replayable reports whether the function can be replayed at all. If not, it is simply called.
func (e *Entry[N]) Replayable() bool { return e.trace != nil }

// Program returns the program of an entry that is Replayable.
func (e *Entry[N]) Program() *Program { return e.program() }

// Next counts a call, and returns the program for it. It returns nil if the call should record
// again and Confirm: calls 2, 32, 1024 and so on, and all after one that differed.
func (e *Entry[N]) Next() *Program {
	call := uint64(e.calls.Add(1))
	isPowerOf32 := call&(call-1) == 0 && bits.TrailingZeros64(call)%5 == 0
	if call == 2 || isPowerOf32 || e.differed.Load() || CheckEveryCall.Load() {
		return nil
	}
	return e.program()
}

// Confirm panics unless a later recording is the same program as the first.
func (e *Entry[N]) Confirm(again *Trace) {
	if again == nil {
		e.Reject(Changed("a tensor that the function captured has changed"))
	}
	if err := again.differenceFrom(e.trace); err != nil {
		e.Reject(err)
	}
}

// Reject panics with an error from Changed, and sees to it that the trace is never replayed again.
func (e *Entry[N]) Reject(err *fault.Error) {
	e.differed.Store(true)
	panic(err)
}
