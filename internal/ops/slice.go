package ops

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// Range is Count positions along an axis, Step apart, from Start on. Step is positive.
type Range struct{ Axis, Start, Count, Step int }

// Slice returns a view of a range that the caller has checked.
func Slice(x value, r Range) value {
	if r.Count == x.Shape()[r.Axis] {
		return x
	}
	return engine.Apply(sliceOp(r), x)
}

// Narrow returns a view of count adjacent positions that the caller has checked.
func Narrow(x value, axis, start, count int) value { return Slice(x, Range{axis, start, count, 1}) }

type sliceOp Range

func (sliceOp) Run(_, _ tensors)                    {}
func (sliceOp) Name() string                        { return "Slice" }
func (op sliceOp) JVP(_ node, _ int, t value) value { return Slice(t, Range(op)) }

func (op sliceOp) Shape(out results, in []value) {
	out.View(in[0].Raw().Slice(op.Axis, op.Start, op.Count, op.Step))
}

func (op sliceOp) Batch(s samples) []value {
	op.Axis++
	return s.ApplyToWhole(op)
}

func (op sliceOp) VJP(n node, _ int, g value) value {
	return Embed(g, Range(op), n.In[0].Shape()[op.Axis])
}

func (op sliceOp) AddVJP(_ node, g, sum *raw.Tensor) {
	part := sum.Slice(op.Axis, op.Start, op.Count, op.Step)
	kernel.Compute(kernel.Map{Func: scalar.Add}, part, part, g)
}

// Embed is the transpose of Slice: it returns zeros, size long on the axis, with x in the range.
func Embed(x value, r Range, size int) value { return engine.Apply(embedOp{r, size}, x) }

type embedOp struct {
	Range
	size int
}

func (embedOp) Name() string                        { return "Pad" }
func (op embedOp) VJP(_ node, _ int, g value) value { return Slice(g, op.Range) }
func (op embedOp) JVP(_ node, _ int, t value) value { return engine.Apply(op, t) }

func (op embedOp) Shape(out results, in []value) {
	out.New(in[0].DType(), WithSize(in[0].Shape(), op.Axis, op.size)...)
}

func (op embedOp) Batch(s samples) []value {
	op.Axis++
	return s.ApplyToWhole(op)
}

func (op embedOp) Run(out, in tensors) {
	kernel.Compute(kernel.Fill{}, out[0])
	kernel.Compute(kernel.Copy{}, out[0].Slice(op.Axis, op.Start, op.Count, op.Step), in[0])
}

// Concat joins tensors along a dim.
func Concat(dim int, in ...value) value {
	if len(in) == 0 {
		panic(engine.Refuse("Concat", nil, "there are no tensors"))
	}
	first, axis := in[0], RealAxis("Concat", in[0], dim)
	for i, v := range in {
		if v.Rank() != first.Rank() || !slices.Equal(v.Shape()[:axis], first.Shape()[:axis]) ||
			!slices.Equal(v.Shape()[axis+1:], first.Shape()[axis+1:]) {
			panic(engine.Refuse("Concat", []value{first, v}, "tensors 0 and %d differ on a dim other than %d", i, axis))
		}
	}
	return engine.ApplyMulti(nil, concatOp(axis), CastAll(ResultType(in...), in)...)[0]
}

// concatOp and splitOp are each other's transposes, so a long list of parts costs linear time.
type concatOp int

func (concatOp) Name() string { return "Concat" }

func (op concatOp) Shape(out results, in []value) {
	total := 0
	for _, v := range in {
		total += v.Shape()[op]
		if total < 0 {
			panic(engine.Refuse("Concat", in[:1], "the joined size overflows"))
		}
	}
	out.New(in[0].DType(), WithSize(in[0].Shape(), int(op), total)...)
}

func (op concatOp) Batch(s samples) []value { return s.ApplyToWhole(op + 1) }

func (op concatOp) Run(out, in tensors) {
	axis, start := int(op), 0
	for _, t := range in {
		kernel.Compute(kernel.Copy{}, out[0].Slice(axis, start, t.Shape()[axis], 1), t)
		start += t.Shape()[axis]
	}
}

func (op concatOp) VJP(n node, g []value, _ []bool) []value {
	sizes := make([]int, len(n.In))
	for i, v := range n.In {
		sizes[i] = v.Shape()[op]
	}
	return Split(g[0], int(op), sizes)
}

func (op concatOp) JVP(n node, t []value) []value {
	return engine.ApplyMulti(nil, op, engine.EachOrZeros(t, n.In)...)
}

// Split returns consecutive views along a resolved axis. The sizes add up to its size.
func Split(x value, axis int, sizes []int) []value {
	return engine.ApplyMulti(nil, splitOp{axis, slices.Clone(sizes)}, x)
}

type splitOp struct {
	axis  int
	sizes []int
}

func (splitOp) Run(_, _ tensors)                 {}
func (splitOp) Name() string                     { return "Split" }
func (op splitOp) JVP(_ node, t []value) []value { return engine.ApplyMulti(nil, op, t...) }

func (op splitOp) Shape(out results, in []value) {
	start := 0
	for _, size := range op.sizes {
		out.View(in[0].Raw().Slice(op.axis, start, size, 1))
		start += size
	}
}

func (op splitOp) Batch(s samples) []value {
	op.axis++
	return s.ApplyToWhole(op)
}

func (op splitOp) VJP(n node, g []value, _ []bool) []value {
	return engine.ApplyMulti(nil, concatOp(op.axis), engine.EachOrZeros(g, n.Out)...)
}
