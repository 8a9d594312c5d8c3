package cpu

import (
	"github.com/adjoint-go/adjoint/internal/backend/cpu/conv"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/gemm"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/stencil"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// Layer is a float32 convolution of fixed shapes, for a compiled program. That keeps the packed weights
// from one call to the next, and goes on with each part of the result while it is in the cache.
type Layer struct {
	Packing Packing

	spec   kernel.Conv
	window kernel.Window
}

// Packing is the form in which a Layer reads its weights.
type Packing struct {
	conv.Packing
	depthwise bool
}

// NewLayer reports false if the kernel would decline operands of these shapes.
func NewLayer(k kernel.Conv, yShape, xShape, wShape []int) (l Layer, ok bool) {
	empty := func(shape []int) *raw.Tensor { return raw.Wrap(Backend.Host(), raw.Buffer{}, raw.Float32, shape, nil) }
	y, x, w := empty(yShape), empty(xShape), empty(wShape)
	l.spec = k
	if l.window, ok = convWindow(&l.spec.Geometry, x, w, y); !ok {
		return l, false
	}
	if depthwise(k.Geometry, w) {
		l.Packing.Len, l.Packing.depthwise = w.Size(), true
		return l, true
	}
	layout := func(shape []int) conv.Image[float32] {
		return conv.Dense[float32](nil, shape[0], shape[2], shape[3], shape[1])
	}
	l.Packing.Packing = conv.PackingOf(l.spec, layout(yShape), layout(xShape), l.window.Size)
	return l, true
}

// Pack fills the vector dst from the weights.
func (p Packing) Pack(dst, w *raw.Tensor) {
	var copies layoutCopies
	defer copies.finish()
	to, from := raw.Data[float32](dst), raw.Data[float32](copies.input(w, nil))
	if channels := w.Shape()[0]; p.depthwise {
		gemm.Transpose(to, channels, from, len(from)/channels, channels, len(from)/channels)
	} else {
		p.Packing.Pack(to, from)
	}
}

// Run computes y, which has its channels last, from the packed weights. It reads w, row-major, only if they are
// Transformed. The bias may be nil. Either it calls then on ranges of y's memory that cover it, and reports true, or it never does.
func (l *Layer) Run(y, x, w, packed, bias *raw.Tensor, then func(lo, hi int)) (followed bool) {
	var copies layoutCopies
	defer copies.finish()
	var shifts []float32
	if bias != nil {
		shifts = raw.Data[float32](copies.input(bias, nil))
	}
	if l.Packing.depthwise {
		source := stencilImage[float32](copies.inputImage(x))
		stencil.DepthwisePacked(l.window, stencilImage[float32](y), source, raw.Data[float32](packed), shifts, l.spec.ReLU, then)
		return then != nil
	}
	weights := conv.Weights[float32]{Data: raw.Data[float32](w), Size: l.window.Size}
	return conv.ForwardPacked(l.spec, convImage[float32](y), convSource[float32](&copies, x), weights, raw.Data[float32](packed), shifts, then)
}
