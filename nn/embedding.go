package nn

import (
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

// Embedding maps integer indices [...] to rows of a table [..., width].
type Embedding struct {
	Weight *Parameter // [count, width]

	padding *int
}

// NewEmbedding returns a table of standard normal rows. It takes the options PaddingIndex,
// SparseGradient and WithSpec.
func NewEmbedding(count, width int, opts ...Option) *Embedding {
	e := new(Embedding)
	e.Weight, e.padding = configure("NewEmbedding", opts, "PaddingIndex", "SparseGradient", "WithSpec").table(count, width)
	return e
}

// table returns the weight of an embedding, and the position of its row of padding if it has one.
func (s settings) table(count, width int) (weight *Parameter, padding *int) {
	s.requirePositive("the count", count)
	s.requirePositive("the width", width)
	table := s.spec.Randn(count, width)
	if s.paddingIndex != nil {
		if i := *s.paddingIndex; i < -count || i >= count {
			panic(refuse(s.op, nil, "PaddingIndex %d is out of range [%d, %d)", i, -count, count))
		}
		row := (*s.paddingIndex + count) % count
		table, padding = tensor.Concat(0, table.Narrow(0, 0, row), s.spec.Zeros(1, width), table.Narrow(0, row+1, count-row-1)), &row
	}
	weight = NewParameter(table)
	weight.variable().SetSparse(s.sparseGradient)
	return weight, padding
}

// Forward implements Module.
func (e *Embedding) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	rows := lookUp("Embedding", p, e.Weight, x)
	if e.padding != nil {
		rows = wrap(ops.Where(unwrap(p.adopt(x).Reshape(x.NumElements(), 1).Cast(tensor.Int64).EqScalar(float64(*e.padding))), unwrap(rows).Constant(), unwrap(rows)))
	}
	return p.Report(e, rows.Reshape(append(x.Shape(), rows.Dim(1))...))
}

// lookUp returns a row of the table for each of the indices, as [indices.NumElements(), width].
func lookUp(op string, p *Pass, weight *Parameter, indices *tensor.Tensor) *tensor.Tensor {
	table := wrap(p.pass().Stored(weight.variable()))
	if quantized, ok := weight.variable().AsQuantized(unwrap(table)); ok {
		rows := ops.CheckedIndices(op, engine.Wrap(weight.variable().Layout()), unwrap(p.adopt(indices)), quantized.Rows)
		return wrap(quantized.Lookup(ops.Reshape(rows, rows.Size())))
	}
	if table.Rank() != 2 {
		panic(refuse(op, []*tensor.Tensor{table}, "the weight must be [count, width]"))
	}
	return wrap(ops.Lookup(unwrap(table), ops.CheckedIndices(op, unwrap(table), unwrap(p.adopt(indices)), table.Dim(0))))
}
