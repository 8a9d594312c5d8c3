package ops

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
)

// Compare returns, as Bool, whether a stands in a relation to b.
func Compare(op string, relation kernel.Relation, a, b value) value {
	dtype := ResultType(a, b)
	if !dtype.IsFloat() { // an integer of rank 0 must not wrap
		dtype = raw.Promote(a.DType(), b.DType())
	}
	return engine.ApplyConstant(compareOp{op, relation}, Cast(a.Constant(), dtype), Cast(b.Constant(), dtype))
}

type compareOp struct {
	name     string
	relation kernel.Relation
}

func (op compareOp) Name() string { return op.name }

func (op compareOp) Shape(out results, in []value) {
	out.NewLike(raw.Bool, BroadcastShape(op.Name(), make([]int, 0, 8), in...), in...)
}

func (op compareOp) Batch(s samples) []value { return batchBroadcast(op, s) }

func (op compareOp) Run(out, in tensors) { kernel.Call(kernel.Compare{Relation: op.relation}, out, in) }

// Comparand returns a Go number as a tensor to compare with x. It adopts a float dtype, and is exact
// beside integers.
func Comparand(x value, v float64) value {
	switch dtype := x.DType(); {
	case dtype.IsFloat() || raw.Holds(dtype, v):
		return engine.Filled(x, v)
	case raw.Holds(raw.Int64, v):
		return engine.FilledAs(x, raw.Int64, v)
	}
	return engine.FilledAs(x, raw.Float64, v)
}

// Where picks from a where the Bool condition holds, and from b elsewhere.
func Where(condition, a, b value) value {
	if condition.DType() != raw.Bool {
		panic(engine.Refuse("Where", []value{condition, a, b}, "the condition is %s, not bool", condition.DType()))
	}
	dtype := ResultType(a, b)
	return engine.Apply(whereOp{}, condition, Cast(a, dtype), Cast(b, dtype))
}

type whereOp struct{}

func (whereOp) Name() string { return "Where" }

func (op whereOp) Shape(out results, in []value) {
	out.NewLike(in[1].DType(), BroadcastShape(op.Name(), make([]int, 0, 8), in...), in...)
}

func (op whereOp) Batch(s samples) []value { return batchBroadcast(op, s) }

func (whereOp) Run(out, in tensors) { kernel.Call(kernel.Where{}, out, in) }

func (op whereOp) VJP(n node, i int, g value) value { return SumTo(op.JVP(n, i, g), n.In[i].Shape()) }

func (whereOp) JVP(n node, i int, t value) value {
	branches := [2]value{engine.Filled(t, 0, n.Out[0].Shape()...), t}
	return Where(n.In[0], branches[2-i], branches[i-1])
}
