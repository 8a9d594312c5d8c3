package operators

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

var reductions = table{
	"ReduceSum": reduce(T.Sum), "ReduceProd": reduce(T.Prod), "ReduceMean": reduce(inFloats(T.Mean)),
	"ReduceMax": reduce(extreme(T.Max, -1)), "ReduceMin": reduce(extreme(T.Min, 1)),
	"ReduceL1":        reduce(func(x T, axes ...int) T { return x.Abs().Sum(axes...) }),
	"ReduceL2":        reduce(inFloats(T.Norm)),
	"ReduceSumSquare": reduce(func(x T, axes ...int) T { return x.Mul(x).Sum(axes...) }),
	"ReduceLogSum":    reduce(inFloats(func(x T, axes ...int) T { return x.Sum(axes...).Log() })),
	"ReduceLogSumExp": reduce(inFloats(T.LogSumExp)),

	"ArgMax": position(T.ArgMax), "ArgMin": position(T.ArgMin),
	"CumSum": running(T.CumSum, 0), "CumProd": running(T.CumProd, 1),

	"Softmax": overAxis(T.Softmax), "LogSoftmax": overAxis(T.LogSoftmax),
	"Hardmax": overAxis(func(x T, axis int) T {
		return x.ArgMax(axis).Unsqueeze(axis).Eq(counting(x, x.Dim(axis), axis, x.Rank())).Cast(x.DType())
	}),
}

type reduction = func(x T, axes ...int) T

func reduce(f reduction) row {
	return row{"x axes?!", func(n *Node) Func {
		keep, noneMeansNone := n.Flag("keepdims", 1), n.Flag("noop_with_empty_axes", 0)
		return wide(one(func(in []T) T {
			x, axes := in[0], Ints(in[1])
			switch {
			case len(axes) == 0 && noneMeansNone: // each element is reduced by itself
				return f(x.Unsqueeze(0), 0).Cast(x.DType())
			case keep:
				return x.KeepDims(f, axes...).Cast(x.DType())
			}
			return f(x, axes...).Cast(x.DType())
		}))
	}}
}

// inFloats gives integers to a reduction as Float64.
func inFloats(f reduction) reduction {
	return func(x T, axes ...int) T {
		return f(x.Cast(pick(x.DType().IsFloat(), x.DType(), tensor.Float64)), axes...)
	}
}

// extreme makes the extreme of no elements the farthest number in a direction.
func extreme(f reduction, direction int) reduction {
	return func(x T, axes ...int) T {
		if x.NumElements() > 0 {
			return f(x, axes...)
		}
		return farthest(x, direction).Expand(x.Sum(axes...).Shape()...)
	}
}

// farthest returns the least number of x's dtype, or the greatest if the direction is positive.
func farthest(x T, direction int) T {
	if x.DType().IsFloat() {
		return filled(x, math.Inf(direction))
	}
	least, greatest := raw.IntegerRange(x.DType())
	return tensor.Scalar(pick(direction > 0, greatest, least)).To(x.Spec())
}

func position(f func(x T, axis int) T) row {
	return row{"x", func(n *Node) Func {
		axis, keep, last := n.Int("axis", 0), n.Flag("keepdims", 1), n.Flag("select_last_index", 0)
		return one(func(in []T) (found T) {
			x := in[0]
			if last {
				found = f(x.Flip(axis), axis).Neg().AddScalar(float64(x.Dim(axis) - 1))
			} else {
				found = f(x, axis)
			}
			if keep {
				return found.Unsqueeze(Axis(axis, x.Rank()))
			}
			return found
		})
	}}
}

func running(f func(x T, axis int) T, neutral float64) row {
	return row{"x axis!", func(n *Node) Func {
		exclusive, reverse := n.Flag("exclusive", 0), n.Flag("reverse", 0)
		return one(func(in []T) T {
			x, axis := in[0], Axis(IntOr(in[1], 0), in[0].Rank())
			if reverse {
				x = x.Flip(axis)
			}
			if exclusive {
				x = tensor.Concat(axis, filled(x, neutral, ops.WithSize(x.Shape(), axis, 1)...), x).Narrow(axis, 0, x.Dim(axis))
			}
			if x = f(x, axis).Cast(x.DType()); reverse {
				return x.Flip(axis)
			}
			return x
		})
	}}
}

// overAxis is an operator that before opset 13 treats all the axes from one on as a whole.
func overAxis(f func(x T, axis int) T) row {
	return row{"x", func(n *Node) Func {
		old := n.Opset < 13
		axis := n.Int("axis", pick(old, 1, -1))
		return one(func(in []T) T {
			x, axis := in[0], Axis(axis, in[0].Rank())
			if old && axis < x.Rank()-1 {
				return f(asMatrix(x, axis), 1).Reshape(x.Shape()...)
			}
			return f(x, axis)
		})
	}}
}
