package cpu

import (
	"github.com/adjoint-go/adjoint/internal/backend/cpu/stencil"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

func init() {
	registerImageKernel(maxPool[float32], maxPool[float64])
	registerImageKernel(maxPoolGrad[float32], maxPoolGrad[float64])
	registerImageKernel(avgPool[float32], avgPool[float64])
	registerImageKernel(avgPoolGrad[float32], avgPoolGrad[float64])
}

// stencilImage views a tensor that has its channels last.
func stencilImage[T stencil.Float](t *raw.Tensor) stencil.Image[T] {
	shape := t.Shape()
	return stencil.Image[T]{Data: raw.Data[T](t), Batch: shape[0], Height: shape[2], Width: shape[3], Channels: shape[1]}
}

func maxPool[T stencil.Float](k kernel.MaxPool, a kernel.Args) bool {
	if !simplifyWindow(&k.Window, a.In[0], a.Out[0]) {
		return false
	}
	var copies layoutCopies
	defer copies.finish()
	var places []int32
	if a.Out[1] != nil {
		places = raw.Data[int32](copies.outputImage(a.Out[1]))
	}
	stencil.MaxPool(k.Window, stencilImage[T](copies.outputImage(a.Out[0])), places, stencilImage[T](copies.inputImage(a.In[0])))
	return true
}

func maxPoolGrad[T stencil.Float](k kernel.MaxPoolGrad, a kernel.Args) bool {
	if !simplifyWindow(&k.Window, a.Out[0], a.In[0]) {
		return false
	}
	var copies layoutCopies
	defer copies.finish()
	dx, dy := stencilImage[T](copies.outputImage(a.Out[0])), stencilImage[T](copies.inputImage(a.In[0]))
	stencil.MaxPoolGrad(k.Window, dx, dy, raw.Data[int32](copies.inputImage(a.In[1])))
	return true
}

func avgPool[T stencil.Float](k kernel.AvgPool, a kernel.Args) bool {
	if !simplifyWindow(&k.Window, a.In[0], a.Out[0]) {
		return false
	}
	var copies layoutCopies
	defer copies.finish()
	stencil.AvgPool(k, stencilImage[T](copies.outputImage(a.Out[0])), stencilImage[T](copies.inputImage(a.In[0])))
	return true
}

func avgPoolGrad[T stencil.Float](k kernel.AvgPoolGrad, a kernel.Args) bool {
	if !simplifyWindow(&k.Window, a.Out[0], a.In[0]) {
		return false
	}
	var copies layoutCopies
	defer copies.finish()
	stencil.AvgPoolGrad(kernel.AvgPool(k), stencilImage[T](copies.outputImage(a.Out[0])), stencilImage[T](copies.inputImage(a.In[0])))
	return true
}
