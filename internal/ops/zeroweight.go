package ops

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// weighted is a value known to be log(weight) + offset, as the terms of a mixture are. Where a weight is
// zero, an exponential of it has no slope and the logarithm an infinite one. So LogSumExp and Softmax
// take their derivative from weight·exp(offset) there. The offset may be nil.
type weighted struct{ weight, offset value }

// weightedDepth is how many operations may lie between the logarithm and its use.
const weightedDepth = 4

// asWeighted looks for that form among the operations that made x.
func asWeighted(x value, depth int) (w weighted, found bool) {
	origin := x.Origin()
	switch op := origin.Op.(type) {
	case mapOp:
		if op.f == scalar.Log {
			return weighted{weight: origin.In(0)}, true
		}
		if depth > 0 && (op.f == scalar.Add || op.f == scalar.Sub) {
			return weightedSum(origin, op.f, depth-1)
		}
	case reshapeOp, permuteOp, expandOp:
		if depth > 0 {
			return weightedView(origin, depth-1)
		}
	}
	return weighted{}, false
}

func weightedSum(origin engine.Origin, f *scalar.Function, depth int) (weighted, bool) {
	first, second := origin.In(0), origin.In(1)
	w, found := asWeighted(first, depth)
	if !found && f == scalar.Add {
		w, found = asWeighted(second, depth)
		second = first
	}
	if found {
		w.offset = Map(f, engine.OrZeros(w.offset, second), second)
	}
	return w, found
}

func weightedView(origin engine.Origin, depth int) (weighted, bool) {
	x := origin.In(0)
	w, found := asWeighted(x, depth)
	if !found {
		return w, false
	}
	view := func(v value) value { return engine.Apply(origin.Op.(engine.Op), Expand(v, x.Shape()...)) }
	return weighted{view(w.weight), view(engine.OrZeros(w.offset, x))}, true
}

// withoutZeros returns x, which w describes, as a constant where the weight is zero.
func (w weighted) withoutZeros(x value) value { return Where(equalsZero(w.weight), x.Constant(), x) }

// zeroShares returns weight·exp(offset − total) where the weight is zero, and 0 elsewhere: zeros, with
// the derivatives that withoutZeros drops. A total that is not finite gives no shares.
func (w weighted) zeroShares(total value) value {
	none := engine.Filled(total, math.Inf(-1))
	exponent := Where(isFinite(total), Sub(engine.OrZeros(w.offset, total), total), none)
	return MaskedMul(onlyWhereZero(w.weight, w.weight), Exp(Where(equalsZero(w.weight), exponent, none)))
}

func (w weighted) logSumExp(x value, r Reduction) value {
	total := r.byRows(w.withoutZeros(x), logSumExpOp{})
	return Add(total, Map(scalar.Log1p, Sum(w.zeroShares(r.Restore(total, x)), r)))
}

func (w weighted) softmax(x value, op softmaxOp) value {
	x, r := w.withoutZeros(x), Along(op.Dim)
	y, shares := engine.Apply(op, x), w.zeroShares(LogSumExp(x, r))
	if op.Log {
		return Sub(y, Map(scalar.Log1p, Sum(shares, r)))
	}
	return Div(Add(y, shares), MapScalar(scalar.Add, Sum(shares, r), 1))
}
