package cpu

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/gemm"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

func anyHalf(operands ...*raw.Tensor) bool {
	return slices.ContainsFunc(operands, func(t *raw.Tensor) bool { return t != nil && raw.IsHalf(t.DType()) })
}

// halfMatMul is MatMul with some half operands. The product reads its second factor as it is stored,
// so that must be the weights; the rest is widened. It declines the rare product that masks must
// correct, which then runs in float32.
func halfMatMul(k kernel.MatMul, a kernel.Args) bool {
	out, x, y, bias := a.Out[0], a.In[0], a.In[1], a.In[2]
	rows, columns := out.Rank()-2, out.Rank()-1
	pairs := suitsPairs(x, y)
	if !pairs && bias == nil && outweighs(x, y) && x.Span() > out.Size() {
		out, x, y = out.Transpose(rows, columns), y.Transpose(rows, columns), x.Transpose(rows, columns)
		k.Masks[0], k.Masks[1] = k.Masks[1], k.Masks[0]
	}
	var wide widenedOperands
	defer wide.release()
	if pairs {
		x, y = wide.pairs(x.Transpose(rows, columns)).Transpose(rows, columns), wide.pairs(y)
	} else if y.Size() == 0 || y.Strides()[rows] != 1 && y.Strides()[columns] != 1 {
		y = wide.of(y)
	}
	sums := out
	if raw.IsHalf(out.DType()) {
		sums = wide.scratch(out, out.Shape())
	}
	if matMul[float32](productSpec{k, pairs}, sums, wide.of(x), y, wide.of(bias)) {
		return false
	}
	if sums != out {
		copyTensor(out, sums)
	}
	return true
}

// outweighs reports whether x would cost more to widen than y.
func outweighs(x, y *raw.Tensor) bool {
	return x.Size() > 0 && raw.IsHalf(x.DType()) && x.Span() > 2*y.Span()
}

func halvesOf(t *raw.Tensor) *gemm.Halves {
	strides := t.Strides()[t.Rank()-2:]
	return &gemm.Halves{Data: raw.Data[uint16](t), RowStride: strides[0], ColStride: strides[1], BFloat: t.DType() == raw.BFloat16}
}

// widenedOperands lends float32 tensors until it is released.
type widenedOperands struct {
	held  [4]*raw.Tensor
	count int
}

func (w *widenedOperands) scratch(like *raw.Tensor, shape []int) *raw.Tensor {
	w.held[w.count] = kernel.Scratch(like.Place(), raw.Float32, shape...)
	w.count++
	return w.held[w.count-1]
}

// of returns t as float32, in its own layout if that has no gaps. What it repeats is converted once.
func (w *widenedOperands) of(t *raw.Tensor) *raw.Tensor {
	if !anyHalf(t) {
		return t
	}
	if t.Size() > 0 && !t.Contiguous() && t.Span() <= t.Size() {
		flat := w.scratch(t, []int{t.Span()})
		copyTensor(flat, t.View(flat.Shape(), nil, 0))
		return flat.View(t.Shape(), t.Strides(), 0)
	}
	wide := w.scratch(t, t.Shape())
	if t.Size() > 0 {
		copyTensor(wide, t)
	}
	return wide
}

func (w *widenedOperands) release() {
	for _, t := range w.held[:w.count] {
		t.Storage().Release()
	}
}
