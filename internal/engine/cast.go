package engine

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// A sum of many half floats loses its later terms. So the cotangent of a half value may be float32:
// the backward pass adds in float32, and a rule may return it. It is rounded once, for the next rule.

// TypedRule is an operation whose VJP does not simply take cotangents in the dtypes of its results.
type TypedRule interface {
	// CotangentType returns the dtype that the VJP takes, given the one that a cotangent has.
	CotangentType(n *Node, offered raw.DType) raw.DType
}

// convertCotangents gives those of a node's results the dtypes that its rule takes.
func (b *backward) convertCotangents(r *record, results []slotState) {
	rule, typed := any(r.op).(TypedRule)
	for i := range results {
		g := results[i].cotangent
		if g == nil {
			continue
		}
		dtype := r.Out[i].raw.DType()
		if typed {
			dtype = rule.CotangentType(&r.Node, g.raw.DType())
		}
		if g.raw.DType() != dtype {
			b.set(&results[i], Cast(g, dtype))
		}
	}
}

// widened returns v as float32 if it is a half float. It may be nil.
func widened(v *Value) *Value {
	if v == nil || !raw.IsHalf(v.raw.DType()) {
		return v
	}
	return Cast(v, raw.Float32)
}

// Cast converts x's elements.
func Cast(x *Value, dtype raw.DType) *Value {
	if x.DType() == dtype {
		return x
	}
	return Apply(castOp(dtype), x)
}

type castOp raw.DType

func (castOp) Name() string                           { return "Cast" }
func (op castOp) Shape(out *Results, in []*Value)     { out.NewLike(raw.DType(op), in[0].Shape(), in...) }
func (castOp) Run(out, in []*raw.Tensor)              { kernel.Call(kernel.Copy{}, out, in) }
func (op castOp) JVP(_ *Node, _ int, t *Value) *Value { return Cast(t, raw.DType(op)) }
func (op castOp) Batch(s *Samples) []*Value           { return s.ApplyToWhole(op) }

func (castOp) CotangentType(_ *Node, offered raw.DType) raw.DType { return offered }

func (castOp) VJP(n *Node, _ int, g *Value) *Value {
	return Cast(g, max(n.In[0].DType(), raw.Float32))
}
