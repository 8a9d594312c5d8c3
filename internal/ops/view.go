package ops

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
)

func checkShape(op string, x value, shape []int) int {
	size, err := raw.Count(shape)
	if err != nil {
		panic(engine.Refuse(op, []value{x}, "%w", err))
	}
	return size
}

// Reshape returns x's elements in another shape, of which one size may be -1. It copies only if it must.
func Reshape(x value, shape ...int) value {
	if slices.Equal(x.Shape(), shape) {
		return x
	}
	resolved := slices.Clone(shape)
	if open := slices.Index(resolved, -1); open >= 0 {
		if resolved[open] = 1; slices.Contains(resolved, -1) {
			panic(engine.Refuse("Reshape", []value{x}, "only one size of %v may be -1", slices.Clone(shape)))
		}
		rest := checkShape("Reshape", x, resolved)
		if rest == 0 {
			panic(engine.Refuse("Reshape", []value{x}, "the -1 in %v could be any size", slices.Clone(shape)))
		}
		resolved[open] = x.Size() / rest
	}
	if checkShape("Reshape", x, resolved) != x.Size() {
		panic(engine.Refuse("Reshape", []value{x}, "%d elements do not fill the shape %v", x.Size(), slices.Clone(shape)))
	}
	return engine.Apply(reshapeOp(resolved), x)
}

type reshapeOp []int

func (reshapeOp) Name() string                        { return "Reshape" }
func (reshapeOp) VJP(n node, _ int, g value) value    { return Reshape(g, n.In[0].Shape()...) }
func (op reshapeOp) JVP(_ node, _ int, t value) value { return Reshape(t, op...) }

func (op reshapeOp) Shape(out results, in []value) {
	if view := in[0].Raw().Reshape(op...); view != nil {
		out.View(view)
	} else {
		out.New(in[0].DType(), op...)
	}
}

func (op reshapeOp) Batch(s samples) []value {
	return []value{Reshape(s.In[0], withBatch(s.Size, op)...)}
}

func (reshapeOp) Run(out, in tensors) {
	kernel.Compute(kernel.Copy{}, out[0].Reshape(in[0].Shape()...), in[0])
}

// Unsqueeze adds an axis of size 1 at a resolved place.
func Unsqueeze(x value, axis int) value {
	return Reshape(x, slices.Insert(slices.Clone(x.Shape()), axis, 1)...)
}

// Squeeze drops a resolved axis of size 1.
func Squeeze(x value, axis int) value {
	return Reshape(x, slices.Delete(slices.Clone(x.Shape()), axis, axis+1)...)
}

// RowMajor returns x with contiguous elements.
func RowMajor(x value) value {
	if x.Raw().Contiguous() {
		return x
	}
	return Clone(x)
}

// Clone returns a row-major copy of x.
func Clone(x value) value { return engine.Apply(cloneOp{}, x) }

type cloneOp struct{}

func (cloneOp) Name() string                     { return "Clone" }
func (cloneOp) VJP(_ node, _ int, g value) value { return g }
func (cloneOp) JVP(_ node, _ int, t value) value { return t }

func (cloneOp) Shape(out results, in []value) { out.New(in[0].DType(), in[0].Shape()...) }

func (op cloneOp) Batch(s samples) []value { return s.ApplyToWhole(op) }

func (cloneOp) Run(out, in tensors) { kernel.Call(kernel.Copy{}, out, in) }

// Expand broadcasts x to a shape, in which -1 keeps a size.
func Expand(x value, shape ...int) value {
	if slices.Equal(x.Shape(), shape) {
		return x
	}
	resolved, added := slices.Clone(shape), len(shape)-x.Rank()
	fits := added >= 0
	for axis := 0; fits && axis < x.Rank(); axis++ {
		have, want := x.Shape()[axis], &resolved[added+axis]
		if *want == -1 {
			*want = have
		}
		fits = have == 1 || have == *want
	}
	if !fits {
		panic(engine.Refuse("Expand", []value{x}, "the tensor does not broadcast to %v", slices.Clone(shape)))
	}
	checkShape("Expand", x, resolved)
	return engine.Apply(expandOp(resolved), x)
}

type expandOp []int

func (expandOp) Name() string                        { return "Expand" }
func (op expandOp) Shape(out results, in []value)    { out.View(in[0].Raw().Expand(op)) }
func (expandOp) Run(_, _ tensors)                    {}
func (expandOp) VJP(n node, _ int, g value) value    { return SumTo(g, n.In[0].Shape()) }
func (op expandOp) JVP(_ node, _ int, t value) value { return Expand(t, op...) }

func (op expandOp) Batch(s samples) []value {
	return []value{Expand(padSamples(s.In[0], len(op)), withBatch(s.Size, op)...)}
}

// Permute reorders the axes: axis i of the result is axis dims[i] of x.
func Permute(x value, dims ...int) value {
	if len(dims) != x.Rank() {
		panic(engine.Refuse("Permute", []value{x}, "%d dims are given for a tensor of rank %d", len(dims), x.Rank()))
	}
	AxesOf("Permute", x, dims)
	order := make(permuteOp, len(dims))
	for i, dim := range dims {
		order[i] = Axis("Permute", x, dim)
	}
	if slices.IsSorted(order) {
		return x
	}
	return engine.Apply(order, x)
}

// Transpose swaps two dims.
func Transpose(x value, a, b int) value {
	if a, b = Axis("Transpose", x, a), Axis("Transpose", x, b); a == b {
		return x
	}
	order := make(permuteOp, x.Rank())
	for axis := range order {
		order[axis] = axis
	}
	order[a], order[b] = b, a
	return engine.Apply(order, x)
}

type permuteOp []int

func (permuteOp) Name() string                        { return "Permute" }
func (op permuteOp) Shape(out results, in []value)    { out.View(in[0].Raw().Permute(op...)) }
func (permuteOp) Run(_, _ tensors)                    {}
func (op permuteOp) JVP(_ node, _ int, t value) value { return engine.Apply(op, t) }

func (op permuteOp) VJP(_ node, _ int, g value) value {
	inverse := make(permuteOp, len(op))
	for i, axis := range op {
		inverse[axis] = i
	}
	return engine.Apply(inverse, g)
}

func (op permuteOp) Batch(s samples) []value {
	order := make(permuteOp, 1+len(op))
	for i, axis := range op {
		order[1+i] = 1 + axis
	}
	return s.ApplyToWhole(order)
}
