package ops

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// wide is fraction·2^exponent, for products that leave the range of floats on their way. The
// exponent is a constant, so the fraction carries all derivatives. Powers of two round nothing.
type wide struct{ fraction, exponent value }

// widestExponent is the largest n for which 2^n and 2^-n are normal numbers of x's ComputeType.
func widestExponent(x value) float64 {
	if x.DType() == raw.Float64 {
		return 1022
	}
	return 126
}

// magnitude returns log₂|x| as a constant, and 0 where that is not finite.
func magnitude(x value) value {
	log := Map(scalar.Log2, Map(scalar.Abs, x.Unchecked()))
	return Where(isFinite(log), log, engine.Filled(log, 0))
}

func isFinite(x value) value {
	return Compare("IsFinite", kernel.Less, Map(scalar.Abs, x.Unchecked()), engine.Filled(x, math.Inf(1)))
}

func equalsZero(x value) value { return Compare("Equal", kernel.Equal, x, engine.Filled(x, 0)) }

// timesPowerOfTwo takes two steps, since the power itself may be out of range.
func timesPowerOfTwo(x, exponent value) value {
	clamp := scalar.Clamp(-widestExponent(x), widestExponent(x))
	last := Map(clamp, exponent)
	return Mul(Mul(x, Map(scalar.Exp2, Map(clamp, Sub(exponent, last)))), Map(scalar.Exp2, last))
}

func widen(x value) wide {
	x = Cast(x, ComputeType(x.DType()))
	exponent := Map(scalar.Round, magnitude(x))
	return wide{timesPowerOfTwo(x, Neg(exponent)), exponent}
}

func (w wide) rounded(dtype raw.DType) value {
	return Cast(timesPowerOfTwo(w.fraction, w.exponent), dtype)
}

// times lets a zero hide an infinity, as MaskedMul does.
func (w wide) times(other wide) wide {
	product := widen(MaskedMul(w.fraction, other.fraction))
	return wide{product.fraction, Add(product.exponent, Add(w.exponent, other.exponent))}
}

func (w wide) plus(other wide) wide {
	larger := Map(scalar.Maximum, // the exponent of a zero says nothing of the sum
		Where(equalsZero(w.fraction), other.exponent, w.exponent), Where(equalsZero(other.fraction), w.exponent, other.exponent))
	return wide{Add(timesPowerOfTwo(w.fraction, Sub(w.exponent, larger)), timesPowerOfTwo(other.fraction, Sub(other.exponent, larger))), larger}
}

func (op scanOp) shiftWide(w wide, places int, fill float64) wide {
	return wide{op.shift(w.fraction, places, fill), op.shift(w.exponent, places, 0)}
}

func (op scanOp) sums(x value) value {
	op.Fold = kernel.Sum
	return engine.Apply(op, x)
}

// productsBefore returns the product of all that the scan meets before each element.
func (op scanOp) productsBefore(w wide) wide {
	// Even fractions near 1 drift out of range in a long row, so their drift moves to the exponent.
	drift := Map(scalar.Round, op.sums(magnitude(w.fraction)))
	level := Mul(w.fraction, Map(scalar.Exp2, Sub(op.shift(drift, 1, 0), drift)))
	return op.shiftWide(wide{engine.Apply(op, level), Add(op.sums(w.exponent), drift)}, 1, 1)
}

// wideRecurrence is recurrence for wide numbers.
func (op scanOp) wideRecurrence(a, b wide) wide {
	for reach := 1; reach < b.fraction.Shape()[op.Dim]; reach *= 2 {
		a, b = a.times(op.shiftWide(a, reach, 0)), b.plus(a.times(op.shiftWide(b, reach, 0)))
	}
	return b
}

// plainProductsSuffice reports whether x is known to have no run of elements whose product leaves the
// range and could come back. Wide numbers then give the same derivatives, only more slowly.
func (op scanOp) plainProductsSuffice(x value) bool {
	if x.Size() == 0 {
		return true
	}
	if !engine.Readable(x) {
		return false
	}
	limit := widestExponent(x) - 1
	if x.DType() == raw.Float16 {
		limit = 13
	}
	logs := magnitude(Cast(x.Constant(), ComputeType(x.DType())))
	if largestOf(logs) <= 0 {
		return true
	}
	running := op.sums(logs)
	return max(largestOf(running), 0)+max(largestOf(Neg(running)), 0) < limit
}

func largestOf(x value) (largest float64) {
	all := Reduction{Axes: AxesOf("Max", x, nil)}
	Extreme(x, kernel.Max, all).Read("Max", func(host *raw.Tensor) { largest = raw.Read[float64](host)[0] })
	return largest
}
