package cpu

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/isa"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// The bfloat16 dot-product instructions take two neighbours along the sum in each 32-bit lane. So a product
// of bfloat16 is one of float32 that is half as deep, with another instruction in its innermost loop.

func init() {
	Backend.FastProducts = func(dtype raw.DType) bool { return dtype == raw.BFloat16 && isa.Offered[isa.Active].BFloat16Dots }
}

// suitsPairs leaves out the products that memory limits, and those too small to repay pairing.
func suitsPairs(x, y *raw.Tensor) bool {
	const least = 16
	rows := x.Rank() - 2
	return x.DType() == y.DType() && Backend.FastProducts(x.DType()) && min(x.Shape()[rows], y.Shape()[rows], y.Shape()[rows+1]) >= least
}

// pairs returns a stack of bfloat16 matrices [..., k, n] as [..., k/2, n] pairs, with zeros after an odd k.
func (w *widenedOperands) pairs(t *raw.Tensor) *raw.Tensor {
	axis, shape, strides := t.Rank()-2, slices.Clone(t.Shape()), slices.Clone(t.Strides())
	k, n, step, across := shape[axis], shape[axis+1], strides[axis], strides[axis+1]
	shape[axis], strides[axis] = (k+1)/2, 2
	if step == 1 && k%2 == 0 && t.Offset()%2 == 0 && !slices.ContainsFunc(strides, func(s int) bool { return s%2 != 0 }) {
		for i := range strides { // they lie in pairs already
			strides[i] /= 2
		}
		return raw.Wrap(t.Place(), raw.Buffer{Host: t.Bytes()}, raw.Float32, shape, strides)
	}
	distinct := slices.Clone(shape)
	for i := range axis {
		if strides[i] == 0 {
			distinct[i] = 1
		}
	}
	paired := w.scratch(t, distinct)
	to, from := raw.Data[uint32](paired), raw.Data[uint16](t)
	parallel.For(len(to)/n, vectorGrain/n, func(lo, hi int) {
		for row := lo; row < hi; row++ {
			first := row % shape[axis] * 2
			start := first * step
			for i, left := axis-1, row/shape[axis]; i >= 0; i-- {
				start, left = start+left%distinct[i]*strides[i], left/distinct[i]
			}
			var second []uint16
			if first+1 < k {
				second = from[start+step:]
			}
			pairUp(to[row*n:][:n], from[start:], second, across)
		}
	})
	return paired.Expand(shape)
}

// pairUp joins two rows, of which the second may be nil for zeros.
func pairUp(to []uint32, first, second []uint16, stride int) {
	if stride == 1 && second != nil {
		first, second = first[:len(to)], second[:len(to)]
		for j := range to {
			to[j] = uint32(first[j]) | uint32(second[j])<<16
		}
		return
	}
	for j := range to {
		if to[j] = uint32(first[j*stride]); second != nil {
			to[j] |= uint32(second[j*stride]) << 16
		}
	}
}
