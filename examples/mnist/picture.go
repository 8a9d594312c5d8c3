package main

import (
	"fmt"
	"image"

	"github.com/adjoint-go/adjoint/nn/vision"
	"github.com/adjoint-go/adjoint/tensor"
)

const longestSide = 256 // Larger pictures are shrunk to this.

// readPicture returns an image file in grey and upright. No path gives nil.
func readPicture(path string) (*image.Gray, error) {
	if path == "" {
		return nil, nil
	}
	x, err := vision.Read(path, vision.Gray(), vision.KeepAlpha(), vision.Float(), vision.MaxPixels(1<<26))
	if err != nil {
		return nil, err
	}
	grey, opacity := x.Select(0, 0), x.Select(0, 1)
	// Whatever is transparent is paper: white, unless that hides the ink.
	for _, paper := range []float64{1, 0} {
		if pixels := grey.SubScalar(paper).Mul(opacity).AddScalar(paper); pixels.Max().Item()-pixels.Min().Item() > 0.5/255 {
			return pictureOf(shrunk(pixels).MulScalar(255)), nil
		}
	}
	return nil, fmt.Errorf("%s is blank", path)
}

func shrunk(pixels *tensor.Tensor) *tensor.Tensor {
	height, width := pixels.Dim(0), pixels.Dim(1)
	side := max(height, width, longestSide)
	return vision.Resize(pixels, max(height*longestSide/side, 1), max(width*longestSide/side, 1), vision.Bilinear)
}

func pixelsOf(picture *image.Gray) *tensor.Tensor {
	return tensor.FromSlice(picture.Pix, picture.Rect.Dy(), picture.Rect.Dx()).Cast(tensor.Float32)
}

func pictureOf(pixels *tensor.Tensor) *image.Gray {
	return &image.Gray{Pix: tensor.Values[uint8](pixels.Round()), Stride: pixels.Dim(1), Rect: image.Rect(0, 0, pixels.Dim(1), pixels.Dim(0))}
}
