package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"image/color"
	_ "image/gif" // The formats that image.Decode knows.
	_ "image/jpeg"
	_ "image/png"
	"os"
	"slices"

	"golang.org/x/image/draw"

	"github.com/adjoint-go/adjoint/tensor"
)

const (
	mostPixels  = 1 << 26
	longestSide = 256 // Larger pictures are shrunk to this.
)

// readPicture returns an image file in grey and upright. No path gives nil.
func readPicture(path string) (*image.Gray, error) {
	if path == "" {
		return nil, nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	size, format, err := image.DecodeConfig(bytes.NewReader(content))
	if err != nil {
		return nil, fmt.Errorf("%s is not a PNG, JPEG or GIF image: %w", path, err)
	}
	if int64(size.Width)*int64(size.Height) > mostPixels {
		return nil, fmt.Errorf("%s has more than %d pixels", path, mostPixels)
	}
	source, _, err := image.Decode(bytes.NewReader(content))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	// Whatever is transparent is paper: white, unless that hides the ink.
	for _, paper := range []color.Color{color.White, color.Black} {
		picture := image.NewGray(source.Bounds())
		draw.Draw(picture, picture.Rect, image.NewUniform(paper), image.Point{}, draw.Src)
		draw.Draw(picture, picture.Rect, source, picture.Rect.Min, draw.Over)
		if len(picture.Pix) == 0 || slices.Min(picture.Pix) == slices.Max(picture.Pix) {
			continue
		}
		if picture = shrunk(picture); format == "jpeg" {
			picture = upright(picture, exifOrientation(content))
		}
		return picture, nil
	}
	return nil, fmt.Errorf("%s is blank", path)
}

func shrunk(picture *image.Gray) *image.Gray {
	size := picture.Rect.Size()
	side := max(size.X, size.Y)
	if side <= longestSide {
		return picture
	}
	small := image.NewGray(image.Rect(0, 0, max(size.X*longestSide/side, 1), max(size.Y*longestSide/side, 1)))
	draw.BiLinear.Scale(small, small.Rect, picture, picture.Rect, draw.Src, nil)
	return small
}

// exifOrientation finds how the camera was held, from 1 to 8: a phone does not turn the pixels. It
// looks for the tag's entry, a number 0x0112 and one 16-bit value, near the start of the Exif data.
func exifOrientation(jpeg []byte) uint16 {
	_, exif, _ := bytes.Cut(jpeg, []byte("Exif\x00\x00"))
	entry, order := "\x01\x12\x00\x03\x00\x00\x00\x01", binary.ByteOrder(binary.BigEndian)
	if bytes.HasPrefix(exif, []byte("II")) {
		entry, order = "\x12\x01\x03\x00\x01\x00\x00\x00", binary.LittleEndian
	}
	_, value, _ := bytes.Cut(exif[:min(len(exif), 1<<16)], []byte(entry))
	if len(value) < 2 {
		return 1
	}
	return order.Uint16(value)
}

func upright(picture *image.Gray, orientation uint16) *image.Gray {
	pixels := pixelsOf(picture)
	if orientation >= 5 && orientation <= 8 {
		pixels = pixels.T()
	}
	flips := map[uint16][]int{2: {1}, 3: {0, 1}, 4: {0}, 6: {1}, 7: {0, 1}, 8: {0}}
	for _, dim := range flips[orientation] {
		pixels = pixels.Flip(dim)
	}
	return pictureOf(pixels)
}

func pixelsOf(picture *image.Gray) *tensor.Tensor {
	return tensor.FromSlice(picture.Pix, picture.Rect.Dy(), picture.Rect.Dx()).Cast(tensor.Float32)
}

func pictureOf(pixels *tensor.Tensor) *image.Gray {
	return &image.Gray{Pix: tensor.Values[uint8](pixels.Round()), Stride: pixels.Dim(1), Rect: image.Rect(0, 0, pixels.Dim(1), pixels.Dim(0))}
}
