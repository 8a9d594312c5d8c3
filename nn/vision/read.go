package vision

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/draw"
	_ "image/gif" // The formats that image.Decode knows.
	"image/jpeg"
	_ "image/png"
	"io"

	_ "golang.org/x/image/bmp"
	_ "golang.org/x/image/tiff"
	_ "golang.org/x/image/webp"

	"github.com/adjoint-go/adjoint/internal/format/array"
	"github.com/adjoint-go/adjoint/tensor"
)

// Option changes how a picture becomes a tensor.
type Option func(*options)

type options struct {
	gray, keepAlpha, float, labels bool
	maxPixels                      int64
}

func newOptions(opts []Option) options {
	o := options{maxPixels: 1 << 27}
	for _, opt := range opts {
		opt(&o)
	}
	return o
}

// Gray gives one channel of brightness in place of red, green and blue.
func Gray() Option { return func(o *options) { o.gray = true } }

// KeepAlpha adds a last channel of opacity, and leaves the colours as the file has them. Without
// it, a transparent picture is laid on white.
func KeepAlpha() Option { return func(o *options) { o.keepAlpha = true } }

// Float gives Float32 from 0 to 1, which keeps all the bits of a 16-bit file.
func Float() Option { return func(o *options) { o.float = true } }

// Labels reads a mask for segmentation as Int64 of shape [height, width]: each pixel's index in the
// palette, or its value in a grey picture. A picture in full colour is an error.
func Labels() Option { return func(o *options) { o.labels = true } }

// MaxPixels sets the largest height times width that is decoded. The default is 2²⁷, about 134 million.
func MaxPixels(n int64) Option { return func(o *options) { o.maxPixels = n } }

// Read returns a picture as a viewer shows it: upright, in Uint8 of shape [3, height, width],
// whether the file is in colour, grey or CMYK, with a palette, with alpha or in 16 bits.
//
// It reads JPEG, PNG, WebP, TIFF, BMP, GIF and any format given to image.RegisterFormat, and goes
// by the content, not the name. Of a GIF's or a PNG's frames it takes the first. Colour profiles are ignored.
// A picture of more than [MaxPixels] is refused before it is decoded.
func Read(path string, opts ...Option) (*tensor.Tensor, error) {
	x, err := array.WithFile(path, newOptions(opts).decode)
	if err != nil {
		return nil, fmt.Errorf("vision: read %s: %w", path, err)
	}
	return x, nil
}

// Decode is Read from the bytes of a file.
func Decode(content []byte, opts ...Option) (*tensor.Tensor, error) {
	x, err := newOptions(opts).decode(io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))))
	if err != nil {
		return nil, fmt.Errorf("vision: decode: %w", err)
	}
	return x, nil
}

func (o options) decode(file *io.SectionReader) (x *tensor.Tensor, err error) {
	fromStart := func() *io.SectionReader { return io.NewSectionReader(file, 0, file.Size()) }
	config, format, err := image.DecodeConfig(fromStart())
	switch {
	case errors.Is(err, image.ErrFormat):
		return nil, unknownFormat(fromStart())
	case err != nil:
		return nil, undecodable(format, err)
	case config.Width < 1 || config.Height < 1:
		return nil, fmt.Errorf("the picture is %d×%d, so it has no pixels", config.Width, config.Height)
	case int64(config.Width) > o.maxPixels/int64(config.Height):
		return nil, fmt.Errorf("the picture is %d×%d, more than the limit of %d pixels; vision.MaxPixels changes it", config.Width, config.Height, o.maxPixels)
	case format == "webp" && isAnimatedWebP(file):
		return nil, errors.New("it is an animated WebP; save one frame of it")
	}
	picture, _, err := image.Decode(bufio.NewReaderSize(fromStart(), int(min(file.Size(), 64<<10))))
	if err != nil {
		return nil, undecodable(format, err)
	}
	if whole := image.Rect(0, 0, config.Width, config.Height); picture.Bounds() != whole { // A GIF's frame may be smaller.
		canvas := image.NewNRGBA(whole)
		draw.Draw(canvas, whole, picture, image.Point{}, draw.Src)
		picture = canvas
	}
	levels := &fullLevels
	if format == "webp" {
		levels = &videoLevels
	}
	err = tensor.Try(func() { x = upright(o.convert(picture, levels), orientationOf(file, format)) })
	return x, err
}

func isAnimatedWebP(file io.ReaderAt) bool {
	const animationFlag = 2
	header := bytesAt(file, 12, 9)
	return string(header[:4]) == "VP8X" && header[8]&animationFlag != 0
}

func undecodable(format string, err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) || errors.Is(err, jpeg.FormatError("short Huffman data")) {
		return fmt.Errorf("the %s file is cut short: %w", format, err)
	}
	return fmt.Errorf("the %s file cannot be decoded: %w", format, err)
}

// unknownFormat says what the file is, if it is something that often passes for a picture.
func unknownFormat(file io.Reader) error {
	start, _ := io.ReadAll(io.LimitReader(file, 64)) // A failure leaves the general message.
	cause := "it is not a JPEG, PNG, WebP, TIFF, BMP or GIF picture"
	switch {
	case len(start) == 0:
		cause = "the file is empty"
	case len(start) > 8 && string(start[4:8]) == "ftyp":
		cause = "it is HEIC, AVIF or a video; convert it to JPEG, or import a package that registers a decoder"
	case bytes.HasPrefix(start, []byte("version https://git-lfs")):
		cause = "it is a Git LFS pointer; git lfs pull fetches the picture"
	case bytes.HasPrefix(bytes.TrimLeft(start, "\ufeff \t\r\n"), []byte("<")):
		cause = "it is a web page or an SVG drawing, not a picture of pixels"
	}
	return fmt.Errorf("%w: %s", image.ErrFormat, cause)
}
