package nn

import (
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/kernel"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

// MaxPool2D keeps the maximum of each window of an image. The first of equal maxima gets the gradient.
type MaxPool2D struct{ window kernel.Window }

// NewMaxPool2D returns a max pooling layer with square windows. It takes the options Stride, which
// is the window's size by default, Padding and Dilation.
func NewMaxPool2D(kernel int, opts ...Option) *MaxPool2D {
	return &MaxPool2D{configure("NewMaxPool2D", opts, "Stride", "Padding", "Dilation").window(kernel)}
}

func (s settings) window(size int) kernel.Window {
	s.requirePositive("the window size", size)
	return kernel.Window{
		Size:     [2]int{size, size},
		Stride:   s.pair("Stride", s.stride, size, 1),
		Padding:  s.pair("Padding", s.padding, 0, 0),
		Dilation: s.pair("Dilation", s.dilation, 1, 1),
	}
}

// Forward implements Module.
func (m *MaxPool2D) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	return onImages(p, x, func(images *engine.Value) *engine.Value { return ops.MaxPool("MaxPool2D", images, m.window, false) })
}
