package nn

import (
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

// volumePooling is how a window moves along the depth of volumes, and across their slices.
type volumePooling struct{ deep, flat pooling }

func (s settings) volumePooling(size int) volumePooling {
	deep, flat := s.byDepth()
	return volumePooling{deep.pooling(1, s.depthOf(size)), flat.pooling(2, size)}
}

// imagePooler is a pooling layer for images, given the name to refuse under and their number of dims.
type imagePooler func(op string, dims int, images *tensor.Tensor) *tensor.Tensor

func poolVolumes(op string, x *tensor.Tensor, flat, deep imagePooler) *tensor.Tensor {
	onValues := func(pool imagePooler, part string) func(*engine.Value) *engine.Value {
		return func(images *engine.Value) *engine.Value { return unwrap(pool(op+part, 2, wrap(images))) }
	}
	return onVolumes(op, x, func(volumes *engine.Value) *engine.Value {
		return ops.PoolVolume(volumes, onValues(flat, " on each slice"), onValues(deep, " along the depth"))
	})
}

// MaxPool3D is MaxPool2D for volumes [batch, channels, depth, height, width].
type MaxPool3D struct{ pooling volumePooling }

// NewMaxPool3D returns a max pooling layer. It takes NewMaxPool2D's options, with one number or three, and KernelDepth.
func NewMaxPool3D(kernel int, opts ...Option) *MaxPool3D {
	return &MaxPool3D{configure("NewMaxPool3D", opts, "KernelDepth", "KernelWidth", "Stride", "Padding", "Dilation", "CeilMode").volumePooling(kernel)}
}

// Forward implements Module.
func (m *MaxPool3D) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	return p.Report(m, poolVolumes("MaxPool3D", p.adopt(x), m.pooling.flat.maximum, m.pooling.deep.maximum))
}

// AvgPool3D is AvgPool2D for volumes [batch, channels, depth, height, width].
type AvgPool3D struct{ pooling volumePooling }

// NewAvgPool3D returns an average pooling layer. It takes NewAvgPool2D's options, with one number or three, and KernelDepth.
func NewAvgPool3D(kernel int, opts ...Option) *AvgPool3D {
	return &AvgPool3D{configure("NewAvgPool3D", opts, "KernelDepth", "KernelWidth", "Stride", "Padding", "ExcludePadding", "CeilMode").volumePooling(kernel)}
}

// Forward implements Module.
func (a *AvgPool3D) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	return p.Report(a, poolVolumes("AvgPool3D", p.adopt(x), a.pooling.flat.average, a.pooling.deep.average))
}

// volumeSize is the size that adaptive pooling gives to volumes.
type volumeSize struct{ deep, flat outputSize }

func newVolumeSize(op string, depth, height, width int) volumeSize {
	return volumeSize{newOutputSize(op, depth), newOutputSize(op, height, width)}
}

func (s volumeSize) pool(op string, x *tensor.Tensor, pool func(string, *engine.Value, [2]int) *engine.Value) *tensor.Tensor {
	to := func(size outputSize) imagePooler {
		return func(op string, dims int, images *tensor.Tensor) *tensor.Tensor {
			return size.pool(op, dims, images, pool)
		}
	}
	return poolVolumes(op, x, to(s.flat), to(s.deep))
}

// AdaptiveAvgPool3D is an AvgPool3D that chooses its windows to give one size for every input.
type AdaptiveAvgPool3D struct{ size volumeSize }

// NewAdaptiveAvgPool3D returns a layer whose outputs have the given size.
func NewAdaptiveAvgPool3D(depth, height, width int) *AdaptiveAvgPool3D {
	return &AdaptiveAvgPool3D{newVolumeSize("NewAdaptiveAvgPool3D", depth, height, width)}
}

// Forward implements Module.
func (a *AdaptiveAvgPool3D) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	return p.Report(a, a.size.pool("AdaptiveAvgPool3D", p.adopt(x), ops.AdaptiveAvgPool))
}

// AdaptiveMaxPool3D is a MaxPool3D that chooses its windows to give one size for every input.
type AdaptiveMaxPool3D struct{ size volumeSize }

// NewAdaptiveMaxPool3D returns a layer whose outputs have the given size.
func NewAdaptiveMaxPool3D(depth, height, width int) *AdaptiveMaxPool3D {
	return &AdaptiveMaxPool3D{newVolumeSize("NewAdaptiveMaxPool3D", depth, height, width)}
}

// Forward implements Module.
func (a *AdaptiveMaxPool3D) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	return p.Report(a, a.size.pool("AdaptiveMaxPool3D", p.adopt(x), ops.AdaptiveMaxPool))
}
