package ops

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
)

// IntegerMatMul returns (a − aZero)·(b − bZero) as Int32, exactly unless a sum leaves that range.
// The factors are Int8 or Uint8, and broadcast as in MatMul. A zero point is nil, or integers: one for
// all, or one for each row of a as [m] or [..., m, 1], or for each column of b as [n] or [..., 1, n].
func IntegerMatMul(a, b, aZero, bZero value) value {
	const op = "IntegerMatMul"
	isBytes := func(x value) bool { return x.DType() == raw.Int8 || x.DType() == raw.Uint8 }
	switch {
	case !isBytes(a) || !isBytes(b):
		panic(engine.Refuse(op, []value{a, b}, "the factors are %s and %s; each must be int8 or uint8", a.DType(), b.DType()))
	case a.Rank() == 0 || b.Rank() == 0:
		panic(engine.Refuse(op, []value{a, b}, "a factor has rank 0"))
	case a.Shape()[a.Rank()-1] != b.Shape()[max(b.Rank()-2, 0)]:
		panic(engine.Refuse(op, []value{a, b}, "the inner sizes differ"))
	case b.Rank() == 1:
		y := IntegerMatMul(a, Unsqueeze(b, 1), aZero, bZero)
		return Squeeze(y, y.Rank()-1)
	case a.Rank() == 1:
		return Squeeze(IntegerMatMul(Unsqueeze(a, 0), b, aZero, bZero), b.Rank()-2)
	}
	if aZero != nil && aZero.Rank() == 1 {
		aZero = Unsqueeze(aZero, 1)
	}
	aZero, bZero = zeroPoints(op, a, aZero, a.Rank()-1), zeroPoints(op, b, bZero, b.Rank()-2)
	if b.Rank() == 2 {
		return unfoldRows(engine.Apply(integerOp{}, foldRows(a), b, foldRows(aZero), bZero), a)
	}
	batch, ok := raw.Broadcast(nil, a.Shape()[:a.Rank()-2], b.Shape()[:b.Rank()-2])
	if !ok {
		panic(engine.Refuse(op, []value{a, b}, "the leading dims do not broadcast"))
	}
	stacked := func(x value) value { return Expand(x, slices.Concat(batch, x.Shape()[x.Rank()-2:])...) }
	return engine.Apply(integerOp{}, stacked(a), stacked(b), stacked(aZero), stacked(bZero))
}

// zeroPoints returns Int32 in the shape of a factor without its inner axis.
func zeroPoints(op string, factor, zero value, inner int) value {
	if zero == nil {
		zero = engine.FilledAs(factor, raw.Int32, 0)
	}
	shape := WithSize(factor.Shape(), inner, 1)
	if both, ok := raw.Broadcast(nil, shape, zero.Shape()); !ok || !slices.Equal(both, shape) || !zero.DType().IsInteger() {
		panic(engine.Refuse(op, []value{factor, zero}, "the zero point must be integers that broadcast to %v", shape))
	}
	return Expand(Cast(zero, raw.Int32), shape...)
}

type integerOp struct{}

func (integerOp) Name() string               { return "IntegerMatMul" }
func (integerOp) VJP(node, int, value) value { return nil }
func (integerOp) JVP(node, int, value) value { return nil }
func (integerOp) Run(out, in tensors)        { kernel.Call(kernel.IntegerMatMul{}, out, in) }
func (op integerOp) Batch(s samples) []value { return s.ApplyToWhole(op) }

func (integerOp) Shape(out results, in []value) {
	last := in[0].Rank() - 1
	out.New(raw.Int32, WithSize(in[0].Shape(), last, in[1].Shape()[last])...)
}
