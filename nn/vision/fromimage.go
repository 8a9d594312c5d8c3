package vision

import (
	"image"
	"image/color"
	"image/draw"

	"github.com/adjoint-go/adjoint/internal/backend/registry"
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/tensor"
)

// FromImage is [Read] for a picture in memory.
func FromImage(picture image.Image, opts ...Option) *tensor.Tensor {
	if picture == nil || picture.Bounds().Empty() {
		panic(fault.New("FromImage", "the picture is nil or has no pixels"))
	}
	return newOptions(opts).convert(picture, &fullLevels)
}

func (o options) convert(picture image.Image, levels *levels) *tensor.Tensor {
	if o.labels {
		return labelsOf(picture)
	}
	x, alpha := planesOf(picture, levels)
	if o.gray && x.Dim(channelDim) == 3 {
		x = luma(ToFloat(x))
	}
	if alpha != nil && !o.keepAlpha {
		x = ToFloat(x).SubScalar(1).Mul(ToFloat(alpha)).AddScalar(1)
	}
	inDType := toBytes
	if o.float {
		inDType = ToFloat
	}
	x = inDType(x)
	if !o.gray && x.Dim(channelDim) == 1 {
		x = x.Repeat(3, 1, 1)
	}
	if !o.keepAlpha {
		return x
	}
	if alpha == nil {
		alpha = tensor.Ones(1, x.Dim(rowDim), x.Dim(columnDim))
	}
	return tensor.Concat(channelDim, x, inDType(alpha))
}

// planesOf returns one channel of grey or three of colour, and the opacity if there is any. Each is
// Uint8, or Float32 where bytes would lose something.
func planesOf(picture image.Image, levels *levels) (x, alpha *tensor.Tensor) {
	bounds := picture.Bounds()
	onGrid := min(bounds.Min.X, bounds.Min.Y) >= 0 // Around zero, Go gives one colour sample to more pixels.
	switch p := picture.(type) {
	case *image.YCbCr:
		if onGrid {
			return levels.planes(p), nil
		}
	case *image.NYCbCrA:
		if onGrid {
			return levels.planes(&p.YCbCr), separated(p.A, p.AStride, 1, bounds)
		}
	case *image.Gray:
		return separated(p.Pix, p.Stride, 1, bounds), nil
	case *image.Gray16:
		return joined(separated(p.Pix, p.Stride, 2, bounds)).DivScalar(0xffff), nil
	case *image.NRGBA:
		return splitAlpha(separated(p.Pix, p.Stride, 4, bounds), p.Opaque())
	case *image.NRGBA64:
		return splitAlpha(joined(separated(p.Pix, p.Stride, 8, bounds)).DivScalar(0xffff), p.Opaque())
	case *image.Paletted:
		return planesOf(withoutPalette(p), levels)
	case *image.CMYK:
		rgb := image.NewRGBA(bounds)
		draw.Draw(rgb, bounds, p, bounds.Min, draw.Src)
		return planesOf(rgb, levels)
	case *image.RGBA:
		if p.Opaque() { // Otherwise its colours have been multiplied by alpha.
			return splitAlpha(separated(p.Pix, p.Stride, 4, bounds), true)
		}
	}
	general := image.NewNRGBA64(bounds)
	draw.Draw(general, bounds, picture, bounds.Min, draw.Src)
	return planesOf(general, levels)
}

func splitAlpha(rgba *tensor.Tensor, opaque bool) (x, alpha *tensor.Tensor) {
	if !opaque {
		alpha = rgba.Narrow(channelDim, 3, 1)
	}
	return rgba.Narrow(channelDim, 0, 3), alpha
}

func withoutPalette(p *image.Paletted) *image.NRGBA {
	var palette [256]color.NRGBA
	for i, c := range p.Palette[:min(len(p.Palette), len(palette))] {
		palette[i] = color.NRGBAModel.Convert(c).(color.NRGBA)
	}
	direct := image.NewNRGBA(p.Rect)
	for y := p.Rect.Min.Y; y < p.Rect.Max.Y; y++ {
		for x := p.Rect.Min.X; x < p.Rect.Max.X; x++ {
			direct.SetNRGBA(x, y, palette[p.ColorIndexAt(x, y)])
		}
	}
	return direct
}

func labelsOf(picture image.Image) *tensor.Tensor {
	var labels *tensor.Tensor
	switch p := picture.(type) {
	case *image.Paletted:
		labels = separated(p.Pix, p.Stride, 1, p.Rect)
	case *image.Gray:
		labels = separated(p.Pix, p.Stride, 1, p.Rect)
	case *image.Gray16:
		labels = joined(separated(p.Pix, p.Stride, 2, p.Rect))
	default:
		panic(fault.New("Labels", "a mask is grey or has a palette, and this picture has colours or alpha"))
	}
	return labels.Squeeze(0).Cast(tensor.Int64)
}

// newPlanes returns a new Uint8 image, and its memory for the caller to fill at once.
func newPlanes(channels int, bounds image.Rectangle) (*tensor.Tensor, []uint8) {
	t := engine.Allocate("Image", registry.Default().Host(), tensor.Uint8, channels, bounds.Dy(), bounds.Dx())
	return (*tensor.Tensor)(engine.Wrap(t)), t.Bytes()
}

// separated gives each byte of a pixel its own plane.
func separated(pixels []uint8, stride, bytesEach int, bounds image.Rectangle) *tensor.Tensor {
	x, planes := newPlanes(bytesEach, bounds)
	height, width := bounds.Dy(), bounds.Dx()
	for y := range height {
		for plane := range bytesEach {
			from, to := pixels[y*stride+plane:], planes[(plane*height+y)*width:][:width]
			for i := range to {
				to[i] = from[i*bytesEach]
			}
		}
	}
	return x
}

// joined reads pairs of planes as the high and the low bytes of numbers.
func joined(planes *tensor.Tensor) *tensor.Tensor {
	high, low := planes.Slice(0, 0, planes.Dim(0), 2), planes.Slice(0, 1, planes.Dim(0), 2)
	return high.Cast(tensor.Float32).MulScalar(256).Add(low.Cast(tensor.Float32))
}
