// Package trace records a function's operations once, improves the list, and replays it.
//
// The stages are record.go, simplify.go, packing.go, kept.go, fuse.go, plan.go and replay.go. A Cache holds one trace for
// each set of shapes, and records again now and then to see that the function has not changed.
package trace

import (
	"encoding/binary"
	"slices"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
)

// Trace is a flat list of operations on numbered buffers. Views are no steps: an operand says how
// it sees its buffer.
type Trace struct {
	buffers []buffer
	steps   []step
	inputs  []int // the buffer of each
	outputs []operand
	keeps   bool // some inputs are parameters
}

// buffer is the storage of an input, a constant, or a step's result.
type buffer struct {
	place     *raw.Place
	dtype     raw.DType
	size      int         // in elements
	constant  *raw.Tensor // if it is one; the buffer starts at its first element
	parameter uintptr     // if not 0, it identifies the parameter that an evaluation has as this input
}

func (b buffer) bytes() int { return b.size * b.dtype.Size() }

// operand is a view of a buffer.
type operand struct {
	buffer         int // or absent
	shape, strides []int
	offset         int
}

// absent stands for an optional result that was left out.
const absent = -1

func (o operand) equal(other operand) bool {
	return o.buffer == other.buffer && o.offset == other.offset && slices.Equal(o.shape, other.shape) && slices.Equal(o.strides, other.strides)
}

// appendTo appends bytes that tell the operand from any other.
func (o operand) appendTo(key []byte) []byte {
	return appendInts(appendInts(appendInts(key, o.buffer, o.offset, len(o.shape)), o.shape...), o.strides...)
}

func appendInts(key []byte, numbers ...int) []byte {
	for _, n := range numbers {
		key = binary.AppendVarint(key, int64(n))
	}
	return key
}

func (o operand) size() int {
	size, _ := raw.Count(o.shape)
	return size
}

// step is one operation. Each result fills a new buffer.
type step struct {
	op      engine.Operation
	in, out []operand
	key     int         // the number, from 1, of the random key that it uses, or 0
	stack   fault.Stack // for the user's line, if that was asked for
	dropped bool        // Recompute wants its results forgotten, so no later step may share them
}

// hasEffect reports whether the step must run even if nothing uses its results: a check, or a user's function.
func (s *step) hasEffect() bool {
	_, primitive := s.op.(engine.Primitive)
	return !primitive || len(s.out) == 0
}

// uses counts, for each buffer, the steps' operands and the outputs that read it.
func (t *Trace) uses() []int {
	counts := make([]int, len(t.buffers))
	for _, s := range t.steps {
		for _, o := range s.in {
			counts[o.buffer]++
		}
	}
	for _, o := range t.outputs {
		counts[o.buffer]++
	}
	return counts
}

// isOutput marks the buffers of the outputs.
func (t *Trace) isOutput() []bool {
	marks := make([]bool, len(t.buffers))
	for _, o := range t.outputs {
		marks[o.buffer] = true
	}
	return marks
}
