package engine

import (
	"slices"
	"sync/atomic"

	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// Batch is the level that runs a program on many samples at once. Each of its layers has the layout
// of one sample, around a value that holds all the samples along dim 0.
type Batch struct {
	tag     Tag // never closed: without its layer, a sample would pass for the whole batch
	size    int
	stacker Stacker
	ended   atomic.Bool
}

// Stacker moves between samples and batches, by operations that older levels see.
type Stacker interface {
	// Repeat returns n times the same sample.
	Repeat(sample *Value, n int) *Value
	// Stack joins one or more samples.
	Stack(samples []*Value) *Value
	// Unstack is the inverse of Stack.
	Unstack(batch *Value) []*Value
}

// BatchingOp is an operation with a batching rule. Any other is applied to each sample in turn.
type BatchingOp interface {
	// Batch returns the results of all the samples, along dim 0. There is at least one sample.
	Batch(s *Samples) []*Value
}

// Samples is one application of an operation to a batch, as a batching rule sees it.
type Samples struct {
	// In are the operands without the batch's layer. Those that are Batched have the samples along dim 0.
	In      []*Value
	Batched []bool
	// Out are the results of a primitive for one sample. They have shapes, but no elements.
	Out  []*Value
	Size int

	batch *Batch
}

// Whole returns an operand with the samples along dim 0, even if they all share it.
func (s *Samples) Whole(i int) *Value {
	if s.Batched[i] {
		return s.In[i]
	}
	return s.batch.stacker.Repeat(s.In[i], s.Size)
}

// ApplyToWhole applies a primitive to every operand's Whole. It is the rule of one that treats
// leading dims alike, once its own dims have been moved up by one.
func (s *Samples) ApplyToWhole(op Primitive) []*Value {
	in := make([]*Value, len(s.In))
	for i := range in {
		in[i] = s.Whole(i)
	}
	return applyAll(nil, op, in)
}

// NewBatch opens a batch of some samples.
func NewBatch(size int, stacker Stacker) *Batch {
	b := &Batch{size: size, stacker: stacker}
	b.tag.Open(b)
	return b
}

// End makes any further use of the batch's samples an error.
func (b *Batch) End() { b.ended.Store(true) }

var (
	insideBatch  = &Hidden{"inside Vmap the tensor stands for every sample, so it has no elements of its own; return it from the function, or choose with tensor.Where"}
	outsideBatch = &Hidden{"the tensor is a sample of a Vmap that has ended; return it from the function instead of storing it"}
)

// Differentiates implements Level.
func (*Batch) Differentiates() bool { return false }

// Hides implements Level.
func (b *Batch) Hides() *Hidden {
	if b.ended.Load() {
		return outsideBatch
	}
	return insideBatch
}

// Enter returns the sample that stands for each slice of v along dim 0.
func (b *Batch) Enter(v *Value) *Value {
	whole := v.Raw()
	room := new(struct {
		layer  Value
		header raw.ViewHeader
	})
	layer := b.tag.wrapIn(&room.layer, v.current())
	layer.raw = room.header.View(whole, whole.Shape()[1:], whole.Strides()[1:], 0)
	return layer
}

// Leave returns v as only older levels see it, and whether that holds the samples along dim 0.
// Otherwise they all share it.
func (b *Batch) Leave(v *Value) (inner *Value, batched bool) {
	if layer := b.tag.find(v); layer != nil {
		return layer.inner, true
	}
	return b.tag.Unwrap(v), false
}

// Batched reports whether v, which may be nil, differs between the samples of some batch.
func (v *Value) Batched() bool {
	for ; v != nil && v.tag != nil; v = v.inner {
		if _, ok := v.tag.level.(*Batch); ok {
			return true
		}
	}
	return false
}

// mustNotSkipBatch refuses to let a level look beneath the layer of a younger batch, where shapes differ.
func (t *Tag) mustNotSkipBatch(layer *Value) {
	if layer.tag == t {
		return
	}
	switch b, ok := layer.tag.level.(*Batch); {
	case !ok:
	case b.ended.Load():
		panic(Refuse("Vmap", []*Value{layer}, "%w", outsideBatch))
	default:
		panic(Refuse("Vmap", []*Value{layer}, "a tape from outside cannot differentiate one sample; create the tape inside the function"))
	}
}

// Apply implements Level.
func (b *Batch) Apply(c *Call) {
	if b.ended.Load() {
		panic(Refuse(c.Op.Name(), c.In, "%w", outsideBatch))
	}
	s := &Samples{In: slices.Clone(c.In), Batched: make([]bool, len(c.In)), Size: b.size, batch: b}
	for i, v := range c.In {
		if v.tag == &b.tag {
			s.In[i], s.Batched[i] = v.inner, true
		}
	}
	if op, ok := any(c.Op).(Primitive); ok { // this also refuses wrong operands in the shapes that the user knows
		declared := Results{op: op, Place: sharedPlace(op, c.In)}
		op.Shape(&declared, c.In)
		s.Out = declared.values
	}
	c.Out = c.Out[:0]
	for _, y := range s.apply(c.Op) {
		if y != nil {
			y = b.Enter(y)
		}
		c.Out = append(c.Out, y)
	}
}

func (s *Samples) apply(op Operation) []*Value {
	if s.Size == 0 {
		return s.none(op)
	}
	if rule, ok := any(op).(BatchingOp); ok {
		return rule.Batch(s)
	}
	return s.Loop(op.Name(), func(in []*Value) []*Value { return applyAll(nil, op, in) })
}

// Loop calls apply with the operands of each sample in turn, and stacks the results.
func (s *Samples) Loop(op string, apply func(in []*Value) []*Value) []*Value {
	operands := make([][]*Value, len(s.In))
	for i, v := range s.In {
		if s.Batched[i] {
			operands[i] = s.batch.stacker.Unstack(v)
		}
	}
	in, results := slices.Clone(s.In), make([][]*Value, s.Size)
	for k := range results {
		for i, samples := range operands {
			if samples != nil {
				in[i] = samples[k]
			}
		}
		results[k] = apply(slices.Clone(in))
		if slices.ContainsFunc(results[k], s.batch.encloses) {
			panic(Refuse(op, results[k], "the function used a tensor of the Vmap from its closure; pass it as an input"))
		}
		if !slices.EqualFunc(results[0], results[k], alike) {
			panic(Refuse(op, slices.Concat(results[0], results[k]), "the results for samples 0 and %d differ in shape or dtype, so Vmap cannot stack them", k))
		}
	}
	stacked, samples := results[0], make([]*Value, s.Size)
	for i, first := range stacked {
		if first == nil {
			continue
		}
		for k := range samples {
			samples[k] = results[k][i]
		}
		stacked[i] = s.batch.stacker.Stack(samples)
	}
	return stacked
}

// encloses reports whether v, which may be nil, has a layer of this level or a younger one.
func (b *Batch) encloses(v *Value) bool {
	if v == nil {
		return false
	}
	tag := v.current().tag
	return tag != nil && tag.age >= b.tag.age
}

func alike(a, b *Value) bool {
	return a == b || a != nil && b != nil && a.DType() == b.DType() && slices.Equal(a.Shape(), b.Shape())
}

// none returns the results for a batch without samples. A ForeignOp tells their shapes only by
// running, so it is given one sample of zeros.
func (s *Samples) none(op Operation) []*Value {
	out := s.Out
	if _, foreign := op.(ForeignOp); foreign {
		in := make([]*Value, len(s.In))
		for i, v := range s.In {
			if in[i] = v.Constant(); s.Batched[i] {
				in[i] = Filled(v, 0, v.Shape()[1:]...)
			}
		}
		out = applyAll(nil, op, in)
	}
	for i, y := range out {
		if y != nil {
			out[i] = Filled(y, 0, slices.Concat([]int{0}, y.Shape())...)
		}
	}
	return out
}
