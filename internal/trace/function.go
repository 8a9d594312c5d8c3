package trace

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/engine"
)

// Function is a function of tensors alone.
type Function = func(in []*engine.Value) []*engine.Value

// Compile returns f, replayed from traces. On values that a level follows it is f itself, so that
// the level sees each operation.
func Compile(f Function) Function {
	var cache Cache[struct{}]
	return func(in []*engine.Value) []*engine.Value {
		if !engine.Bare(in...) {
			return f(in)
		}
		entry := cache.Find(in)
		if entry == nil {
			t, out := Record(f, in, false)
			cache.Add(in, NewEntry(in, t, struct{}{}))
			return out
		}
		if !entry.Replayable() {
			return f(in)
		}
		if program := entry.Next(); program != nil {
			room := make([]*engine.Value, 0, len(program.trace.outputs))
			return program.Replay(room, append(make([]*engine.Value, 0, 8), in...), Call{})
		}
		t, out := Record(f, in, true)
		entry.Confirm(t)
		return out
	}
}

// Record runs f on Bare values, and returns its trace, which may be nil, and its results.
func Record(f Function, in []*engine.Value, sites bool) (*Trace, []*engine.Value) {
	r := NewRecorder(sites)
	defer r.Close()
	inputs := make([]*engine.Value, len(in))
	for i, v := range in {
		inputs[i] = r.Input(v, true)
	}
	out := slices.Clone(f(inputs))
	for i, y := range out {
		if y == nil {
			panic(fault.New("Compile", "result %d of the function is nil", i))
		}
		out[i] = r.Output(y)
	}
	return r.Trace(), out
}
