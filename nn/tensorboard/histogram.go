package tensorboard

import (
	"errors"
	"fmt"
	"math"

	"github.com/adjoint-go/adjoint/tensor"
)

// TensorBoard sorts these into wider buckets of its own.
const buckets = 128

type histogram struct {
	least, most, count, sum, sumOfSquares float64
	limits, counts                        []float64 // where each bucket ends, and how many it holds
}

func histogramOf(x *tensor.Tensor) (h histogram, err error) {
	if x == nil {
		return h, errors.New("the tensor is nil")
	}
	var values []float64
	if err := tensor.Try(func() { values = tensor.Values[float64](x) }); err != nil {
		return h, err
	}
	if len(values) == 0 {
		return h, errors.New("the tensor has no elements")
	}
	h = histogram{least: values[0], most: values[0], count: float64(len(values))}
	for _, v := range values {
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return h, fmt.Errorf("the tensor holds %v", v)
		}
		h.least, h.most, h.sum, h.sumOfSquares = min(h.least, v), max(h.most, v), h.sum+v, h.sumOfSquares+v*v
	}
	halfSpan := h.most/2 - h.least/2 // The whole may overflow.
	if halfSpan == 0 {
		h.limits, h.counts = []float64{h.most}, []float64{h.count}
		return h, nil
	}
	h.limits, h.counts = make([]float64, buckets), make([]float64, buckets)
	for i := range h.limits {
		h.limits[i] = min(2*(h.least/2+halfSpan*(float64(i+1)/buckets)), h.most)
	}
	for _, v := range values {
		h.counts[min(int((v/2-h.least/2)/halfSpan*buckets), buckets-1)]++
	}
	return h, nil
}
