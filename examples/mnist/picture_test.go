package main

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/tensor"
)

func paint(picture *image.Gray, shade uint8, x0, y0, x1, y1 int) {
	draw.Draw(picture, image.Rect(x0, y0, x1, y1), image.NewUniform(color.Gray{Y: shade}), image.Point{}, draw.Src)
}

// seven is dark ink on light paper.
func seven() *image.Gray {
	picture := image.NewGray(image.Rect(0, 0, 160, 200))
	paint(picture, 230, 0, 0, 160, 200)
	paint(picture, 30, 50, 50, 110, 62)
	paint(picture, 30, 98, 50, 110, 150)
	return picture
}

func preparedFile(t *testing.T, content []byte) *tensor.Tensor {
	t.Helper()
	path := filepath.Join(t.TempDir(), "digit")
	require.NoError(t, os.WriteFile(path, content, 0o644))
	picture, err := readPicture(path)
	require.NoError(t, err)
	return prepared(picture, 28, 28)
}

func assertIsTheSeven(t *testing.T, got *tensor.Tensor, name string) {
	t.Helper()
	want := prepared(seven(), 28, 28)
	require.EqualValues(t, 20, want.Max(1).GtScalar(128).Sum().Item(), "rows with ink")
	assert.Less(t, got.Sub(want).Abs().Sum().Item()/want.Sum().Item(), 0.1, name)
}

func TestBlemishesDoNotChangeTheDigit(t *testing.T) {
	for name, spoil := range map[string]func(*image.Gray){
		"specks": func(p *image.Gray) {
			paint(p, 0, 5, 5, 9, 9)
			paint(p, 0, 140, 180, 146, 186)
			paint(p, 0, 60, 120, 63, 123)
		},
		"shading": func(p *image.Gray) {
			for i, v := range p.Pix {
				p.Pix[i] = uint8(int(v) - int(v)*(i%p.Stride)/400)
			}
		},
		"a border": func(p *image.Gray) {
			inside := p.Rect.Inset(6)
			paint(p, 0, 0, 0, 160, 200)
			draw.Draw(p, inside, seven(), inside.Min, draw.Src)
		},
		"a dark edge": func(p *image.Gray) { paint(p, 0, 0, 0, 15, 200) },
		"light ink": func(p *image.Gray) {
			for i, v := range p.Pix {
				p.Pix[i] = 255 - v
			}
		},
	} {
		picture, content := seven(), new(bytes.Buffer)
		spoil(picture)
		require.NoError(t, png.Encode(content, picture))
		assertIsTheSeven(t, preparedFile(t, content.Bytes()), name)
	}
}

func TestAPhotoIsTurnedUpright(t *testing.T) {
	// Orientation 6: the stored top row is the picture's right side, and the stored left column its top.
	straight, sideways := seven(), image.NewGray(image.Rect(0, 0, 200, 160))
	for i := range sideways.Pix {
		sideways.Pix[i] = straight.GrayAt(159-i/200, i%200).Y
	}
	var content bytes.Buffer
	require.NoError(t, jpeg.Encode(&content, sideways, nil))
	const exif = "\xff\xe1\x00\x22Exif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00\x00\x00\x00\x00"
	assertIsTheSeven(t, preparedFile(t, slices.Insert(content.Bytes(), 2, []byte(exif)...)), "a JPEG")
}
