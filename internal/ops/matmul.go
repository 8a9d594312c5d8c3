package ops

import (
	"cmp"
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
)

// MatMul is the matrix product with NumPy's rules: leading axes broadcast, and a vector acts as a
// row on the left or a column on the right.
func MatMul(a, b value) value { return MatMulAs(raw.Promote(a.DType(), b.DType()), a, b) }

// MatMulAs is MatMul with a result of the given dtype. Half floats are not cast for a float32 result.
func MatMulAs(dtype raw.DType, a, b value) value {
	if a.Rank() == 0 || b.Rank() == 0 {
		panic(engine.Refuse("MatMul", []value{a, b}, "an operand has rank 0; Mul scales"))
	}
	k := a.Shape()[a.Rank()-1]
	if rows := b.Shape()[max(b.Rank()-2, 0)]; k != rows {
		panic(engine.Refuse("MatMul", []value{a, b}, "the inner sizes %d and %d differ", k, rows))
	}
	a, b = factorOf(dtype, a), factorOf(dtype, b)
	switch {
	case b.Rank() == 1:
		return Squeeze(MatMulAs(dtype, a, Unsqueeze(b, 1)), a.Rank()-1)
	case b.Rank() == 2:
		return unfoldRows(productOp{}.as(dtype, foldRows(a), b), a)
	case a.Rank() == 1:
		return Squeeze(MatMulAs(dtype, Unsqueeze(a, 0), b), b.Rank()-2)
	}
	batch, ok := raw.Broadcast(nil, a.Shape()[:a.Rank()-2], b.Shape()[:b.Rank()-2])
	if !ok {
		panic(engine.Refuse("MatMul", []value{a, b}, "the leading dims do not broadcast"))
	}
	stacked := func(x value) value { return Expand(x, slices.Concat(batch, x.Shape()[x.Rank()-2:])...) }
	return productOp{}.as(dtype, stacked(a), stacked(b))
}

// factorOf casts an operand of a product of some dtype, unless the kernel reads it as it is.
func factorOf(dtype raw.DType, x value) value {
	if dtype.IsFloat() && x.DType().IsFloat() && max(dtype, x.DType()) <= raw.Float32 {
		return x
	}
	return Cast(x, dtype)
}

// foldRows makes a matrix of x, so that one large product serves a whole batch.
func foldRows(x value) value {
	last := x.Rank() - 1
	if last == 1 {
		return x
	}
	rows, _ := raw.Count(x.Shape()[:last])
	return Reshape(x, rows, x.Shape()[last])
}

func unfoldRows(y, x value) value {
	if x.Rank() == 2 {
		return y
	}
	return Reshape(y, WithSize(x.Shape(), x.Rank()-1, y.Shape()[1])...)
}

// productOp multiplies stacks of matrices with equal leading axes, and adds an optional third input
// to every row. Transposing here saves recording views.
type productOp struct {
	transposeA, transposeB bool
	// A factor that is a derivative masks the other, so that a row of NaN that nothing uses spoils no gradient.
	masks kernel.Masks
	dtype raw.DType // of the result, or 0 where all operands have it
}

// as applies the product with a result of the given dtype.
func (op productOp) as(dtype raw.DType, in ...value) value {
	op.dtype = 0
	for _, v := range in {
		if v.DType() != dtype {
			op.dtype = dtype
		}
	}
	return engine.Apply(op, in...)
}

func (productOp) Name() string { return "MatMul" }

func (op productOp) Shape(out results, in []value) {
	shape, last := append(make([]int, 0, 8), in[0].Shape()...), in[0].Rank()-1
	if op.transposeA {
		shape[last-1] = shape[last]
	}
	shape[last] = in[1].Shape()[last]
	if op.transposeB {
		shape[last] = in[1].Shape()[last-1]
	}
	out.New(cmp.Or(op.dtype, in[0].DType()), shape...)
}

func (op productOp) Run(out, in tensors) {
	a, b, last := in[0], in[1], in[0].Rank()-1
	if op.transposeA {
		header := raw.TakeViewHeader()
		defer header.Return()
		a = header.Transpose(a, last-1, last)
	}
	if op.transposeB {
		header := raw.TakeViewHeader()
		defer header.Return()
		b = header.Transpose(b, last-1, last)
	}
	kernel.Compute(kernel.MatMul{Masks: op.masks}, out[0], a, b, optional(in, 2))
}

func (op productOp) VJP(n node, i int, g value) value {
	a, b, dtype := n.In[0], n.In[1], ComputeType(n.In[i].DType())
	switch {
	case i == 2:
		return SumTo(Cast(g, dtype), n.In[2].Shape())
	case i == 0 && op.transposeA:
		return productOp{op.transposeB, true, kernel.Masks{op.masks[1], true}, 0}.as(dtype, b, g)
	case i == 0:
		return productOp{false, !op.transposeB, kernel.Masks{true, op.masks[1]}, 0}.as(dtype, g, b)
	case op.transposeB:
		return productOp{true, op.transposeA, kernel.Masks{true, op.masks[0]}, 0}.as(dtype, g, a)
	}
	return productOp{!op.transposeA, false, kernel.Masks{op.masks[0], true}, 0}.as(dtype, a, g)
}

func (op productOp) JVP(n node, i int, t value) value {
	if i == 2 {
		return Expand(Cast(t, n.Out[0].DType()), n.Out[0].Shape()...)
	}
	op.masks[i] = true
	return bilinear(op, n, i, t)
}

// Batch makes one large product where the samples share a matrix, and a stack of products otherwise.
func (op productOp) Batch(s samples) []value {
	a, b, bias, shape := s.In[0], s.In[1], optional(s.In, 2), s.Out[0].Shape()
	var y value
	switch matrices := len(shape) == 2; {
	case bias != nil && s.Batched[2]:
		y = Add(engine.Apply(op, s.Whole(0), s.Whole(1)), padSamples(Cast(bias, s.Out[0].DType()), len(shape)))
	case matrices && !s.Batched[1]:
		y = op.timesShared(a, s.In[1:]...)
	case matrices && !s.Batched[0] && bias == nil && shape[1] < shape[0]: // a·b is the transpose of bᵀ·aᵀ
		swapped := productOp{!op.transposeB, !op.transposeA, kernel.Masks{op.masks[1], op.masks[0]}, op.dtype}
		y = Transpose(swapped.timesShared(b, a), 1, 2)
	default:
		y = engine.Apply(op, append([]value{s.Whole(0), s.Whole(1)}, s.In[2:]...)...)
	}
	return []value{y}
}

// timesShared applies the product to a batch of first factors, and to other operands that they share.
func (op productOp) timesShared(batch value, shared ...value) value {
	if op.transposeA {
		batch, op.transposeA = Transpose(batch, 1, 2), false
	}
	return unfoldRows(engine.Apply(op, append([]value{foldRows(batch)}, shared...)...), batch)
}

// bilinear is the JVP of an operation that is linear in each of its first two inputs.
func bilinear(op engine.Op, n node, i int, t value) value {
	in := []value{n.In[0], n.In[1]}
	in[i] = t
	return engine.Apply(op, in...)
}
