package export

import (
	"cmp"
	"maps"
	"slices"

	"github.com/adjoint-go/adjoint/internal/core/quant"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/internal/train"
	"github.com/adjoint-go/adjoint/nn/onnx/internal/wire"
	"github.com/adjoint-go/adjoint/tensor"
)

// weights holds the variables as they were at their first use, for all recordings.
type weights struct {
	all   map[*train.Variable]*weight
	given map[*train.Variable]string
	names names
}

// newWeights gives a variable that has several names the first in alphabetical order.
func newWeights(named map[string]*train.Variable) *weights {
	ws := &weights{map[*train.Variable]*weight{}, map[*train.Variable]string{}, names{}}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		ws.given[named[name]] = cmp.Or(ws.given[named[name]], name)
	}
	return ws
}

type weight struct {
	snapshot *engine.Value
	stored   *wire.Tensor
	scales   *wire.Tensor // of a quantised matrix, whose integers are stored
}

func (ws *weights) of(v *train.Variable) *weight {
	if ws.all[v] == nil {
		w, name := &weight{snapshot: v.Stored()}, ws.names.unused(cmp.Or(ws.given[v], v.Name(), "weight"))
		stored := (*tensor.Tensor)(w.snapshot)
		if q, ok := v.AsQuantized(w.snapshot); ok {
			var scales *tensor.Tensor
			stored, scales = unpack(q)
			w.scales = must(wire.FromTensor(ws.names.unused(name+"_scales"), scales))
		}
		w.stored = must(wire.FromTensor(name, stored))
		ws.all[v] = w
	}
	return ws.all[v]
}

// in returns the weight's value in a graph. For a quantised one, that is its floats.
func (w *weight) in(g *graph) *value {
	dtype := w.stored.Type.DType()
	y := &value{graph: g, weight: w.stored, dtype: dtype}
	if w.scales != nil {
		g.needs(21)
		y = y.op("DequantizeLinear", &value{graph: g, weight: w.scales, dtype: raw.Float32})
		y.with(wire.Int("axis", 1), wire.Int("block_size", quant.Group)).of(raw.Float32)
	}
	y = y.cast(computed(y.dtype))
	y.shape = dimsOf(w.stored)
	return y
}

func dimsOf(t *wire.Tensor) []int {
	shape := make([]int, len(t.Dims))
	for i, n := range t.Dims {
		shape[i] = int(n)
	}
	return shape
}

// unpack returns a matrix's integers as Int8, and the scale of each group.
func unpack(q ops.Quantized) (integers, scales *tensor.Tensor) {
	whole, factors := make([]int8, 0, q.Rows*q.Columns), make([]float32, 0, q.Rows*q.Groups())
	q.Packed.Read(name, func(packed *raw.Tensor) {
		var codes [quant.Group]byte
		for i := range q.Rows {
			row := q.Row(packed.Bytes(), i)
			for group := range q.Groups() {
				row.Codes(&codes, group)
				for _, code := range codes[:min(quant.Group, q.Columns-group*quant.Group)] {
					whole = append(whole, int8(int(code)-q.Zero()))
				}
				factors = append(factors, row.Scale(group))
			}
		}
	})
	return tensor.FromSlice(whole, q.Rows, q.Columns), tensor.FromSlice(factors, q.Rows, q.Groups())
}
