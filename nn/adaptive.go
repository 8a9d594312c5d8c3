package nn

import (
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

// outputSize is the height and width that adaptive pooling gives.
type outputSize [2]int

func newOutputSize(op string, size ...int) outputSize {
	return settings{op: op}.pair(len(size), "the output size", size, 1)
}

func (s outputSize) pool(op string, dims int, x *tensor.Tensor, pool func(string, *engine.Value, [2]int) *engine.Value) *tensor.Tensor {
	return onImages(op, dims, x, func(images *engine.Value) *engine.Value { return pool(op, images, s) })
}

// AdaptiveAvgPool1D is an AvgPool1D that chooses its windows to give one length for every input.
type AdaptiveAvgPool1D struct{ size outputSize }

// NewAdaptiveAvgPool1D returns a layer whose outputs have the given length.
func NewAdaptiveAvgPool1D(length int) *AdaptiveAvgPool1D {
	return &AdaptiveAvgPool1D{newOutputSize("NewAdaptiveAvgPool1D", length)}
}

// Forward implements Module.
func (a *AdaptiveAvgPool1D) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	return p.Report(a, a.size.pool("AdaptiveAvgPool1D", 1, p.adopt(x), ops.AdaptiveAvgPool))
}

// AdaptiveAvgPool2D is an AvgPool2D that chooses its windows to give one size for every input.
type AdaptiveAvgPool2D struct{ size outputSize }

// NewAdaptiveAvgPool2D returns a layer whose outputs have the given size. 1 by 1 is the mean of each channel.
func NewAdaptiveAvgPool2D(height, width int) *AdaptiveAvgPool2D {
	return &AdaptiveAvgPool2D{newOutputSize("NewAdaptiveAvgPool2D", height, width)}
}

// Forward implements Module.
func (a *AdaptiveAvgPool2D) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	return p.Report(a, a.size.pool("AdaptiveAvgPool2D", 2, p.adopt(x), ops.AdaptiveAvgPool))
}

// AdaptiveMaxPool1D is a MaxPool1D that chooses its windows to give one length for every input.
type AdaptiveMaxPool1D struct{ size outputSize }

// NewAdaptiveMaxPool1D returns a layer whose outputs have the given length.
func NewAdaptiveMaxPool1D(length int) *AdaptiveMaxPool1D {
	return &AdaptiveMaxPool1D{newOutputSize("NewAdaptiveMaxPool1D", length)}
}

// Forward implements Module.
func (a *AdaptiveMaxPool1D) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	return p.Report(a, a.size.pool("AdaptiveMaxPool1D", 1, p.adopt(x), ops.AdaptiveMaxPool))
}

// AdaptiveMaxPool2D is a MaxPool2D that chooses its windows to give one size for every input.
type AdaptiveMaxPool2D struct{ size outputSize }

// NewAdaptiveMaxPool2D returns a layer whose outputs have the given size.
func NewAdaptiveMaxPool2D(height, width int) *AdaptiveMaxPool2D {
	return &AdaptiveMaxPool2D{newOutputSize("NewAdaptiveMaxPool2D", height, width)}
}

// Forward implements Module.
func (a *AdaptiveMaxPool2D) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	return p.Report(a, a.size.pool("AdaptiveMaxPool2D", 2, p.adopt(x), ops.AdaptiveMaxPool))
}
