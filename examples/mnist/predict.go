package main

import (
	"fmt"
	"image"
	"io"
	"math"

	"golang.org/x/image/draw"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

func predict(w io.Writer, model nn.Module, p *plan, picture *image.Gray) error {
	scores, err := score(model, prepared(picture, p.width, p.height).Unsqueeze(0))
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "prediction: %v (probability %.3f)\n", scores.ArgMax(1).Item(), scores.Max().Exp())
	return err
}

// prepared makes a picture look like the training images: light ink on black, in their size.
func prepared(picture *image.Gray, width, height int) *tensor.Tensor {
	pixels := pixelsOf(picture)
	if picture.Rect.Size() == image.Pt(width, height) && hasBlackMargin(pixels) {
		return brightened(pixels)
	}
	return framed(digitIn(inkOf(pixels)), width, height)
}

// hasBlackMargin reports whether two thirds of the outer two rows and columns are black.
func hasBlackMargin(pixels *tensor.Tensor) bool {
	var margin []*tensor.Tensor
	for dim := range 2 {
		depth := min(2, pixels.Dim(dim))
		margin = append(margin, pixels.Narrow(dim, 0, depth).Reshape(-1), pixels.Narrow(dim, pixels.Dim(dim)-depth, depth).Reshape(-1))
	}
	return tensor.Concat(0, margin...).LtScalar(8).Mean().Item() > 2.0/3
}

// framed prepares ink as MNIST's was: it fills 20/28 of the frame, with its centre of mass in the middle.
func framed(ink *tensor.Tensor, width, height int) *tensor.Tensor {
	picture := pictureOf(ink)
	var box image.Rectangle
	var mass, sumX, sumY float64
	for i, v := range picture.Pix {
		if x, y := i%picture.Stride, i/picture.Stride; v > faintestInk {
			box = box.Union(image.Rect(x, y, x+1, y+1))
			mass, sumX, sumY = mass+1, sumX+float64(x)+0.5, sumY+float64(y)+0.5
		}
	}
	frame := image.NewGray(image.Rect(0, 0, width, height))
	if box.Empty() {
		return pixelsOf(frame)
	}
	scale := 20.0 / 28 * min(float64(width)/float64(box.Dx()), float64(height)/float64(box.Dy()))
	place := func(p image.Point) image.Point {
		return image.Pt(int(math.Round((float64(p.X)-sumX/mass)*scale))+width/2, int(math.Round((float64(p.Y)-sumY/mass)*scale))+height/2)
	}
	target := image.Rectangle{Min: place(box.Min), Max: place(box.Max)}
	target.Max = image.Pt(max(target.Max.X, target.Min.X+1), max(target.Max.Y, target.Min.Y+1)) // a thin stroke still shows
	draw.CatmullRom.Scale(frame, target, picture, box, draw.Src, nil)
	return brightened(pixelsOf(frame))
}
