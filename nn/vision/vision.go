// Package vision reads pictures into tensors, prepares and augments them, and turns tensors back
// into pictures.
//
// An image is a tensor of shape [channels, height, width]: Uint8 from 0 to 255, or floats from 0
// to 1. The functions that change an image also take a batch, with further dims in front, and
// treat all its images alike. They give what torchvision's give. Like the operations of tensors,
// they panic with a *tensor.Error when misused; what reads or writes a file returns an error.
package vision

import (
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/tensor"
)

// The dims of an image, counted from the end.
const (
	channelDim = -3
	rowDim     = -2
	columnDim  = -1
)

func refuse(op string, x *tensor.Tensor, format string, args ...any) *fault.Error {
	return fault.With(fault.New(op, format, args...), x.Shape())
}

// sizeOf returns the height and the width of an image or a mask, which has no dim of channels.
func sizeOf(op string, x *tensor.Tensor) (height, width int) {
	switch {
	case x == nil:
		panic(fault.New(op, "the image is nil"))
	case x.Rank() < 2 || x.Dim(rowDim) == 0 || x.Dim(columnDim) == 0:
		panic(refuse(op, x, "an image ends in a height and a width of at least 1"))
	}
	return x.Dim(rowDim), x.Dim(columnDim)
}

// channelsOf is for the operations to which colours matter.
func channelsOf(op string, x *tensor.Tensor) int {
	sizeOf(op, x)
	if x.Rank() < 3 {
		panic(refuse(op, x, "an image is [channels, height, width]"))
	}
	checkDType(op, x)
	return x.Dim(channelDim)
}

func checkDType(op string, x *tensor.Tensor) {
	if x.DType() != tensor.Uint8 && !x.DType().IsFloat() {
		panic(refuse(op, x, "an image holds uint8 or floats, not %v", x.DType()))
	}
}

func checkSize(op string, x *tensor.Tensor, height, width int) {
	sizeOf(op, x)
	if height < 1 || width < 1 {
		panic(refuse(op, x, "the height and the width must be at least 1, not %d and %d", height, width))
	}
}
