package nn

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

// CeilMode lets a pooling layer's last window overhang the input, so that nothing is left out.
func CeilMode() Option { return Option{"CeilMode", func(s *settings) { s.ceil = true }} }

// ExcludePadding makes average pooling divide by the number of real elements in each window.
func ExcludePadding() Option {
	return Option{"ExcludePadding", func(s *settings) { s.excludePadding = true }}
}

// pooling is how a window moves. Padding may be at most half the window.
type pooling struct {
	window               kernel.Window
	ceil, excludePadding bool
}

func (s settings) pooling(dims, size int) pooling {
	w := kernel.Window{
		Size:     s.kernelSize(dims, size),
		Stride:   s.pair(dims, "Stride", s.stride, 1),
		Padding:  s.pair(dims, "Padding", s.padding, 0),
		Dilation: s.pair(dims, "Dilation", s.dilation, 1),
	}
	if len(s.stride) == 0 {
		w.Stride = w.Size
	}
	if w.Padding[0] > w.Size[0]/2 || w.Padding[1] > w.Size[1]/2 {
		panic(refuse(s.op, nil, "Padding %v is more than half the window %v", w.Padding[2-dims:], w.Size[2-dims:]))
	}
	return pooling{w, s.ceil, s.excludePadding}
}

func (w *pooling) maximum(op string, dims int, x *tensor.Tensor) *tensor.Tensor {
	return onImages(op, dims, x, func(images *engine.Value) *engine.Value { return ops.MaxPool(op, images, w.window, w.ceil) })
}

func (w *pooling) average(op string, dims int, x *tensor.Tensor) *tensor.Tensor {
	return onImages(op, dims, x, func(images *engine.Value) *engine.Value {
		return ops.AvgPool(op, images, kernel.AvgPool{Window: w.window, CountPadding: !w.excludePadding}, w.ceil)
	})
}

// MaxPool1D is MaxPool2D for sequences [batch, channels, length].
type MaxPool1D struct{ pooling pooling }

// NewMaxPool1D returns a max pooling layer. It takes the options Stride, which is the window's size
// by default, Padding, Dilation and CeilMode.
func NewMaxPool1D(kernel int, opts ...Option) *MaxPool1D {
	return &MaxPool1D{configure("NewMaxPool1D", opts, "Stride", "Padding", "Dilation", "CeilMode").pooling(1, kernel)}
}

// Forward implements Module.
func (m *MaxPool1D) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	return p.Report(m, m.pooling.maximum("MaxPool1D", 1, p.adopt(x)))
}

// MaxPool2D keeps the maximum of each window of images [batch, channels, height, width], or of one
// without the batch dim. The first of equal maxima gets the gradient.
type MaxPool2D struct{ pooling pooling }

// NewMaxPool2D returns a max pooling layer. It takes the options KernelWidth, Stride, which is the
// window's size by default, Padding, Dilation and CeilMode.
func NewMaxPool2D(kernel int, opts ...Option) *MaxPool2D {
	return &MaxPool2D{configure("NewMaxPool2D", opts, "KernelWidth", "Stride", "Padding", "Dilation", "CeilMode").pooling(2, kernel)}
}

// Forward implements Module.
func (m *MaxPool2D) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	return p.Report(m, m.pooling.maximum("MaxPool2D", 2, p.adopt(x)))
}

// afterConvReLU is the convolver that runs on through a ReLU and this layer.
func (m *MaxPool2D) afterConvReLU(op string, x, weight, bias *engine.Value, g kernel.Geometry) *engine.Value {
	return ops.ConvReLU(op, x, weight, bias, g, &ops.Pooling{Name: "MaxPool2D", Window: m.pooling.window, Ceil: m.pooling.ceil})
}

// AvgPool1D is AvgPool2D for sequences [batch, channels, length].
type AvgPool1D struct{ pooling pooling }

// NewAvgPool1D returns an average pooling layer. It takes the options Stride, which is the window's
// size by default, Padding, ExcludePadding and CeilMode.
func NewAvgPool1D(kernel int, opts ...Option) *AvgPool1D {
	return &AvgPool1D{configure("NewAvgPool1D", opts, "Stride", "Padding", "ExcludePadding", "CeilMode").pooling(1, kernel)}
}

// Forward implements Module.
func (a *AvgPool1D) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	return p.Report(a, a.pooling.average("AvgPool1D", 1, p.adopt(x)))
}

// AvgPool2D takes the mean of each window of images [batch, channels, height, width], or of one
// without the batch dim.
type AvgPool2D struct{ pooling pooling }

// NewAvgPool2D returns an average pooling layer. It takes the options KernelWidth, Stride, which is
// the window's size by default, Padding, ExcludePadding and CeilMode.
func NewAvgPool2D(kernel int, opts ...Option) *AvgPool2D {
	return &AvgPool2D{configure("NewAvgPool2D", opts, "KernelWidth", "Stride", "Padding", "ExcludePadding", "CeilMode").pooling(2, kernel)}
}

// Forward implements Module.
func (a *AvgPool2D) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	return p.Report(a, a.pooling.average("AvgPool2D", 2, p.adopt(x)))
}
