package vision

import (
	"image"
	"math"

	"github.com/adjoint-go/adjoint/tensor"
)

// RandomFlip mirrors an image left to right, half of the time. Here and in the other random
// functions, a nil generator is the shared stream.
func RandomFlip(g *tensor.Generator, x *tensor.Tensor) *tensor.Tensor {
	sizeOf("RandomFlip", x)
	if g.IntN(2) == 0 {
		return x.Flip(columnDim)
	}
	return x
}

// RandomCrop returns a region of the given size, from anywhere in an image that has been given a
// border of padding zeros.
func RandomCrop(g *tensor.Generator, x *tensor.Tensor, height, width, padding int) *tensor.Tensor {
	const op = "RandomCrop"
	checkSize(op, x, height, width)
	spareRows, spareColumns := x.Dim(rowDim)+2*padding-height, x.Dim(columnDim)+2*padding-width
	if padding < 0 || spareRows < 0 || spareColumns < 0 {
		panic(refuse(op, x, "a height of %d and a width of %d do not fit in the image with a padding of %d", height, width, padding))
	}
	return Crop(x, regionAt(g.IntN(spareRows+1)-padding, g.IntN(spareColumns+1)-padding, height, width))
}

// RandomResizedCrop resizes a [RandomRegion] of an image with the Bilinear filter.
func RandomResizedCrop(g *tensor.Generator, x *tensor.Tensor, height, width int, minArea float64) *tensor.Tensor {
	checkSize("RandomResizedCrop", x, height, width)
	return Resize(Crop(x, RandomRegion(g, x, minArea)), height, width, Bilinear)
}

// RandomRegion returns a region for Crop, so that an image and its mask can share it. It covers from
// minArea to all of the image, with sides between 3:4 and 4:3; torchvision's minArea is 0.08. If ten
// tries do not fit, it is the largest such region in the middle.
func RandomRegion(g *tensor.Generator, x *tensor.Tensor, minArea float64) image.Rectangle {
	const op, tries, widest = "RandomRegion", 10, 4.0 / 3
	rows, columns := sizeOf(op, x)
	if !(minArea > 0 && minArea <= 1) {
		panic(refuse(op, x, "the least area is a fraction above 0 and at most 1, not %v", minArea))
	}
	rounded := func(v float64) int { return int(math.RoundToEven(v)) }
	for range tries {
		area := float64(rows) * float64(columns) * (minArea + (1-minArea)*g.Float64())
		ratio := math.Pow(widest, 2*g.Float64()-1)
		height, width := rounded(math.Sqrt(area/ratio)), rounded(math.Sqrt(area*ratio))
		if height > 0 && height <= rows && width > 0 && width <= columns {
			return regionAt(g.IntN(rows-height+1), g.IntN(columns-width+1), height, width)
		}
	}
	height, width := min(rows, rounded(float64(columns)*widest)), min(columns, rounded(float64(rows)*widest))
	return regionAt((rows-height)/2, (columns-width)/2, height, width)
}

// Jitter says how far ColorJitter may go. Zero leaves a quality alone.
type Jitter struct {
	Brightness, Contrast, Saturation float64 // Each is multiplied by 1 plus or minus up to this, and never by less than 0.
	Hue                              float64 // Colours turn either way by up to this part of the wheel, 0.5 at most.
}

// ColorJitter changes the colours of a grey or RGB image at random, one quality after another in
// a random order. Uint8 is rounded once, at the end.
func ColorJitter(g *tensor.Generator, x *tensor.Tensor, j Jitter) *tensor.Tensor {
	const op = "ColorJitter"
	if channels := channelsOf(op, x); channels != 1 && channels != 3 {
		panic(refuse(op, x, "an image has 1 or 3 channels, not %d", channels))
	}
	if !(min(j.Brightness, j.Contrast, j.Saturation, j.Hue) >= 0) || j.Hue > 0.5 || math.IsInf(j.Brightness+j.Contrast+j.Saturation, 0) {
		panic(refuse(op, x, "the amounts must be finite and not negative, and Hue at most 0.5, not %+v", j))
	}
	factors := func(amount float64) [2]float64 { return [2]float64{max(1-amount, 0), 1 + amount} }
	changes := []struct {
		apply change
		span  [2]float64
	}{
		{scaleBrightness, factors(j.Brightness)}, {scaleContrast, factors(j.Contrast)},
		{scaleSaturation, factors(j.Saturation)}, {turnHue, [2]float64{-j.Hue, j.Hue}},
	}
	y := x
	for i := range changes {
		chosen := i + g.IntN(len(changes)-i)
		changes[i], changes[chosen] = changes[chosen], changes[i]
		if low, high := changes[i].span[0], changes[i].span[1]; low < high {
			y = changes[i].apply(y, low+(high-low)*g.Float64())
		}
	}
	if x.DType() == tensor.Uint8 {
		return toBytes(y)
	}
	return y
}
