package engine

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// Accumulate adds two derivatives of one shape and dtype. Nil stands for zero.
func Accumulate(a, b *Value) *Value {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	return Apply(accumulate{}, a, b)
}

type accumulate struct{}

func (accumulate) Name() string                        { return "Add" }
func (accumulate) VJP(_ *Node, _ int, g *Value) *Value { return g }
func (accumulate) JVP(_ *Node, _ int, t *Value) *Value { return t }

func (accumulate) Shape(out *Results, in []*Value) { out.NewLike(in[0].DType(), in[0].Shape(), in...) }
func (accumulate) Run(out, in []*raw.Tensor)       { kernel.Call(kernel.Map{Func: scalar.Add}, out, in) }

func (op accumulate) Batch(s *Samples) []*Value { return s.ApplyToWhole(op) }

// PartialOp is an Op that picks elements of its first input. A loop over the parts of a tensor
// would cost quadratic time if each made a cotangent of the whole.
type PartialOp interface {
	Op
	// AddVJP adds the input's cotangent to sum, given the result's.
	AddVJP(n *Node, g, sum *raw.Tensor)
}

// canAddInPlace is false if a level or a check must see the sum.
func (b *backward) canAddInPlace(r *record, slot int32, g *Value) bool {
	sum := b.slots[slot].cotangent
	if sum == nil {
		return false
	}
	_, partial := any(r.op).(PartialOp)
	return partial && Bare(g, sum) && Readable(r.In[1:]...)
}

func (b *backward) addInPlace(r *record, slot int32, g *Value) {
	s := &b.slots[slot]
	if !s.private {
		b.set(s, ApplyConstant(privateCopy{}, widened(s.cotangent.InArenaOf(g))))
		s.private = true
	}
	r.op.(PartialOp).AddVJP(&r.Node, widened(g).Live(r.op.Name()), s.cotangent.raw)
}

type privateCopy struct{}

func (privateCopy) Name() string                    { return "Clone" }
func (privateCopy) Shape(out *Results, in []*Value) { out.New(in[0].DType(), in[0].Shape()...) }
func (privateCopy) Run(out, in []*raw.Tensor)       { kernel.Call(kernel.Copy{}, out, in) }
