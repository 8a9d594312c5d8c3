package operators

import (
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/scalar"
	"github.com/adjoint-go/adjoint/tensor"
)

var integers = table{
	"BitwiseAnd": binary(bitwise(bitAnd)), "BitwiseOr": binary(bitwise(bitOr)), "BitwiseXor": binary(bitwise(bitXor)),
	"BitwiseNot": unary(func(x T) T { return bitwise(bitXor)(x, filled(x, pick(x.DType() == tensor.Uint8, 255.0, -1))) }),
	"BitShift": {"x y", func(n *Node) Func {
		shift := bitwise(pick(n.choice("direction", "LEFT", "RIGHT") == "LEFT", shiftLeft, shiftRight))
		return one(func(in []T) T { return shift(in[0], in[1]) })
	}},
	"BitCast": {"x@", func(n *Node) Func {
		n.Require(n.NeededInt("to") != 0, "it casts to no dtype")
		to := n.dtype("to", 0)
		return one(func(in []T) T { return bitCast(in[0], to) })
	}},
}

var (
	bitAnd     = onIntegers("BitwiseAnd", func(x, y int64) (int64, bool) { return x & y, true })
	bitOr      = onIntegers("BitwiseOr", func(x, y int64) (int64, bool) { return x | y, true })
	bitXor     = onIntegers("BitwiseXor", func(x, y int64) (int64, bool) { return x ^ y, true })
	shiftLeft  = onIntegers("ShiftLeft", func(x, y int64) (int64, bool) { return x << uint64(y), true })
	shiftRight = onIntegers("ShiftRight", func(x, y int64) (int64, bool) { return x >> uint64(y), true })
	quotient   = onIntegers("Quotient", func(x, y int64) (int64, bool) {
		if y == 0 {
			return 0, false
		}
		return x / y, true
	})
)

// onIntegers returns a function that must never get floats.
func onIntegers(name string, f func(x, y int64) (int64, bool)) *scalar.Function {
	return &scalar.Function{Name: name, Arity: 2, Integer: f, Kernel: func(scalar.Order) scalar.Kernel { return nil }}
}

func bitwise(f *scalar.Function) func(a, b T) T {
	return func(a, b T) T {
		Require(!a.DType().IsFloat() && !b.DType().IsFloat(), "it takes integers, not floats")
		return mapped(f, a, b)
	}
}

func bitCast(x T, to tensor.DType) T {
	Require(x.DType().Size() == to.Size(), "%s and %s differ in width", x.DType(), to)
	if to == tensor.Bool {
		return x.Cast(to)
	}
	return wrap(engine.Loaded(op, unwrap(x), to, x.Shape(), func(result *raw.Tensor) {
		unwrap(rowMajor(x)).Read(op, func(source *raw.Tensor) { copy(result.Bytes(), source.Bytes()) })
	}))
}
