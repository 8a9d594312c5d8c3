package vision

import (
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"io"
	"path/filepath"
	"strings"

	"github.com/adjoint-go/adjoint/internal/format/atomicfile"
	"github.com/adjoint-go/adjoint/tensor"
)

// ToImage returns an image as a picture: an *image.Gray for one channel or a shape of [height, width],
// and otherwise an *image.NRGBA. A second or a fourth channel is the opacity. Floats are clamped
// between 0 and 1, and NaN is 0.
func ToImage(x *tensor.Tensor) image.Image {
	const op = "ToImage"
	height, width := sizeOf(op, x)
	if x.Rank() == 2 {
		x = x.Unsqueeze(0)
	}
	channels := channelsOf(op, x)
	if x.Rank() > 3 || channels < 1 || channels > 4 {
		panic(refuse(op, x, "a picture is [channels, height, width] with 1 to 4 channels; Grid joins a batch into one"))
	}
	if x.DType().IsFloat() {
		x = toBytes(x.MaskedFill(x.IsNaN(), 0))
	}
	bounds := image.Rect(0, 0, width, height)
	switch channels {
	case 1:
		return &image.Gray{Pix: tensor.Values[uint8](x), Stride: width, Rect: bounds}
	case 2:
		x = tensor.Concat(0, x.Narrow(0, 0, 1), x.Narrow(0, 0, 1), x)
	case 3:
		x = x.PadValue(0, 0, 1, 255)
	}
	return &image.NRGBA{Pix: tensor.Values[uint8](x.Permute(1, 2, 0)), Stride: 4 * width, Rect: bounds}
}

// Write saves an image as PNG or JPEG, as the path's extension says. A failure leaves an existing
// file as it was.
func Write(path string, x *tensor.Tensor) error {
	var picture image.Image
	err := tensor.Try(func() { picture = ToImage(x) })
	if err == nil {
		err = atomicfile.Write(path, func(w io.Writer) error { return encode(w, picture, strings.ToLower(filepath.Ext(path))) })
	}
	if err != nil {
		return fmt.Errorf("vision: write %s: %w", path, err)
	}
	return nil
}

func encode(w io.Writer, picture image.Image, extension string) error {
	switch extension {
	case ".png":
		return png.Encode(w, picture)
	case ".jpg", ".jpeg":
		if p, ok := picture.(*image.NRGBA); ok && !p.Opaque() {
			return fmt.Errorf("%s has no transparency; use .png", extension)
		}
		return jpeg.Encode(w, picture, &jpeg.Options{Quality: 95})
	}
	return fmt.Errorf("the extension must be .png, .jpg or .jpeg, not %q", extension)
}

// Grid lays a batch of shape [count, channels, height, width] out as one image, in rows of at most
// the given number of columns. Two pixels of zeros surround each.
func Grid(images *tensor.Tensor, columns int) *tensor.Tensor {
	const op, gap = "Grid", 2
	height, width := sizeOf(op, images)
	if images.Rank() != 4 || images.Dim(0) == 0 {
		panic(refuse(op, images, "a batch is [count, channels, height, width], with at least one image"))
	}
	if columns < 1 {
		panic(refuse(op, images, "there must be at least 1 column, not %d", columns))
	}
	count, channels := images.Dim(0), images.Dim(1)
	columns = min(columns, count)
	rows := (count + columns - 1) / columns
	cells := images.PadValue(0, 0, rows*columns-count, 0).PadValue(rowDim, gap, 0, 0).PadValue(columnDim, gap, 0, 0)
	sheet := cells.Reshape(rows, columns, channels, height+gap, width+gap).Permute(2, 0, 3, 1, 4)
	return sheet.Reshape(channels, rows*(height+gap), columns*(width+gap)).PadValue(rowDim, 0, gap, 0).PadValue(columnDim, 0, gap, 0)
}
