package main

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"math"
	"os"

	"golang.org/x/image/draw"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

const mostPixels = 1 << 26

func predict(w io.Writer, model nn.Module, p *plan, picture *image.Gray) error {
	if picture.Rect.Size() != image.Pt(p.width, p.height) {
		picture = framed(picture, p.width, p.height)
	}
	scores, err := score(model, tensor.FromSlice(picture.Pix, 1, p.height, p.width))
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "prediction: %v (probability %.3f)\n", scores.ArgMax(1).Item(), scores.Max().Exp())
	return err
}

// readPicture returns a PNG file as light ink on black, like the training images. No path gives nil.
func readPicture(path string) (*image.Gray, error) {
	if path == "" {
		return nil, nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if size, err := png.DecodeConfig(bytes.NewReader(content)); err == nil && int64(size.Width)*int64(size.Height) > mostPixels {
		return nil, fmt.Errorf("%s has more than %d pixels", path, mostPixels)
	}
	source, err := png.Decode(bytes.NewReader(content))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	// Whatever is transparent is paper: white, unless that hides the ink.
	for _, paper := range []color.Color{color.White, color.Black} {
		picture := image.NewGray(source.Bounds())
		draw.Draw(picture, picture.Rect, image.NewUniform(paper), image.Point{}, draw.Src)
		draw.Draw(picture, picture.Rect, source, image.Point{}, draw.Over)
		pixels := tensor.FromSlice(picture.Pix, picture.Rect.Dy(), picture.Rect.Dx()).Cast(tensor.Float32)
		border := tensor.Concat(0, pixels.Select(0, 0), pixels.Select(0, -1), pixels.Select(1, 0), pixels.Select(1, -1))
		sorted, _ := border.Sort(0)
		ink := pixels.Sub(sorted.Select(0, sorted.Dim(0)/2)).Abs()
		if strongest := ink.Max().Item(); strongest > 0 {
			picture.Pix = tensor.Values[uint8](ink.MulScalar(255 / strongest).Round())
			return picture, nil
		}
	}
	return nil, fmt.Errorf("%s is blank", path)
}

// framed prepares a picture as MNIST's were: the ink fills 20/28 of the frame, with its centre of mass in the middle.
func framed(picture *image.Gray, width, height int) *image.Gray {
	var box image.Rectangle
	var mass, sumX, sumY float64
	for i, v := range picture.Pix {
		if x, y := i%picture.Stride, i/picture.Stride; v > 96 {
			box = box.Union(image.Rect(x, y, x+1, y+1))
			mass, sumX, sumY = mass+1, sumX+float64(x)+0.5, sumY+float64(y)+0.5
		}
	}
	scale := 20.0 / 28 * min(float64(width)/float64(box.Dx()), float64(height)/float64(box.Dy()))
	place := func(p image.Point) image.Point {
		return image.Pt(int(math.Round((float64(p.X)-sumX/mass)*scale))+width/2, int(math.Round((float64(p.Y)-sumY/mass)*scale))+height/2)
	}
	target, frame := image.Rectangle{Min: place(box.Min), Max: place(box.Max)}, image.NewGray(image.Rect(0, 0, width, height))
	target.Max = image.Pt(max(target.Max.X, target.Min.X+1), max(target.Max.Y, target.Min.Y+1)) // a thin stroke still shows
	draw.CatmullRom.Scale(frame, target, picture, box, draw.Src, nil)
	return frame
}
