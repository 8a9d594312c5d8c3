package cpu

import (
	"github.com/adjoint-go/adjoint/internal/conv"
	"github.com/adjoint-go/adjoint/internal/gemm"
	"github.com/adjoint-go/adjoint/internal/kernel"
	"github.com/adjoint-go/adjoint/internal/raw"
	"github.com/adjoint-go/adjoint/internal/stencil"
)

func init() {
	registerImageKernel(convForward[float32], convForward[float64])
	registerImageKernel(convInputGrad[float32], convInputGrad[float64])
	registerImageKernel(convWeightGrad[float32], convWeightGrad[float64])
}

func convForward[T gemm.Float](k kernel.Conv, a kernel.Args) {
	var copies layoutCopies
	defer copies.finish()
	y, w := copies.outputImage(a.Out[0]), copies.input(a.In[1], nil)
	var bias []T
	if a.In[2] != nil {
		bias = raw.Data[T](copies.input(a.In[2], nil))
	}
	if window, ok := depthwiseWindow(k.Geometry, w); ok {
		stencil.Depthwise(window, stencilImage[T](y), stencilImage[T](copies.inputImage(a.In[0])), raw.Data[T](w), bias, k.ReLU)
		return
	}
	conv.Forward(k, convImage[T](y), convSource[T](&copies, a.In[0]), convWeights[T](w), bias)
}

func convInputGrad[T gemm.Float](k kernel.ConvInputGrad, a kernel.Args) {
	var copies layoutCopies
	defer copies.finish()
	dx, w := copies.outputImage(a.Out[0]), copies.input(a.In[1], nil)
	if window, ok := depthwiseWindow(k.Geometry, w); ok {
		stencil.DepthwiseInputGrad(window, stencilImage[T](dx), stencilImage[T](copies.inputImage(a.In[0])), raw.Data[T](w))
		return
	}
	conv.InputGrad(k.Geometry, convImage[T](dx), convSource[T](&copies, a.In[0]), convWeights[T](w))
}

func convWeightGrad[T gemm.Float](k kernel.ConvWeightGrad, a kernel.Args) {
	var copies layoutCopies
	defer copies.finish()
	dw, dy := copies.output(a.Out[0], nil), copies.inputImage(a.In[1])
	if window, ok := depthwiseWindow(k.Geometry, dw); ok {
		stencil.DepthwiseWeightGrad(window, raw.Data[T](dw), stencilImage[T](copies.inputImage(a.In[0])), stencilImage[T](dy))
		return
	}
	conv.WeightGrad(k.Geometry, convWeights[T](dw), convSource[T](&copies, a.In[0]), convImage[T](dy))
}

// depthwiseWindow reports whether each of several channels has one filter of its own.
func depthwiseWindow(g kernel.Geometry, weights *raw.Tensor) (kernel.Window, bool) {
	shape := weights.Shape()
	window := kernel.Window{Size: [2]int(shape[2:]), Stride: g.Stride, Padding: g.Padding, Dilation: g.Dilation}
	return window, g.Groups > 1 && shape[0] == g.Groups && shape[1] == 1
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
