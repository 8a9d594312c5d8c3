package vision

import (
	"image"
	"math"

	"github.com/adjoint-go/adjoint/tensor"
)

// Crop returns a region of an image, where X counts columns and Y counts rows. Whatever lies outside
// the image is zero.
func Crop(x *tensor.Tensor, region image.Rectangle) *tensor.Tensor {
	checkSize("Crop", x, region.Dy(), region.Dx())
	return window(window(x, rowDim, region.Min.Y, region.Dy()), columnDim, region.Min.X, region.Dx())
}

func window(x *tensor.Tensor, dim, start, length int) *tensor.Tensor {
	before := min(max(-start, 0), length)
	first := min(max(start, 0), x.Dim(dim))
	inside := min(length-before, x.Dim(dim)-first)
	x = x.Narrow(dim, first, inside)
	if inside == length {
		return x
	}
	return x.PadValue(dim, before, length-before-inside, 0)
}

// CenterCrop returns the middle of an image. One that is too small gets a border of zeros.
func CenterCrop(x *tensor.Tensor, height, width int) *tensor.Tensor {
	checkSize("CenterCrop", x, height, width)
	return Crop(x, regionAt(centred(x.Dim(rowDim), height), centred(x.Dim(columnDim), width), height, width))
}

// centred returns where a part begins. An odd margin is divided as torchvision divides it.
func centred(whole, part int) int {
	if part > whole {
		return (whole - part) / 2
	}
	return int(math.RoundToEven(float64(whole-part) / 2))
}

func regionAt(top, left, height, width int) image.Rectangle {
	return image.Rect(left, top, left+width, top+height)
}
