package ops

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// Map applies a function elementwise. The operands broadcast and promote.
func Map(f *scalar.Function, in ...value) value {
	dtype := ResultType(in...)
	if f.Integer == nil {
		dtype = FloatType(dtype)
	}
	if raw.IsHalf(dtype) && slices.ContainsFunc(in, func(v value) bool { return v.DType() != dtype }) {
		// An operand of rank 0, or of integers, may lie beyond a half float's range where the result does not.
		return Cast(engine.Apply(mapOp{f}, CastAll(raw.Float32, in)...), dtype)
	}
	in = CastAll(dtype, in)
	if !dtype.IsFloat() {
		checkIntegers(f, in)
	}
	return engine.Apply(mapOp{f}, in...)
}

// MapScalar applies a function of two arguments whose second is a Go number.
func MapScalar(f *scalar.Function, x value, v float64) value {
	return withScalar(f, x, v, func(x, c value) value { return Map(f, x, c) })
}

// ScalarMap applies a function of two arguments whose first is a Go number.
func ScalarMap(f *scalar.Function, v float64, x value) value {
	return withScalar(f, x, v, func(x, c value) value { return Map(f, c, x) })
}

// withScalar gives a Go number x's dtype. Integers stay so only if the number is one of them.
func withScalar(f *scalar.Function, x value, v float64, apply func(x, c value) value) value {
	dtype := x.DType()
	switch {
	case raw.IsHalf(dtype): // the number keeps float32's range and precision
		return Cast(withScalar(f, Cast(x, raw.Float32), v, apply), dtype)
	case dtype.IsFloat():
	case f.Integer == nil || !raw.Holds(raw.Int64, v):
		dtype = raw.Float32
	case dtype == raw.Bool || !raw.Holds(dtype, v):
		dtype = raw.Int64
	}
	return apply(Cast(x, dtype), engine.FilledAs(x, dtype, v))
}

// checkIntegers refuses what has no integer result.
func checkIntegers(f *scalar.Function, in []value) {
	if in[0].DType() == raw.Bool && (f == scalar.Sub || f == scalar.Neg) {
		panic(engine.Refuse(f.Name, in, "bools cannot be subtracted or negated; Cast them first"))
	}
	_, takesZero := f.Integer(2, 0)
	_, takesNegative := f.Integer(2, -1)
	if f.Arity == 1 || takesZero && takesNegative {
		return
	}
	operands := slices.Clone(in)
	Check(f.Name, in[1], func(second *raw.Tensor) {
		for _, y := range raw.Read[int64](second) {
			if _, ok := f.Integer(2, y); !ok {
				panic(engine.Refuse(f.Name, operands, "integers have no result for a second argument of %d; Cast them to a float type", y))
			}
		}
	})
}

type mapOp struct{ f *scalar.Function }

func (op mapOp) Name() string { return op.f.Name }

func (op mapOp) Shape(out results, in []value) {
	out.NewLike(in[0].DType(), BroadcastShape(op.Name(), make([]int, 0, 8), in...), in...)
}

func (op mapOp) Batch(s samples) []value { return batchBroadcast(op, s) }

func (op mapOp) Run(out, in tensors) { kernel.Call(kernel.Map{Func: op.f}, out, in) }

func (op mapOp) VJP(n node, i int, g value) value { return SumTo(op.JVP(n, i, g), n.In[i].Shape()) }

func (op mapOp) JVP(n node, i int, t value) value {
	switch {
	case op.f == scalar.Add, op.f == scalar.Sub && i == 0:
		return Expand(t, n.Out[0].Shape()...)
	case op.f == scalar.Sub:
		return Expand(Neg(t), n.Out[0].Shape()...)
	}
	return chain(t, op.f, scalar.Order{}.Next(i), n.In...)
}

// chain multiplies a cotangent or a tangent by a derivative of f. It is the one derivative kernel
// that serves both modes, and it differentiates into itself.
func chain(factor value, f *scalar.Function, order scalar.Order, args ...value) value {
	if f.Kernel(order) == nil {
		return nil
	}
	in := append(make([]value, 0, 1+scalar.MaxArity), factor)
	return engine.Apply(&chainOp{kernel.Chain{Func: f, Order: order}}, append(in, args...)...)
}

type chainOp struct{ kernel.Chain }

func (op *chainOp) Name() string { return op.Func.Name }

func (op *chainOp) Shape(out results, in []value) {
	out.NewLike(in[0].DType(), BroadcastShape(op.Name(), make([]int, 0, 8), in...), in[1:]...)
}

func (op *chainOp) Batch(s samples) []value { return batchBroadcast(op, s) }

func (op *chainOp) Run(out, in tensors) { kernel.Call(op.Chain, out, in) }

func (op *chainOp) VJP(n node, i int, g value) value { return SumTo(op.JVP(n, i, g), n.In[i].Shape()) }

func (op *chainOp) JVP(n node, i int, t value) value {
	if i == 0 {
		return chain(t, op.Func, op.Order, n.In[1:]...)
	}
	order := op.Order.Next(i - 1)
	if op.Func.Kernel(order) == nil {
		return nil
	}
	return chain(MaskedMul(t, n.In[0]), op.Func, order, n.In[1:]...)
}

var maskedProduct = &scalar.Function{Name: "MaskedMul", Arity: 2, Kernel: scalar.Mul.Kernel, Selects: true}

// MaskedMul multiplies two floats of one dtype so that a zero in either hides an infinity or a NaN in the other.
func MaskedMul(a, b value) value { return chain(a, maskedProduct, scalar.Order{1}, b, b) }

// Add returns a + b.
func Add(a, b value) value { return Map(scalar.Add, a, b) }

// Sub returns a - b.
func Sub(a, b value) value { return Map(scalar.Sub, a, b) }

// Mul returns a · b.
func Mul(a, b value) value { return Map(scalar.Mul, a, b) }

// Div returns a / b.
func Div(a, b value) value { return Map(scalar.Div, a, b) }

// Neg returns -x.
func Neg(x value) value { return Map(scalar.Neg, x) }

// Exp returns e^x.
func Exp(x value) value { return Map(scalar.Exp, x) }

// Scale returns x · v.
func Scale(x value, v float64) value { return MapScalar(scalar.Mul, x, v) }
