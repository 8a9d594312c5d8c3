package vision

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/core/resample"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

// Filter says how resizing mixes pixels.
type Filter int

// The filters. Bilinear and Bicubic widen as an image shrinks, so that fine patterns do not alias.
const (
	Bilinear Filter = iota // torchvision's default
	Bicubic
	Nearest // mixes nothing, so it suits masks of any dtype; torchvision calls it NEAREST_EXACT
)

// Resize returns an image at another size, in its own dtype. Floats have a derivative.
func Resize(x *tensor.Tensor, height, width int, filter Filter) *tensor.Tensor {
	const op = "Resize"
	checkSize(op, x, height, width)
	switch filter {
	case Bilinear, Bicubic:
		checkDType(op, x)
	case Nearest:
	default:
		panic(refuse(op, x, "there is no filter %d", filter))
	}
	if x.Dim(rowDim) == height && x.Dim(columnDim) == width {
		return x
	}
	rows, columns := filter.table(x.Dim(rowDim), height), filter.table(x.Dim(columnDim), width)
	if x.DType() == tensor.Uint8 && filter != Nearest {
		return (*tensor.Tensor)(engine.ApplyConstant(&resizeBytes{rows, columns}, (*engine.Value)(x)))
	}
	return (*tensor.Tensor)(ops.Resample(op, (*engine.Value)(x),
		ops.Resampling{Axis: x.Rank() + rowDim, Table: rows}, ops.Resampling{Axis: x.Rank() + columnDim, Table: columns}))
}

// ResizeShorter resizes an image so that its shorter side has the given length. The other keeps its
// proportion, rounded down.
func ResizeShorter(x *tensor.Tensor, side int, filter Filter) *tensor.Tensor {
	checkSize("ResizeShorter", x, side, side)
	height, width := float64(x.Dim(rowDim)), float64(x.Dim(columnDim))
	longer := int(min(float64(side)*max(height, width)/min(height, width), math.MaxInt32))
	if height < width {
		return Resize(x, side, longer, filter)
	}
	return Resize(x, longer, side, filter)
}

func (f Filter) table(inputs, outputs int) resample.Table {
	scale := float64(inputs) / float64(outputs)
	centre := func(output int) float64 { return scale*(float64(output)+0.5) - 0.5 }
	switch f {
	case Nearest:
		return resample.Pick(inputs, outputs, func(output int) int { return int((2*int64(output) + 1) * int64(inputs) / (2 * int64(outputs))) })
	case Bicubic:
		return resample.Cubic(-0.5).Table(inputs, outputs, centre, max(scale, 1), resample.DropOutside)
	}
	return resample.Triangle.Table(inputs, outputs, centre, max(scale, 1), resample.DropOutside)
}
