package ops

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// Reduction says which axes a reduction folds, and whether they stay with size 1.
type Reduction struct {
	Axes Axes
	Keep bool
}

// Along is the reduction of one resolved axis that keeps it.
func Along(axis int) Reduction { return Reduction{1 << axis, true} }

// Shape appends to room the shape that the reduction leaves of another.
func (r Reduction) Shape(room, shape []int) []int {
	for axis, n := range shape {
		if !r.Axes.Has(axis) {
			room = append(room, n)
		} else if r.Keep {
			room = append(room, 1)
		}
	}
	return room
}

// Count returns how many elements of x go into each result.
func (r Reduction) Count(x value) int {
	count := 1
	for axis, n := range x.Shape() {
		if r.Axes.Has(axis) {
			count *= n
		}
	}
	return count
}

// Restore gives a result of reducing x its folded axes back, with size 1.
func (r Reduction) Restore(result, x value) value {
	return Reshape(result, Reduction{r.Axes, true}.Shape(make([]int, 0, 8), x.Shape())...)
}

// declare is the shape rule of a reduction of x.
func (r Reduction) declare(out results, x value) {
	out.New(x.DType(), r.Shape(make([]int, 0, 8), x.Shape())...)
}

func (r Reduction) run(fold kernel.Fold, out, x *raw.Tensor) {
	if out.Rank() != x.Rank() {
		header := raw.TakeViewHeader()
		defer header.Return()
		out = header.View(out, Reduction{r.Axes, true}.Shape(make([]int, 0, 8), x.Shape()), nil, 0)
	}
	kernel.Compute(kernel.Reduce{Fold: fold}, out, x)
}

// Sum adds elements up. Bools and integers add as Int64.
func Sum(x value, r Reduction) value {
	if !x.DType().IsFloat() {
		x = Cast(x, raw.Int64)
	}
	return engine.Apply(sumOp{r, kernel.Sum}, x)
}

// Mean averages elements. Bools and integers give Float32.
func Mean(x value, r Reduction) value {
	return engine.Apply(sumOp{r, kernel.Mean}, Cast(x, FloatType(x.DType())))
}

// SumTo undoes broadcasting: it adds a cotangent up to a shape. Nil stays nil.
func SumTo(g value, shape []int) value {
	if g == nil {
		return nil
	}
	added := g.Rank() - len(shape)
	leading := Axes(1<<added - 1)
	axes := leading
	for axis, n := range shape {
		if n != g.Shape()[added+axis] {
			axes |= 1 << (added + axis)
		}
	}
	if axes == 0 {
		return g
	}
	return Reshape(Sum(g, Reduction{axes, axes != leading}), shape...)
}

type sumOp struct {
	Reduction
	fold kernel.Fold
}

func (op sumOp) Name() string {
	if op.fold == kernel.Mean {
		return "Mean"
	}
	return "Sum"
}

func (op sumOp) Shape(out results, in []value) { op.declare(out, in[0]) }

func (op sumOp) Batch(s samples) []value {
	op.Axes <<= 1
	return s.ApplyToWhole(op)
}

func (op sumOp) Run(out, in tensors)              { op.run(op.fold, out[0], in[0]) }
func (op sumOp) JVP(_ node, _ int, t value) value { return engine.Apply(op, t) }

func (op sumOp) VJP(n node, _ int, g value) value {
	x := n.In[0]
	if op.fold == kernel.Mean && x.Size() > 0 {
		g = MapScalar(scalar.Div, g, float64(op.Count(x)))
	}
	if g.Rank() > 0 {
		g = op.Restore(g, x)
	}
	return Expand(g, x.Shape()...)
}

// Extreme returns the Max or Min. Equal extremes share the derivative evenly.
func Extreme(x value, fold kernel.Fold, r Reduction) value {
	op := extremeOp{r, fold}
	if r.Count(x) == 0 {
		panic(engine.Refuse(op.Name(), []value{x}, "an empty dim has no extreme"))
	}
	return engine.Apply(op, x)
}

type extremeOp sumOp

func (op extremeOp) Name() string {
	if op.fold == kernel.Max {
		return "Max"
	}
	return "Min"
}

func (op extremeOp) Shape(out results, in []value) { op.declare(out, in[0]) }

func (op extremeOp) Batch(s samples) []value {
	op.Axes <<= 1
	return s.ApplyToWhole(op)
}

func (op extremeOp) Run(out, in tensors) { op.run(op.fold, out[0], in[0]) }

func (op extremeOp) VJP(n node, _ int, g value) value {
	return MaskedMul(op.Restore(g, n.In[0]), op.shares(n))
}

func (op extremeOp) JVP(n node, _ int, t value) value {
	return Sum(MaskedMul(t, op.shares(n)), op.Reduction)
}

// shares returns 1/k at each of the k elements that attain an extreme, and 0 elsewhere.
func (op extremeOp) shares(n node) value {
	x := n.In[0].Constant()
	isNaN := Compare(op.Name(), kernel.NotEqual, x, x)
	attains := Where(isNaN, isNaN, Compare(op.Name(), kernel.Equal, x, op.Restore(n.Out[0].Constant(), x)))
	ones := Cast(attains, ComputeType(x.DType()))
	return Cast(Div(ones, Sum(ones, Reduction{op.Axes, true})), x.DType())
}

// ArgExtreme returns the positions of the first Max or Min along a dim, which it drops.
func ArgExtreme(op string, x value, fold kernel.Fold, dim int) value {
	axis := Axis(op, x, dim)
	if x = x.Constant(); x.Rank() == 0 {
		x = Reshape(x, 1)
	}
	if x.Shape()[axis] == 0 {
		panic(engine.Refuse(op, []value{x}, "an empty dim has no extreme"))
	}
	return Squeeze(engine.ApplyConstant(argExtremeOp{op, kernel.ArgReduce{Fold: fold, Dim: axis}}, x), axis)
}

type argExtremeOp struct {
	name string
	spec kernel.ArgReduce
}

func (op argExtremeOp) Name() string { return op.name }

func (op argExtremeOp) Shape(out results, in []value) {
	out.New(raw.Int64, WithSize(in[0].Shape(), op.spec.Dim, 1)...)
}

func (op argExtremeOp) Batch(s samples) []value {
	op.spec.Dim++
	return s.ApplyToWhole(op)
}

func (op argExtremeOp) Run(out, in tensors) { kernel.Call(op.spec, out, in) }
