package reference

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/quant"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

func init() {
	register(quantizedMatMul)
	register(decodedMatMul)
	register(dequantize)
	register(integerMatMul)
}

func dequantize(k kernel.Dequantize, a kernel.Args) {
	var rows []int
	if a.In[1] != nil {
		rows = raw.Read[int](a.In[1])
	}
	out := raw.Data[float32](a.Out[0])
	for i := range a.Out[0].Shape()[0] {
		row := i
		if rows != nil {
			row = rows[i]
		}
		k.Row(a.In[0].Bytes(), row).Decode(out[i*k.Columns:][:k.Columns])
	}
}

// decoded returns a packed matrix as float32, whose storage the caller releases.
func decoded(f quant.Format, packed *raw.Tensor) *raw.Tensor {
	w := kernel.Scratch(Backend.Host(), raw.Float32, f.Rows, f.Columns)
	compute(kernel.Dequantize{Format: f}, w, packed)
	return w
}

func decodedMatMul(k kernel.DecodedMatMul, a kernel.Args) {
	w := decoded(k.Format, a.In[1])
	defer w.Storage().Release()
	if k.Transposed {
		w = w.Transpose(0, 1)
	}
	compute(kernel.MatMul{}, a.Out[0], a.In[0], w)
}

func quantizedMatMul(k kernel.QuantizedMatMul, a kernel.Args) {
	w, rounded := decoded(k.Format, a.In[1]), kernel.Scratch(Backend.Host(), raw.Float64, a.In[0].Shape()...)
	defer w.Storage().Release()
	defer rounded.Storage().Release()
	x := raw.Read[float32](a.In[0])
	var integers [quant.Group]int8
	var scale float32
	generate(rounded, func(i int) float64 {
		column := i % k.Columns
		if column%quant.Group == 0 {
			scale = quant.RoundActivations(&integers, x[i:][:min(quant.Group, k.Columns-column)])
		}
		return float64(scale) * float64(integers[column%quant.Group])
	})
	compute(kernel.MatMul{}, a.Out[0], rounded, w.Transpose(0, 1), a.In[2])
}

func integerMatMul(_ kernel.IntegerMatMul, a kernel.Args) {
	var centred [2]*raw.Tensor
	for i := range centred {
		values, zeros := raw.Read[int64](a.In[i]), broadcast[int64](a.In[2+i], a.In[i])
		centred[i] = kernel.Scratch(Backend.Host(), raw.Int64, a.In[i].Shape()...)
		defer centred[i].Storage().Release()
		generate(centred[i], func(at int) int64 { return values[at] - zeros[at] })
	}
	compute(kernel.MatMul{}, a.Out[0], centred[0], centred[1])
}
