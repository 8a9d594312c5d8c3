package cpu

import (
	"github.com/adjoint-go/adjoint/internal/backend/cpu/conv"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/gemm"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/stencil"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

func init() {
	registerConv(func(k kernel.Conv) kernel.Masks { return k.Masks }, convForward[float32], convForward[float64])
	registerConv(func(k kernel.ConvInputGrad) kernel.Masks { return k.Masks }, convInputGrad[float32], convInputGrad[float64])
	registerConv(func(k kernel.ConvWeightGrad) kernel.Masks { return k.Masks }, convWeightGrad[float32], convWeightGrad[float64])
}

func registerConv[S kernel.Spec](masksOf func(S) kernel.Masks, single, double func(S, kernel.Args) bool) {
	registerImageKernel(withMasks[float32](masksOf, single), withMasks[float64](masksOf, double))
}

func withMasks[T gemm.Float, S kernel.Spec](masksOf func(S) kernel.Masks, plain func(S, kernel.Args) bool) func(S, kernel.Args) bool {
	return func(k S, a kernel.Args) bool {
		if !plain(k, a) {
			return false
		}
		masks, out := masksOf(k), a.Out[0]
		if masks[0] && bothNonFinite(a.In[1], out) || masks[1] && bothNonFinite(a.In[0], out) {
			applyMasks[T](masks, out, a.In[0], a.In[1], func(out, x, y *raw.Tensor) {
				plain(k, kernel.Args{In: kernel.In{x, y}, Out: kernel.Out{out}})
			})
		}
		return true
	}
}

// bothNonFinite looks at the smaller tensor first, which nearly always settles it.
func bothNonFinite(a, b *raw.Tensor) bool {
	if a.Size() > b.Size() {
		a, b = b, a
	}
	return holdsNonFinite(a) && holdsNonFinite(b)
}

func convForward[T gemm.Float](k kernel.Conv, a kernel.Args) bool {
	window, ok := convWindow(&k.Geometry, a.In[0], a.In[1], a.Out[0])
	if !ok {
		return false
	}
	var copies layoutCopies
	defer copies.finish()
	y, w := copies.outputImage(a.Out[0]), copies.input(a.In[1], nil)
	var bias []T
	if a.In[2] != nil {
		bias = raw.Data[T](copies.input(a.In[2], nil))
	}
	if depthwise(k.Geometry, w) {
		stencil.Depthwise(window, stencilImage[T](y), stencilImage[T](copies.inputImage(a.In[0])), raw.Data[T](w), bias, k.ReLU)
		return true
	}
	conv.Forward(k, convImage[T](y), convSource[T](&copies, a.In[0]), convWeights[T](w), bias)
	return true
}

func convInputGrad[T gemm.Float](k kernel.ConvInputGrad, a kernel.Args) bool {
	window, ok := convWindow(&k.Geometry, a.Out[0], a.In[1], a.In[0])
	if !ok {
		return false
	}
	var copies layoutCopies
	defer copies.finish()
	dx, w := copies.outputImage(a.Out[0]), copies.input(a.In[1], nil)
	if depthwise(k.Geometry, w) {
		stencil.DepthwiseInputGrad(window, stencilImage[T](dx), stencilImage[T](copies.inputImage(a.In[0])), raw.Data[T](w))
		return true
	}
	conv.InputGrad(k.Geometry, convImage[T](dx), convSource[T](&copies, a.In[0]), convWeights[T](w))
	return true
}

func convWeightGrad[T gemm.Float](k kernel.ConvWeightGrad, a kernel.Args) bool {
	window, ok := convWindow(&k.Geometry, a.In[0], a.Out[0], a.In[1])
	if !ok {
		return false
	}
	var copies layoutCopies
	defer copies.finish()
	dw, dy := copies.output(a.Out[0], nil), copies.inputImage(a.In[1])
	if depthwise(k.Geometry, dw) {
		stencil.DepthwiseWeightGrad(window, raw.Data[T](dw), stencilImage[T](copies.inputImage(a.In[0])), stencilImage[T](dy))
		return true
	}
	conv.WeightGrad(k.Geometry, convWeights[T](dw), convSource[T](&copies, a.In[0]), convImage[T](dy))
	return true
}

// convWindow is simplifyWindow for a convolution.
func convWindow(g *kernel.Geometry, x, weights, y *raw.Tensor) (w kernel.Window, ok bool) {
	w = kernel.Window{Size: [2]int(weights.Shape()[2:]), Stride: g.Stride, Padding: g.Padding, Dilation: g.Dilation}
	ok = simplifyWindow(&w, x, y)
	g.Stride, g.Dilation = w.Stride, w.Dilation
	return w, ok
}

// depthwise reports whether each of several channels has one filter of its own.
func depthwise(g kernel.Geometry, weights *raw.Tensor) bool {
	return g.Groups > 1 && weights.Shape()[0] == g.Groups && weights.Shape()[1] == 1
}

func convWeights[T gemm.Float](t *raw.Tensor) conv.Weights[T] {
	return conv.Weights[T]{Data: raw.Data[T](t), Size: [2]int(t.Shape()[2:])}
}

// convImage views a tensor that has its channels last.
func convImage[T gemm.Float](t *raw.Tensor) conv.Image[T] {
	shape := t.Shape()
	return conv.Dense(raw.Data[T](t), shape[0], shape[2], shape[3], shape[1])
}

// convSource views an image to take patches from, which may also be row-major.
func convSource[T gemm.Float](copies *layoutCopies, t *raw.Tensor) conv.Image[T] {
	if !t.Contiguous() {
		return convImage[T](copies.inputImage(t))
	}
	m := convImage[T](t)
	if area := m.Height * m.Width; area > 1 {
		m.RowStride, m.ColStride, m.ChannelStride = m.Width, 1, area
	}
	return m
}
