package ops

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/quant"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// Quantized is a matrix of weights in few bits. It is a constant.
type Quantized struct {
	quant.Format
	Packed value
	DType  raw.DType // of the floats that it stands for
}

// Dequantize returns the floats.
func (w Quantized) Dequantize() value {
	return Cast(engine.Apply(dequantizeOp{w.Format}, w.Packed), w.DType)
}

// Lookup picks rows, by an Int64 vector of positions that the caller has checked.
func (w Quantized) Lookup(rows value) value {
	return Cast(engine.Apply(dequantizeOp{w.Format}, w.Packed, rows), w.DType)
}

// Linear is LinearMap with these weights. Below float64 it rounds x to 8 bits, as kernel.QuantizedMatMul
// says. Derivatives pass straight through that rounding.
func (w Quantized) Linear(f *scalar.Function, x, bias value) value {
	dtype := raw.Promote(x.DType(), w.DType)
	if bias != nil {
		dtype = raw.Promote(dtype, bias.DType())
	}
	fits := x.Rank() > 0 && x.Shape()[x.Rank()-1] == w.Columns && (bias == nil || bias.Rank() == 1 && bias.Size() == w.Rows)
	if dtype == raw.Float64 || !fits { // LinearMap says what is wrong
		return LinearMap(f, x, w.Dequantize(), bias)
	}
	in := append(make([]value, 0, 3), Cast(foldRows(x), raw.Float32), w.Packed)
	if bias != nil {
		in = append(in, Cast(bias, raw.Float32))
	}
	return unfoldRows(Cast(mapIfAny(f, engine.Apply(quantizedOp{w.Format, roundedRows}, in...)), dtype), x)
}

type dequantizeOp struct{ quant.Format }

func (dequantizeOp) Name() string               { return "Dequantize" }
func (dequantizeOp) VJP(node, int, value) value { return nil }
func (dequantizeOp) JVP(node, int, value) value { return nil }

func (op dequantizeOp) Shape(out results, in []value) {
	if len(in) > 1 {
		op.Rows = in[1].Size()
	}
	out.New(raw.Float32, op.Rows, op.Columns)
}

func (op dequantizeOp) Run(out, in tensors) { kernel.Call(kernel.Dequantize(op), out, in) }

func (op dequantizeOp) Batch(s samples) []value {
	rows := s.In[1]
	return []value{Reshape(engine.Apply(op, s.In[0], Reshape(rows, rows.Size())), append(slices.Clone(rows.Shape()), op.Columns)...)}
}

// quantizedOp takes float32 rows through packed weights. A rounded product may add a third input to every row.
type quantizedOp struct {
	quant.Format
	role quantizedRole
}

type quantizedRole uint8

const (
	roundedRows   quantizedRole = iota // x·wᵀ
	tangentRows                        // the same without rounding
	cotangentRows                      // g·w
)

func (quantizedOp) Name() string { return linearOp.Name() }

func (op quantizedOp) Shape(out results, in []value) {
	if op.role == cotangentRows {
		op.Rows = op.Columns
	}
	out.New(raw.Float32, in[0].Shape()[0], op.Rows)
}

func (op quantizedOp) Run(out, in tensors) {
	if op.role == roundedRows {
		kernel.Call(kernel.QuantizedMatMul{Format: op.Format}, out, in)
	} else {
		kernel.Call(kernel.DecodedMatMul{Format: op.Format, Transposed: op.role == tangentRows}, out, in)
	}
}

func (op quantizedOp) VJP(n node, i int, g value) value {
	switch {
	case i == 2:
		return SumTo(g, n.In[2].Shape())
	case op.role == cotangentRows:
		return engine.Apply(quantizedOp{op.Format, tangentRows}, g, n.In[1])
	}
	return engine.Apply(quantizedOp{op.Format, cotangentRows}, g, n.In[1])
}

func (op quantizedOp) JVP(n node, i int, t value) value {
	if i == 2 {
		return Expand(t, n.Out[0].Shape()...)
	}
	return engine.Apply(quantizedOp{op.Format, max(op.role, tangentRows)}, t, n.In[1])
}

// Batch makes one large product. The weights are never a batch.
func (op quantizedOp) Batch(s samples) []value {
	x := s.Whole(0)
	if len(s.In) == 3 && s.Batched[2] {
		return []value{Add(unfoldRows(engine.Apply(op, foldRows(x), s.In[1]), x), padSamples(s.In[2], 2))}
	}
	return []value{unfoldRows(engine.Apply(op, append([]value{foldRows(x)}, s.In[1:]...)...), x)}
}
