package nn

import (
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

// Embedding maps integer indices [...] to rows of a table [..., width].
type Embedding struct {
	Weight *Parameter // [count, width]

	padding *int
}

// NewEmbedding returns a table of standard normal rows. It takes the options PaddingIndex and WithSpec.
func NewEmbedding(count, width int, opts ...Option) *Embedding {
	s := configure("NewEmbedding", opts, "PaddingIndex", "WithSpec")
	s.requirePositive("the count", count)
	s.requirePositive("the width", width)
	table := s.spec.Randn(count, width)
	if s.paddingIndex == nil {
		return &Embedding{Weight: NewParameter(table)}
	}
	if i := *s.paddingIndex; i < -count || i >= count {
		panic(refuse(s.op, nil, "PaddingIndex %d is out of range [%d, %d)", i, -count, count))
	}
	padding := (*s.paddingIndex + count) % count
	table = tensor.Concat(0, table.Narrow(0, 0, padding), s.spec.Zeros(1, width), table.Narrow(0, padding+1, count-padding-1))
	return &Embedding{Weight: NewParameter(table), padding: &padding}
}

// Forward implements Module.
func (e *Embedding) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	table := p.Use(e.Weight)
	if table.Rank() != 2 {
		panic(refuse("Embedding", []*tensor.Tensor{table}, "the weight must be [count, width]"))
	}
	indices := ops.CheckedIndices("Embedding", unwrap(table), unwrap(p.adopt(x)), table.Dim(0))
	indices = ops.Reshape(indices, indices.Size(), 1)
	rows := ops.Gather(unwrap(table), 0, ops.Expand(indices, -1, table.Dim(1)))
	if e.padding != nil {
		rows = ops.Where(unwrap(wrap(indices).EqScalar(float64(*e.padding))), rows.Constant(), rows)
	}
	return wrap(rows).Reshape(append(x.Shape(), table.Dim(1))...)
}
